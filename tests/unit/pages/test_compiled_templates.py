import pytest
from jinja2 import Environment

from medlex.pages import html


@pytest.fixture
def render(monkeypatch):
    """Renders a template as a new process would."""
    monkeypatch.setattr(html, "_environment", html._environment.__wrapped__)
    return lambda: html.fragment("style.css")


def test_a_template_is_compiled_once_into_a_private_folder(render, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDLEX_CACHE", str(tmp_path))
    first = render()
    monkeypatch.setattr(Environment, "compile", None)
    assert render() == first
    assert [folder.stat().st_mode & 0o077 for folder in tmp_path.iterdir()] == [0]


def test_a_page_needs_no_cache(render, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("MEDLEX_CACHE", str(tmp_path / "file" / "cache"))
    assert "font" in render()

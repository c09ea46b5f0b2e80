import inspect
import re
import runpy
from pathlib import Path

import pytest

from medlex.config import load_config

ROOT = Path(__file__).parents[2]
REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))
COMMANDS = dict(REFERENCE["commands"]())


def test_the_generated_pages_are_current():
    for file, page in REFERENCE["PAGES"].items():
        written = (ROOT / "docs/reference" / file).read_text(encoding="utf-8")
        assert written == "\n".join(page()) + "\n", "run `make docs`"


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^:)#]+)[)#]", page.read_text("utf-8"))]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_example_config_loads():
    assert load_config(ROOT / "conf/example.toml", {}).embed.formats == ("parquet",)


def test_every_public_name_is_documented():
    assert [name for name, thing in REFERENCE["public"]() if not inspect.getdoc(thing)] == []


@pytest.mark.parametrize("path", COMMANDS)
def test_a_commands_help_has_an_example_of_it(path):
    assert COMMANDS[path].epilog.startswith(f"Example: {path}")

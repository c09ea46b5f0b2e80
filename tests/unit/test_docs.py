import re
import runpy
from pathlib import Path

from medlex.pipelines.config import load_config

ROOT = Path(__file__).parents[2]


def test_the_generated_pages_are_current():
    for file, page in runpy.run_path(str(ROOT / "docs/reference.py"))["PAGES"].items():
        assert (ROOT / "docs" / file).read_text(encoding="utf-8") == "\n".join(page()) + "\n", "run `make docs`"


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [page.parent / link for page in pages for link in re.findall(r"\]\(([^:)#]+)[)#]", page.read_text("utf-8"))]
    assert links
    assert [link for link in links if not link.exists()] == []


def test_the_example_config_loads():
    assert load_config(ROOT / "conf/example.toml", {}).embed.formats == ("parquet",)

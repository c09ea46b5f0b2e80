"""Find the examples in the README and the hand-written pages of docs/."""

import runpy
import shlex
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt
from markdown_it.token import Token

ROOT = Path(__file__).parents[1]
REFERENCE = runpy.run_path(str(ROOT / "docs/reference.py"))
GENERATED = {f"docs/reference/{file}" for file in REFERENCE["PAGES"]}
ALL_PAGES = sorted(str(page.relative_to(ROOT)) for page in [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
MANUAL = [page for page in ALL_PAGES if page not in {*GENERATED, "CHANGELOG.md"}]


@cache
def tokens(page: str) -> list[Token]:
    return MarkdownIt().enable("table").parse((ROOT / page).read_text("utf-8"))


def inline(page: str) -> Iterator[Token]:
    """Yield the pieces of the page's running text, such as its links and its code spans."""
    return (child for token in tokens(page) for child in token.children or ())


def blocks(page: str) -> list[tuple[str, str]]:
    """Return the language and the text of each code block, in the page's order."""
    return [(token.info, token.content) for token in tokens(page) if token.type == "fence"]


def shell_commands(block: str) -> list[list[str]]:
    return [shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines()]

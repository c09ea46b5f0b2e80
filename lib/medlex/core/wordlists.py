"""Reading the word lists in the package, and users' changes to them."""

import csv
import re
import unicodedata
from importlib import resources
from pathlib import Path

from medlex.core.config import Settings
from medlex.core.errors import InputError
from medlex.core.files import open_text

_HEADER = re.compile(r"(stop[ _-]?)?(word|term|phrase)s?|entry|entries")
_BULLET = re.compile(r"^\s*(?:[-*•–]|\d+[.)])\s+", re.MULTILINE)
_TYPOGRAPHY = str.maketrans({"’": "'", "“": '"', "”": '"', "‐": "-", "‑": "-", "\ufeff": None, "\u200b": None})


class ListEdit(Settings):
    """A user's changes to one packaged list."""

    replace: Path | None = None
    extend: Path | None = None
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


def parse_list(text: str) -> frozenset[str]:
    """Return the entries of a list, which line ends, commas, semicolons or tabs separate. `#` starts a comment."""
    lines = (line.partition("#")[0] for line in text.splitlines())
    cells = (cell for line in lines for cell in line.replace(";", ",").replace("\t", ",").split(","))
    return frozenset(filter(None, map(_entry, cells)))


def load_list(package: str, name: str, edit: ListEdit | None = None) -> frozenset[str]:
    """Return the list in `lists/<name>.txt` of a package, with a user's changes."""
    edit = edit or ListEdit()
    packaged = resources.files(package) / "lists" / f"{name}.txt"
    words = _from_file(edit.replace) if edit.replace else parse_list(packaged.read_text(encoding="utf-8"))
    if edit.extend:
        words |= _from_file(edit.extend)
    return (words | set(map(_entry, edit.add))) - set(map(_entry, edit.remove))


def _entry(cell: str) -> str:
    plain = cell if cell.isascii() else unicodedata.normalize("NFC", cell).translate(_TYPOGRAPHY)
    return " ".join(plain.strip().strip('"').lower().split())


def _from_file(path: Path) -> frozenset[str]:
    with open_text(path) as stream:
        text = re.sub(r"\Asep=.\n", "", stream.read())
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text.", "Save it as UTF-8.")
    column = _column(text.split("\n")) if path.suffix.lower() in (".csv", ".tsv") else None
    return parse_list(_BULLET.sub("", text if column is None else column).replace("|", ","))


def _column(lines: list[str]) -> str | None:
    """Return the cells under a header such as `word`, or None if the table has no such header."""
    for number, line in enumerate(lines[:10]):
        separator = max(",;\t|", key=line.count)
        *above, header = (list(map(_entry, row)) for row in csv.reader(lines[: number + 1], delimiter=separator))
        # "term" is a word too. It is a header only if it stands first, after a gap, or under a narrower title.
        is_apart = not above or sum(map(bool, above[-1])) < sum(map(bool, header))
        if is_apart and (named := [at for at, cell in enumerate(header) if _HEADER.fullmatch(cell)]):
            rows = csv.reader(lines[number + 1 :], delimiter=separator)
            return "\n".join(row[named[0]] for row in rows if len(row) > named[0])
    return None

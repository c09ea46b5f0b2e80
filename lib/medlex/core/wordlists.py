"""Word lists: those in the package, and users' changes to them."""

from importlib import resources
from pathlib import Path

from medlex.core.config import Settings
from medlex.core.files import open_text


class ListEdit(Settings):
    """A user's changes to one packaged list."""

    replace: Path | None = None
    extend: Path | None = None
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


def parse_list(text: str) -> frozenset[str]:
    """Entries are separated by line ends, commas, semicolons or tabs. `#` starts a comment."""
    lines = (line.partition("#")[0] for line in text.splitlines())
    cells = (cell for line in lines for cell in line.replace(";", ",").replace("\t", ",").split(","))
    return frozenset(filter(None, map(_entry, cells)))


def load_list(package: str, name: str, edit: ListEdit | None = None) -> frozenset[str]:
    """The list in `lists/<name>.txt` of a package, with a user's changes."""
    edit = edit or ListEdit()
    packaged = resources.files(package) / "lists" / f"{name}.txt"
    words = _from_file(edit.replace) if edit.replace else parse_list(packaged.read_text(encoding="utf-8"))
    if edit.extend:
        words |= _from_file(edit.extend)
    return (words | set(map(_entry, edit.add))) - set(map(_entry, edit.remove))


def _entry(cell: str) -> str:
    return " ".join(cell.strip().strip('"').lower().split())


def _from_file(path: Path) -> frozenset[str]:
    with open_text(path) as stream:
        return parse_list(stream.read())

"""Keeping item text out of a folder of redacted files, which people share because it is safe."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import replacing, undated
from medlex.core.own_files import OwnFiles

MARK_NAME = ".medlex-redacted"
_MARK_HEADING = "medlex writes only redacted files into this folder. These are redacted:"
# Earlier releases left no mark, but their redacted page says so in its heading.
_PAGE_MARK, _PAGE_HEADING_BYTES = b" This copy is redacted: it has ids and counts", 200_000
_FILES_NAMED = 5


def refuse_redacted_folder(place: Path) -> None:
    """Raise an InputError if this place is a redacted folder or lies within one."""
    place = place.resolve()
    if redacted := next(filter(_is_redacted, (place, *place.parents)), None):
        raise InputError(
            f"{redacted} holds a redacted report, which may be shared, and this run would write secret text into it.",
            "Choose a place outside that folder. `audit` and `runs report` can write there with --redact.",
        )


def require_no_secrets(folder: Path, replaced: Collection[str], inputs: Iterable[object]) -> None:
    """Raise an InputError if the folder would still hold item text after a redacted run has replaced these names."""
    places = (Path(place).resolve() for place in inputs if isinstance(place, str | Path) and "://" not in str(place))
    secret = [place for place in places if place.is_relative_to(folder.resolve())]
    if secret := secret or list(_unredacted_files(folder, replaced)):
        more = f" and {len(secret) - _FILES_NAMED:,} more" if len(secret) > _FILES_NAMED else ""
        raise InputError(
            f"{folder} would look safe to share, but what it already holds is not redacted: "
            f"{', '.join(map(str, secret[:_FILES_NAMED]))}{more}.",
            "Give --out a new folder, or move those out of it.",
        )


def mark_redacted(folder: Path, files: Iterable[Path]) -> None:
    """Record that the folder is redacted, and that these files in it are. Call it within `together`."""
    names = sorted({file.name for file in files} | {name for name in _marked(folder) if (folder / name).exists()})
    with replacing(folder / MARK_NAME) as draft:
        draft.write_text("\n".join([_MARK_HEADING, *names, ""]), encoding="utf-8")


def _is_redacted(folder: Path) -> bool:
    with suppress(OSError):
        if (folder / MARK_NAME).exists():
            return True
        with (folder / "report.html").open("rb") as page:
            return _PAGE_MARK in page.read(_PAGE_HEADING_BYTES)
    return False


def _marked(folder: Path) -> set[str]:
    mark = folder / MARK_NAME
    return set(mark.read_text(encoding="utf-8").splitlines()[1:]) if mark.is_file() else set()


def _unredacted_files(top: Path, replaced: Collection[str]) -> Iterator[Path]:
    """Yield the unredacted files that medlex wrote and that would stay. One that was edited would stay as a copy.

    A folder is marked only when it has no such file, so a dated copy of a marked file is redacted too.
    """
    for folder in sorted({file.parent for file in top.rglob("*") if file.is_file()}):
        if any(part.startswith(".medlex-draft-") for part in folder.relative_to(top).parts):
            continue  # the next write removes what a killed run left
        own, safe = OwnFiles(folder), _marked(folder)
        for file in sorted(filter(Path.is_file, folder.iterdir())):
            if file.name.startswith(".") or undated(file).name in safe:
                continue
            origin = own.origin(file.name)
            if folder == top and file.name in replaced:
                if origin == "edited":
                    yield file
            elif origin != "user" or own.lists(file.name) or undated(file) != file:
                yield file

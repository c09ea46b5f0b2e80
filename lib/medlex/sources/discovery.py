"""From the user's PATHs (files, folders, globs) to the things to read."""

import glob
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from medlex.core.errors import InputError

FORMATS = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".txt": "text",
    ".text": "text",
    ".md": "text",
}
_READABLE = "JSON Lines, CSV, TSV and text files (each also gzipped), Parquet files and Delta tables"
_NOT_DATA = ("readme", "license", "licence")


@dataclass(frozen=True)
class Source:
    """A file or a Delta table. `label` is its path below the folder or glob that the user gave."""

    path: Path
    format: str
    label: str

    def digest(self) -> str:
        """Changes whenever the content does."""
        files = sorted((self.path / "_delta_log").glob("*.json")) if self.format == "delta" else [self.path]
        digests = []
        for file in files:
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        return "".join(digests)


def discover(paths: Sequence[str | Path]) -> tuple[list[Source], list[Path]]:
    """The sources, and the files in folders that are in no format that we read."""
    sources: dict[Path, Source] = {}
    ignored: list[Path] = []
    for given in paths:
        found = 0
        for path, label in _expand(given):
            if form := _format(path):
                sources.setdefault(path.resolve(), Source(path.absolute(), form, label))
                found += 1
            elif Path(given).expanduser().is_file():
                raise InputError(f"{given} is in no format that medlex reads.", f"It reads {_READABLE}.")
            else:
                ignored.append(path)
        if not found:
            raise InputError(f"{given} holds no file that medlex reads.", f"It reads {_READABLE}.")
    return sorted(sources.values(), key=lambda source: source.path), ignored


def _expand(given: str | Path) -> Iterator[tuple[Path, str]]:
    if "://" in str(given):
        raise InputError(f"{given} is a URI, and inputs must be files.", "Copy or mount it, and give its path.")
    path = Path(given).expanduser()
    matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not matches or not str(given):
        raise InputError(f"Nothing exists at {given}.", "Check the path: it may be a file, a folder or a glob.")
    if path.exists():
        base = path if path.is_dir() and not _is_delta(path) else path.parent
    else:
        base = next(parent for parent in path.parents if not glob.has_magic(str(parent)))
    for match in matches:
        for file in _walk(match):
            yield file, file.relative_to(base).as_posix()


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir() or _is_delta(path):
        yield path
        return
    for child in sorted(path.iterdir()):
        hidden = child.name.startswith((".", "~$", "__MACOSX", "_SUCCESS"))
        if not hidden and child.name.lower().partition(".")[0] not in _NOT_DATA and not _is_warehouse(child):
            yield from _walk(child)


def _is_delta(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def _is_warehouse(path: Path) -> bool:
    """The default warehouse lies inside a PATH of `.`."""
    return _is_delta(path / "format") and _is_delta(path / "runs")


def _format(path: Path) -> str | None:
    return "delta" if path.is_dir() else FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)

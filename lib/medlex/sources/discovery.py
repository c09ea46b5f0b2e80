"""From the user's PATHs (files, folders, globs) to the things to read."""

import glob
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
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
_NOT_DATA = re.compile(r"\.|~\$|__macosx|_success|(readme|licen[sc]e)(\.|$)|vectors\.\d+d\.")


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
    # A text file's label is its id, so the same name in two of the folders given must stay apart.
    uses = Counter(source.label for source in sources.values())
    distinct = (
        replace(one, label="/".join(one.path.parts[-one.label.count("/") - 2 :])) if uses[one.label] > 1 else one
        for one in sources.values()
    )
    return sorted(distinct, key=lambda source: source.path), ignored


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
        if match == path or not any(map(_is_not_data, (match, *match.parents)[: len(match.parts) - len(base.parts)])):
            for file in _walk(match):
                yield file, file.relative_to(base).as_posix()


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir() or _is_delta(path):
        yield path
        return
    for child in sorted(path.iterdir()):
        if not _is_not_data(child):
            yield from _walk(child)


def _is_not_data(path: Path) -> bool:
    """Hidden files, notes, and what medlex itself wrote, which may well lie inside a PATH of `.`."""
    name = path.name.lower()
    return bool(
        _NOT_DATA.match(name)
        or (name in ("items.csv", "findings.csv") and path.with_name("review.xlsx").exists())
        or (_is_delta(path / "format") and _is_delta(path / "runs"))
    )


def _is_delta(path: Path) -> bool:
    return (path / "_delta_log").is_dir()


def _format(path: Path) -> str | None:
    return "delta" if path.is_dir() else FORMATS.get(Path(path.name.lower().removesuffix(".gz")).suffix)

"""Telling the files that medlex wrote from the user's own, by a list that each output folder keeps of them."""

import json
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal, TypedDict

from medlex.core.fingerprints import file_digest

LIST_NAME = ".medlex-files.json"
Origin = Literal["medlex", "edited", "user"]
"""A file is as medlex wrote it, was written by medlex and perhaps changed since, or is the user's own."""

# The first release kept no list, so the files that it wrote are recognised by these marks.
_PAGE, _PAGE_MARK = "report.html", b"<footer>medlex run "
_HEADERS = {
    "items.csv": "id,patient,gender,age_years,age_band,cluster,race,occupation,companion,duplicate_of,left_out",
    "findings.csv": "finding_id,term,wording,attribute,group,kind,items_in_group,items_in_others,odds_ratio,q_value,"
    "status,verdict,note,odds_low,odds_high,p_value,group_size,others_size,seed_share,items_to_change,added_items,"
    "stronger",
    "labels.csv": "id,labels,probabilities,source",
}
_WORKBOOK_MARK = re.compile(rb"run: medlex (review|apply|evaluate errors) ")
_MODEL_MEMBERS = "(layout|moves)[.]npy"  # of a classifier, and of a tagger
_SAMPLE_FILES = ("corpus.jsonl", "bank.jsonl", "analogies.csv")
_SAMPLE_MARK = re.compile(rb'{"id": "synthetic-|# .*\(synthetic\)')
_BESIDE_PAGE = re.compile(r"vectors\.(?P<dim>\d+)d\.[\w.]+|charts/.+\.svg|tables/.+\.csv")
_SECONDS_APART = 60


class _WrittenFile(TypedDict):
    digests: list[str]
    header: str


class OwnFiles:
    """The list of the files that medlex wrote in a folder, by their relative names with `/` between the parts."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, _WrittenFile] = {}
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):  # then the files must speak for themselves
            self._entries = json.loads((folder / LIST_NAME).read_bytes())

    def lists(self, name: str) -> bool:
        return name in self._entries

    def origin(self, name: str) -> Origin:
        file = self._folder / name
        if not file.is_file():
            return "user"
        if not (entry := self._entries.get(name)):
            return self._unlisted_origin(name)
        if file_digest(file) in entry["digests"]:
            return "medlex"
        if name in _SAMPLE_FILES:
            return self._unlisted_origin(name)
        return "edited" if file.suffix == ".xlsx" or _has_most_of(entry["header"], _header(file)) else "user"

    def write_list(self, new_folder: Path, names: Iterable[str]) -> None:
        """Write the list into the folder that holds the new files.

        Each name's previous digest stays in it, in case the disk stops when only some files have been replaced.
        """
        entries = {name: entry for name, entry in self._entries.items() if (self._folder / name).exists()}
        for name in names:
            digest, earlier = file_digest(new_folder / name), entries[name]["digests"][-1:] if name in entries else []
            if earlier != [digest]:
                entries[name] = {"digests": [*earlier, digest], "header": _header(new_folder / name)}
        (new_folder / LIST_NAME).write_text(json.dumps(entries, indent=1, sort_keys=True), encoding="utf-8")

    def _unlisted_origin(self, name: str) -> Origin:
        """Recognise a file that is in no list by its content, since the first release kept no list."""
        file = self._folder / name
        if name == _PAGE:
            return "medlex" if self._page else "user"
        if file.suffix == ".xlsx":
            return "edited" if any(map(_WORKBOOK_MARK.search, _members(file, "xl/.*[.]xml"))) else "user"
        if file.suffix == ".npz":
            return "medlex" if any(_members(file, _MODEL_MEMBERS)) else "user"
        if name in _SAMPLE_FILES:
            with file.open("rb") as stream:
                return "edited" if _SAMPLE_MARK.match(stream.readline(80)) else "user"
        if name in _HEADERS and _has_most_of(_HEADERS[name], _header(file)):
            unchanged = _header(file) == _HEADERS[name]
        elif self._page and (match := _BESIDE_PAGE.fullmatch(name)):
            unchanged = (f"{match['dim']}-d" if match["dim"] else name).encode() in self._page
        else:
            return "user"
        saved_later = self._page and file.stat().st_mtime > (self._folder / _PAGE).stat().st_mtime + _SECONDS_APART
        return "medlex" if unchanged and not saved_later else "edited"

    @cached_property
    def _page(self) -> bytes:
        """Return the folder's report if medlex wrote it, or else no bytes."""
        page = (self._folder / _PAGE).read_bytes() if (self._folder / _PAGE).is_file() else b""
        return page if _PAGE_MARK in page else b""


def _header(file: Path) -> str:
    if file.suffix != ".csv":
        return ""
    with file.open(encoding="utf-8", errors="replace") as stream:
        return stream.readline(4096).rstrip("\n")


def _has_most_of(header: str, other: str) -> bool:
    """Say whether `other` has most of a header's columns, with any separator, since a spreadsheet may have saved it."""
    columns = set(re.findall(r"\w+", header))
    return len(columns & set(re.findall(r"\w+", other))) > 0.8 * len(columns)


def _members(archive: Path, pattern: str) -> Iterator[bytes]:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(archive) as members:
        yield from (members.read(name) for name in members.namelist() if re.fullmatch(pattern, name))

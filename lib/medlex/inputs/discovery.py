"""Finding the sources to read in the user's paths, which are files, folders and globs, local or on S3."""

import glob
import hashlib
import io
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import IO, Literal, NamedTuple

from pyarrow import fs

from medlex.core.errors import InputError
from medlex.inputs.formats.files import File
from medlex.inputs.formats.limits import MIB, UnpackLimit
from medlex.inputs.formats.registry import candidate_formats, formats_advice
from medlex.inputs.settings import Kind
from medlex.store.locations import Location, is_uri

SourceForm = Literal["file", "delta", "package"]

MANIFEST = "imsmanifest.xml"
_NOT_DATA = re.compile(r"\.|~\$|__macosx|_success|(readme|licen[sc]e)(\.|$)|vectors\.\d+d\.")
_OUTPUT = re.compile(r"items\.csv|findings\.csv|report\.html|review(\.before-.*)?\.xlsx")
_SIGN_OF_OUTPUT = re.compile(r"review\.xlsx|vectors\.\d+d\.txt")


@dataclass(frozen=True)
class InputSource:
    """A file, a Delta table or an unpacked QTI package. `label` is its path below the folder or glob that was given."""

    location: Location
    form: SourceForm
    label: str
    size: int = 0
    modified: int | None = None
    on_open: Callable[[IO[bytes]], object] | None = None
    """This is called with each stream that is opened on the source, to follow how far the reading is."""

    def file(self) -> File:
        return self._below_root(self.label, self.size)

    def members(self) -> dict[str, File]:
        """Return the files of a package by their names."""
        return {file.name: file for file in (self._below_root(name, info.size) for name, info in self._contents())}

    def digest(self) -> str:
        """Return a hash that changes whenever the content does. On S3, sizes and times spare a second download."""
        if self.form in ("delta", "package"):
            contents = self._contents("_delta_log" if self.form == "delta" else "")
            parts = [(name, info.size, info.mtime_ns) for name, info in contents]
        else:
            parts = [(self.label, self.size, self.modified)]
        digest = hashlib.sha256()
        for name, size, modified in parts:
            digest.update(repr((name, size, self.location.s3 and (self.location.uri, modified))).encode())
            if not self.location.s3:
                with replace(self._below_root(name, size), name="").binary() as stream:  # as stored, not gunzipped
                    digest.update(hashlib.file_digest(stream, "sha256").digest())  # type: ignore[call-overload]
        return digest.hexdigest()

    def _contents(self, folder: str = "") -> list[tuple[str, fs.FileInfo]]:
        found = (self.location / folder if folder else self.location).listing(recursive=True)
        return sorted((self.label + info.path.removeprefix(self.location.path), info) for info in found)

    def _locate(self, name: str) -> Location:
        uri, path = (whole.removesuffix(self.label) + name for whole in (self.location.uri, self.location.path))
        return replace(self.location, uri=uri, path=path)

    def _below_root(self, name: str, size: int) -> File:
        return File(
            name, name, size, partial(_open, self._locate(name), self.on_open), UnpackLimit(name, size), self._neighbour
        )

    def _neighbour(self, name: str) -> File | None:
        if name.startswith(("/", "../")) or not (info := self._locate(name).info()).is_file:
            return None
        return self._below_root(name, info.size)


class _Entry(NamedTuple):
    location: Location
    info: fs.FileInfo

    @property
    def is_folder(self) -> bool:
        return self.info.type == fs.FileType.Directory


def discover(paths: Sequence[str | Path], kind: Kind = "corpus") -> tuple[list[InputSource], list[str]]:
    """Return the sources, and the labels of the files in folders that are in no format that medlex reads."""
    sources: dict[str, InputSource] = {}
    ignored: list[str] = []
    for given in paths:
        root, matches, is_named = _expand(str(given))
        found = 0
        for entry, form in (one for match in matches for one in _walk(match, kind)):
            location, info = entry
            label = location.path.removeprefix(root).lstrip("/") or posixpath.basename(location.path)
            if form:
                same = location.uri if location.s3 else str(Path(location.path).resolve())
                sources.setdefault(same, InputSource(location, form, label, info.size or 0, info.mtime_ns))
                found += 1
            elif is_named:
                raise InputError(f"{given} is in no format that medlex reads.", formats_advice(kind))
            else:
                ignored.append(label)
        if not found:
            raise InputError(f"{given} holds no file that medlex reads.", formats_advice(kind))
    # A text file's label is its id, so the same name in two of the folders given must stay apart.
    uses = Counter(source.label for source in sources.values())
    distinct = (
        replace(one, label="/".join(one.location.path.split("/")[-one.label.count("/") - 2 :]))
        if uses[one.label] > 1
        else one
        for one in sources.values()
    )
    return sorted(distinct, key=lambda source: source.location.uri), ignored


def data_file_names(names: Collection[str]) -> list[str]:
    """Return the names in one folder that may be data, leaving out hidden files, notes and medlex's own outputs."""
    has_output = any(map(_SIGN_OF_OUTPUT.fullmatch, names))
    return [name for name in names if not (_NOT_DATA.match(name.lower()) or (has_output and _OUTPUT.fullmatch(name)))]


def _open(location: Location, on_open: Callable[[IO[bytes]], object] | None) -> IO[bytes]:
    stream: IO[bytes]
    if location.s3:
        stream = io.BufferedReader(location.files.open_input_file(location.path), 4 * MIB)
    else:
        stream = Path(location.path).open("rb")  # noqa: SIM115
    if on_open:
        on_open(stream)
    return stream


def _entry(given: str) -> _Entry:
    if is_uri(given):
        location = Location.of(given)
    else:  # A link keeps its own name, which tells its format.
        path = Path(given).expanduser().absolute()
        whole = str(path.resolve() if path.name == ".." else path)
        location = Location(whole, whole)
    return _Entry(location, location.info())


def _expand(given: str) -> tuple[str, list[_Entry], bool]:
    """Return the folder that labels start from, what the path matches, and whether it is the name of one file."""
    if given and (entry := _entry(given)).info.type != fs.FileType.NotFound:
        path = entry.location.path
        return path if entry.is_folder else posixpath.dirname(path), [entry], not entry.is_folder
    parts = given.split("/")
    if (first := next((at for at, part in enumerate(parts) if glob.has_magic(part)), None)) is not None:
        root = _entry("/".join([*parts[:first], ""]) or ".")
        if matches := list(_matches(root, list(filter(None, parts[first:])))):
            return root.location.path, matches, False
    raise InputError(f"Nothing exists at {given}.", "Check the path: it may be a file, a folder or a glob.")


def _matches(entry: _Entry, pattern: list[str]) -> Iterator[_Entry]:
    if not pattern or pattern == ["**"]:
        yield entry
    elif entry.is_folder:
        if pattern[0] == "**":
            yield from _matches(entry, pattern[1:])
        for child in _data(_children(entry)):
            if pattern[0] == "**":
                yield from _matches(child, pattern)
            elif fnmatchcase(child.info.base_name, pattern[0]):
                yield from _matches(child, pattern[1:])


def _walk(entry: _Entry, kind: Kind) -> Iterator[tuple[_Entry, SourceForm | None]]:
    if not entry.is_folder:
        yield entry, "file" if candidate_formats(entry.info.base_name, kind) else None
        return
    children = _children(entry)
    if "_delta_log" in children or MANIFEST in children:
        yield entry, "package" if MANIFEST in children else "delta"
    else:
        for child in _data(children):
            yield from _walk(child, kind)


def _children(folder: _Entry) -> dict[str, _Entry]:
    try:
        found = folder.location.files.get_file_info(fs.FileSelector(folder.location.path))
    except OSError as error:
        raise InputError(f"{folder.location} cannot be listed.", "Check its permissions.") from error
    return {info.base_name: _Entry(folder.location / info.base_name, info) for info in found}


def _data(children: dict[str, _Entry]) -> list[_Entry]:
    """Return the entries of a folder that may be data. A warehouse has none."""
    is_warehouse = all(
        name in children and children[name].is_folder and "_delta_log" in _children(children[name])
        for name in ("format", "runs")
    )
    return [] if is_warehouse else [children[name] for name in sorted(data_file_names(children))]

"""Finding and opening a vector file: plain, gzipped, or inside a zip."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, cast

from medlex.core.errors import InputError
from medlex.core.files import require_file

_NOTES = re.compile(r"(^|/)(\.|__macosx/|readme|licen[cs]e|notice|meta\.json$)|\.(md|html|pdf)$", re.IGNORECASE)
_METADATA = re.compile(r"(meta|metadata|labels|words)\.tsv(\.gz)?$", re.IGNORECASE)
_TENSOR = re.compile(r"(tensors?|vectors|vecs)\.tsv(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Location:
    """A file, or one member of a zip."""

    path: Path
    member: str | None = None

    def __str__(self) -> str:
        return str(self.path / (self.member or ""))

    @property
    def name(self) -> str:
        return PurePosixPath(self.member).name if self.member else self.path.name

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The bytes, decompressed."""
        try:
            with ExitStack() as stack:
                if self.member is None:
                    stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
                else:
                    stream = stack.enter_context(_open_member(self.path, self.member))
                gzipped = stream.read(2) == b"\x1f\x8b"
                stream.seek(0)
                yield cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream))) if gzipped else stream
        except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
            raise InputError(f"{self} is truncated or damaged.", "Copy or compress it again.") from error
        except PermissionError as error:
            raise InputError(f"{self} may not be read.", "Check its permissions.") from error

    def projector_pair(self) -> "tuple[Location, Location] | None":
        """The (tensor, metadata) files of the Embedding Projector pair that this file is half of."""
        for own, other in ((_TENSOR, _METADATA), (_METADATA, _TENSOR)):
            if match := own.search(self.name):
                for sibling in self._siblings():
                    found = other.search(sibling.name)
                    if found and sibling.name[: found.start()] == self.name[: match.start()]:
                        return (self, sibling) if own is _TENSOR else (sibling, self)
        return None

    def _siblings(self) -> "list[Location]":
        if self.member is None:
            return [Location(path) for path in sorted(self.path.parent.iterdir()) if path.is_file()]
        folder = PurePosixPath(self.member).parent
        return [Location(self.path, name) for name in _members(self.path) if PurePosixPath(name).parent == folder]


def locate(path: Path) -> Location:
    """What `path` names. `file.zip/member` names one member; a zip with one vector file needs no member."""
    archive = next((parent for parent in path.parents if parent.is_file() and _is_zip(parent)), None)
    if archive is not None:
        wanted, members = path.relative_to(archive).as_posix(), _members(archive)
        if wanted not in members:
            raise InputError(f"{archive} holds no {wanted}.", f"Name one of: {_listed(archive, members)}.")
        return Location(archive, wanted)
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Name a vector file in it.")
    require_file(path)
    if not _is_zip(path):
        return Location(path)
    members = [name for name in _members(path) if not _NOTES.search(name)]
    members = [name for name in members if not (_METADATA.search(name) and Location(path, name).projector_pair())]
    if not members:
        raise InputError(f"{path} holds no vector file.", "Check the path.")
    if len(members) > 1:
        raise InputError(f"{path} holds {len(members)} files.", f"Name one of: {_listed(path, members)}.")
    return Location(path, members[0])


def _is_zip(path: Path) -> bool:
    with Location(path).open() as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _members(archive: Path) -> list[str]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return sorted(entry.filename for entry in opened.infolist() if not entry.is_dir())
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} is truncated or damaged.", "Copy or compress it again.") from error


def _open_member(archive: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(archive) as opened:
        try:
            return opened.open(member)
        except RuntimeError as error:
            cause = f"{archive} has a password, or a kind of compression that cannot be read."
            raise InputError(cause, "Unzip it first.") from error


def _listed(archive: Path, members: list[str]) -> str:
    return ", ".join(f"{archive}/{name}" for name in members)

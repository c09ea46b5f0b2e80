"""Finding and opening a vector file: plain, compressed, or inside a zip."""

import gzip
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from medlex.core.compression import open_bz2, open_xz
from medlex.core.errors import InputError
from medlex.core.files import require_file
from medlex.vectors.foreign_formats import refuse_foreign_zip

_NOTES = re.compile(r"(^|/)(\.|__macosx/|readme|licen[cs]e|notice|meta\.json$)|\.(md|html|pdf)$", re.IGNORECASE)
_COMPRESSIONS: tuple[tuple[bytes, Callable[[IO[bytes]], Any]], ...] = (
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh\d1AY&SY", open_bz2),
    (rb"\xfd7zXZ", open_xz),
)
_METADATA = re.compile(r"(meta|metadata|labels|words)\.tsv(\.gz)?$", re.IGNORECASE)
_TENSOR = re.compile(r"(tensors?|vectors|vecs)\.tsv(\.gz)?$", re.IGNORECASE)


@dataclass(frozen=True)
class VectorFile:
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
                start = stream.read(10)
                stream.seek(0)
                opener = next((opener for magic, opener in _COMPRESSIONS if re.match(magic, start)), None)
                yield stack.enter_context(opener(stream)) if opener else stream
        except PermissionError as error:
            raise InputError(f"{self} may not be read.", "Check its permissions.") from error
        except (OSError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
            raise InputError(f"{self} is truncated or damaged.", "Copy or compress it again.") from error

    def projector_pair(self) -> "tuple[VectorFile, VectorFile] | None":
        """The (tensor, metadata) files of the Embedding Projector pair that this file is half of."""
        for own, other in ((_TENSOR, _METADATA), (_METADATA, _TENSOR)):
            if match := own.search(self.name):
                for sibling in self._siblings():
                    found = other.search(sibling.name)
                    if found and sibling.name[: found.start()] == self.name[: match.start()]:
                        return (self, sibling) if own is _TENSOR else (sibling, self)
        return None

    def _siblings(self) -> "list[VectorFile]":
        if self.member is None:
            return [VectorFile(path) for path in sorted(self.path.parent.iterdir()) if path.is_file()]
        folder = PurePosixPath(self.member).parent
        return [VectorFile(self.path, name) for name in _members(self.path) if PurePosixPath(name).parent == folder]


def locate(path: Path) -> VectorFile:
    """What `path` names. `file.zip/member` names one member; a zip with one vector file needs no member."""
    archive = next((parent for parent in path.parents if parent.is_file() and _is_zip(parent)), None)
    if archive is not None:
        wanted, members = path.relative_to(archive).as_posix(), _members(archive)
        if wanted not in members:
            raise InputError(f"{archive} holds no {wanted}.", f"Name one of: {_listed(archive, members)}.")
        return VectorFile(archive, wanted)
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Name a vector file in it.")
    require_file(path)
    if not _is_zip(path):
        return VectorFile(path)
    refuse_foreign_zip(_members(path), str(path))
    members = [name for name in _members(path) if not _NOTES.search(name)]
    members = [name for name in members if not (_METADATA.search(name) and VectorFile(path, name).projector_pair())]
    if not members:
        raise InputError(f"{path} holds no vector file.", "Check the path.")
    if len(members) > 1:
        raise InputError(f"{path} holds {len(members)} files.", f"Name one of: {_listed(path, members)}.")
    return VectorFile(path, members[0])


def _is_zip(path: Path) -> bool:
    with VectorFile(path).open() as stream:
        return stream.read(4) in (b"PK\x03\x04", b"PK\x05\x06")


def _members(archive: Path) -> list[str]:
    try:
        with zipfile.ZipFile(archive) as opened:
            return sorted(entry.filename for entry in opened.infolist() if not entry.is_dir())
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError, OSError) as error:
        raise InputError(f"{archive} is truncated or damaged.", "Copy or compress it again.") from error


def _open_member(archive: Path, member: str) -> IO[bytes]:
    with zipfile.ZipFile(archive) as opened:
        try:
            return opened.open(member)
        except (RuntimeError, ValueError) as error:
            cause = f"{archive} has a password, or a kind of compression that cannot be read."
            raise InputError(cause, "Unzip it first.") from error


def _listed(archive: Path, members: list[str]) -> str:
    return ", ".join(f"{archive}/{name}" for name in members)

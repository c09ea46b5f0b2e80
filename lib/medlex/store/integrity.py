"""Making commits durable, and noticing that a table has lost some of them or some of its files.

A Delta log cannot show that its newest entries are gone. So each commit, once it is on the disk, leaves a mark outside
the table's folder: an empty file in `_commits/TABLE`, named for the version and a fingerprint of its files.
A job that is killed before its commit leaves no mark, and so its files are never taken for lost ones.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self
from urllib.parse import unquote

import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError, DeltaProtocolError

from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.store.locations import Location

MARKS = "_commits"
LOG = "_delta_log"
_MARK, _LOG_FILE = re.compile(r"(\d+)-([0-9a-f]{16})"), re.compile(r"(\d{20})\..+")
_UNREADABLE_PARQUET = re.compile("parquet|thrift|page|corrupt|decompress|end of stream", re.IGNORECASE)


class DamagedTableError(InputError):
    """A table's log or data files are not as medlex left them."""

    @classmethod
    def of(cls, root: Location, table: str, fault: str) -> Self:
        return cls(
            f"The table `{table}` in {root} is damaged: {fault}.",
            f"Move that warehouse aside and keep it, run `medlex restore BACKUP --warehouse {root}` with an earlier "
            "backup, and hand in again the answers that were given since.",
        )


class Mark(NamedTuple):
    """A version of a table that is known to have reached the disk."""

    version: int
    files: str


def data_files(delta: DeltaTable | None) -> dict[str, int]:
    """Return the size of each file that the table's current version lists, by the file's name."""
    if not (delta and delta.file_uris()):
        return {}
    added = delta.get_add_actions()
    return dict(
        zip(map(unquote, added.column("path").to_pylist()), added.column("size_bytes").to_pylist(), strict=True)
    )


def log_version(file_name: str) -> int | None:
    """Return the version that an entry, checkpoint or checksum in a Delta log belongs to."""
    return int(found[1]) if (found := _LOG_FILE.fullmatch(file_name)) else None


def last_mark(root: Location, table: str) -> Mark | None:
    """Return the table's newest mark. A table has none until this release has committed to it."""
    return max(_marks(root, table), default=None)


def mark_commit(root: Location, table: str, delta: DeltaTable) -> None:
    """Sync the log's new files to the disk, and then mark its version. The data files must be synced already."""
    earlier, mark, log = _marks(root, table), _mark_of(delta, data_files(delta)), root / table / LOG
    if mark in earlier:
        return
    synced = max(earlier).version if earlier else -1
    names = (file.base_name for file in log.listing() if file.base_name[0] != ".")
    log.sync_files([name for name in names if (version := log_version(name)) is None or version >= synced])
    if not earlier:
        (root / table).sync_files([])
    folder = root / MARKS / table
    (folder / _mark_name(mark)).create().close()
    folder.sync_files([])
    if not earlier:
        (root / MARKS).sync_files([])
        root.sync_files([])
    for old in earlier:
        if old.version < mark.version:
            (folder / _mark_name(old)).delete()


def open_table(root: Location, table: str) -> DeltaTable | None:
    """Open a table after checking its log against its mark, and its files' sizes against its log.

    Return None if nothing was ever committed to it.
    """
    try:
        return _open_checked(root, table)
    except DamagedTableError:  # `compact` may have replaced and deleted files between two steps of the check
        return _open_checked(root, table)


def table_state(root: Location, table: str) -> frozenset[tuple[str, int, int]]:
    """Return the path, size and time of each file that `open_table` depends on. Any commit or loss changes them."""
    folders = root / MARKS / table, root / table / LOG, root / table
    return frozenset((file.path, file.size, file.mtime_ns) for folder in folders for file in folder.listing())


def _open_checked(root: Location, table: str) -> DeltaTable | None:
    mark, folder = last_mark(root, table), root / table  # the mark first, since another job may commit meanwhile
    delta = _open_log(root, table, mark)
    if mark and not delta:
        raise DamagedTableError.of(root, table, "its Delta log is missing")
    if mark and delta and delta.version() < mark.version:
        raise DamagedTableError.of(root, table, f"its Delta log ends at version {delta.version()}, not {mark.version}")
    listed = data_files(delta)
    if mark and delta and delta.version() == mark.version and _mark_of(delta, listed) != mark:
        raise DamagedTableError.of(root, table, "its Delta log no longer lists the files that were committed")
    if listed:
        sizes = {file.base_name: file.size for file in folder.listing()}
        for name, size in listed.items():
            if (found := sizes[name] if name in sizes else (folder / name).info().size) != size:
                fault = "is missing" if found is None else f"has {found:,} bytes, not {size:,}"
                raise DamagedTableError.of(root, table, f"its file {name} {fault}")
    return delta


def drop_torn_commit(root: Location, table: str) -> None:
    """Delete the empty log entry that a power cut can leave between a commit and its sync. The caller holds a lease."""
    if mark := last_mark(root, table):
        entry = root / table / LOG / _entry_name(mark.version + 1)
        if entry.info().size == 0 and not (root / table / LOG / _entry_name(mark.version + 2)).info().is_file:
            entry.delete()


@contextmanager
def damage_explained(root: Location, table: str) -> Iterator[None]:
    """Turn the error of a data file that cannot be decoded into one that names its table."""
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        if getattr(error, "errno", None) or "AWS Error" in str(error) or not _UNREADABLE_PARQUET.search(str(error)):
            raise
        raise DamagedTableError.of(root, table, "one of its data files cannot be decoded") from error


def _open_log(root: Location, table: str, mark: Mark | None) -> DeltaTable | None:
    folder = root / table
    sizes = {file.base_name: file.size for file in (folder / LOG).listing()}
    versions = {name: version for name in sizes if (version := log_version(name)) is not None}
    if not versions:
        return None
    empty, pinned = [name for name in versions if not sizes[name]], None
    if mark and empty == [_entry_name(mark.version + 1)] and max(versions.values()) == mark.version + 1:
        pinned = mark.version  # the power failed during a commit, which therefore never counted
    elif empty:
        raise DamagedTableError.of(root, table, f"the entry {min(empty)} of its Delta log is empty")
    try:
        return DeltaTable(folder.uri, pinned, storage_options=folder.delta_options)
    except DeltaProtocolError:
        raise
    except DeltaError as error:
        if re.search("Permission denied|Generic S3 error", str(error)):
            raise InputError(f"{folder} cannot be read.", "Check its permissions, or the server.") from error
        raise DamagedTableError.of(root, table, "its Delta log cannot be read") from error


def _marks(root: Location, table: str) -> list[Mark]:
    names = (_MARK.fullmatch(file.base_name) for file in (root / MARKS / table).listing())
    return [Mark(int(found[1]), found[2]) for found in names if found]


def _mark_of(delta: DeltaTable, files: Iterable[str]) -> Mark:
    return Mark(delta.version(), fingerprint(sorted(files))[:16])


def _mark_name(mark: Mark) -> str:
    return f"{mark.version}-{mark.files}"


def _entry_name(version: int) -> str:
    return f"{version:020}.json"

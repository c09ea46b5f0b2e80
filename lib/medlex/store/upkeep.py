"""Deleting one table's old files, and merging its small ones. No row changes. The caller holds the table's lease."""

import re
import time
from pathlib import Path

from deltalake import DeltaTable, WriterProperties

from medlex.store.integrity import LOG, data_files, log_version, mark_commit
from medlex.store.locations import Location

KEEP_HOURS = 48  # for a job or a reader that is still using the files which a later commit replaced
_TARGET = 32 * 2**20
_SMALL_FILES = 24  # are merged as soon as there are this many
# Nights repeat the same ids and words. A dictionary large enough to hold them stores each once in a file.
_WRITER = WriterProperties(compression="ZSTD", compression_level=3, dictionary_page_size_limit=8 * 2**20)
# Files that Hadoop and deltalake write beside a table's own, and that a vacuum passes over.
_CHECKSUM, _DRAFT = re.compile(r"\.(.+)\.crc"), re.compile(r".*#\d+|\..*\.tmp")


def tidy(delta: DeltaTable, root: Location, table: str, thorough: bool = False) -> None:
    """Compact and vacuum the table if that is due. With `thorough`, do so now, and keep no replaced file."""
    folder, sizes = root / table, data_files(delta)
    merge = sum(size < _TARGET / 2 for size in sizes.values()) >= (2 if thorough else _SMALL_FILES)
    if merge:
        with folder.private_new_files():
            delta.optimize.compact(target_size=_TARGET, max_concurrent_tasks=1, writer_properties=_WRITER)
        folder.sync_files(data_files(delta).keys() - sizes)
        mark_commit(root, table, delta)
    hours = 0 if thorough else KEEP_HOURS
    before = time.time() - hours * 3600
    live = {uri.rpartition("/")[2] for uri in delta.file_uris()}
    unused = [file for file in folder.listing() if file.base_name not in live and file.base_name[0] not in "._"]
    if vacuum := any(file.mtime_ns / 1e9 <= before for file in unused):
        with folder.private_new_files():
            delta.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=True)
        mark_commit(root, table, delta)
    if merge or thorough:
        _checkpoint(delta, folder)
        delta.cleanup_metadata()
    if folder.s3:
        return
    # deltalake rewrites `_last_checkpoint` and not Hadoop's checksum of it, which Spark would then stumble over.
    Path(folder.path, "_delta_log", "._last_checkpoint.crc").unlink(missing_ok=True)
    if merge or vacuum or thorough:
        _sweep(Path(folder.path))


def erase_history(delta: DeltaTable | None, folder: Location) -> None:
    """Delete every file in the table's folder that its current version does not need, with the log's older entries."""
    needed = set(data_files(delta))
    if delta:
        needed |= {f"{LOG}/{name}" for name in _checkpoint(delta, folder)}
    # In this order the log loses its oldest entries first, and so never has a gap.
    for name in sorted(file.path.removeprefix(f"{folder.path}/") for file in folder.listing(recursive=True)):
        if name not in needed:
            (folder / name).delete()
    if delta:
        (folder / LOG).sync_files([])
        folder.sync_files([])


def _checkpoint(delta: DeltaTable, folder: Location) -> list[str]:
    """Write a checkpoint to the disk, and return the names of the log's files that the current version then needs."""
    with folder.private_new_files():
        delta.create_checkpoint()
    names = (file.base_name for file in (folder / LOG).listing())
    needed = [name for name in names if name == "_last_checkpoint" or log_version(name) == delta.version()]
    (folder / LOG).sync_files(needed)
    return needed


def _sweep(folder: Path) -> None:
    for file in sorted(folder.rglob("*"), key=lambda file: file.suffix == ".crc"):
        checked = _CHECKSUM.fullmatch(file.name)
        if _DRAFT.fullmatch(file.name) or (checked and not file.with_name(checked[1]).exists()):
            file.unlink()

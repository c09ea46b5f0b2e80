"""Compaction and vacuum of one table, with no JVM. Neither changes a row. The caller holds the table's lease."""

import re
import time
from pathlib import Path
from typing import Any

from deltalake import DeltaTable, WriterProperties

from medlex.storage.locations import Location

KEEP_HOURS = 48  # for a job or a reader that is still using the files which a later commit replaced
_TARGET = 32 * 2**20
_SMALL_FILES = 24  # are merged as soon as there are this many
# Nights repeat the same ids and words. A dictionary large enough to hold them stores each once in a file.
_WRITER = WriterProperties(compression="ZSTD", compression_level=3, dictionary_page_size_limit=8 * 2**20)
# Files that Hadoop and deltalake write beside a table's own, and that a vacuum passes over.
_CHECKSUM, _DRAFT = re.compile(r"\.(.+)\.crc"), re.compile(r".*#\d+|\..*\.tmp")


def tidy(delta: DeltaTable, folder: Location, thorough: bool = False) -> None:
    """Do what is due. `thorough` does all that can be done, and keeps no replaced file."""
    sizes: Any = delta.get_add_actions().column("size_bytes").to_pylist() if delta.file_uris() else []
    merge = sum(size < _TARGET / 2 for size in sizes) >= (2 if thorough else _SMALL_FILES)
    if merge:
        delta.optimize.compact(target_size=_TARGET, max_concurrent_tasks=1, writer_properties=_WRITER)
    hours = 0 if thorough else KEEP_HOURS
    before = time.time() - hours * 3600
    live = {uri.rpartition("/")[2] for uri in delta.file_uris()}
    unused = [file for file in folder.listing() if file.base_name not in live and file.base_name[0] not in "._"]
    if vacuum := any(file.mtime_ns / 1e9 <= before for file in unused):
        delta.vacuum(hours, dry_run=False, enforce_retention_duration=False, full=True)
    if merge or thorough:
        delta.create_checkpoint()
        delta.cleanup_metadata()
    if folder.s3:
        return
    # deltalake rewrites `_last_checkpoint` and not Hadoop's checksum of it, which Spark would then stumble over.
    Path(folder.path, "_delta_log", "._last_checkpoint.crc").unlink(missing_ok=True)
    if merge or vacuum or thorough:
        _sweep(Path(folder.path))


def _sweep(folder: Path) -> None:
    for file in sorted(folder.rglob("*"), key=lambda file: file.suffix == ".crc"):
        checked = _CHECKSUM.fullmatch(file.name)
        if _DRAFT.fullmatch(file.name) or (checked and not file.with_name(checked[1]).exists()):
            file.unlink()

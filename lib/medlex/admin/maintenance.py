"""These commands compact, back up and restore a warehouse. They start no JVM."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pyarrow import fs

from medlex.admin.summary import CompactSummary, CopySummary, StoredSize
from medlex.context import Context
from medlex.core.errors import InputError, MedlexError
from medlex.core.files import full_disk_explained, require_folder
from medlex.core.redacted_folders import refuse_redacted_folder
from medlex.store import scratch
from medlex.store.integrity import MARKS, drop_torn_commit
from medlex.store.ledger import complete_runs
from medlex.store.locations import Location
from medlex.store.rewrites import Rewrite, finish_rewrite
from medlex.store.tables import FORMAT, declared
from medlex.store.warehouse import UNFINISHED_COPY, Warehouse


@contextmanager
def verified_and_alone(context: Context) -> Iterator[Rewrite | None]:
    """Lock the warehouse against other writers, and verify it.

    Yield the interrupted rewrite that had to be finished first, if there was one.
    """
    warehouse = context.warehouse
    _require_warehouse(warehouse)
    with warehouse.alone():
        for table in declared():
            drop_torn_commit(warehouse.root, table.name)
        finished = finish_rewrite(warehouse)
        _verify(context, warehouse)
        warehouse.mark_tables(declared())
        yield finished


def compact(context: Context) -> CompactSummary:
    """Merge each table's small files, and delete the files that are no longer needed."""
    warehouse, tables = context.warehouse, declared()
    with verified_and_alone(context), context.progress.step("Compacting", len(tables)) as advance:
        before = _size(_table_files(warehouse.root))
        scratch.sweep(warehouse.root, hours=0)
        for done, table in enumerate(tables, 1):
            warehouse.tidy(table, thorough=True)
            advance(done)
        return {"warehouse": warehouse.location, "before": before, "after": _size(_table_files(warehouse.root))}


def backup(context: Context, target: Location) -> CopySummary:
    """Verify the warehouse and copy it to `target`, with no other writer at work."""
    _require_warehouse(context.warehouse)
    _require_room(context.warehouse.root, target)
    with verified_and_alone(context):
        return _copy(context, target)


def restore(context: Context, target: Location) -> CopySummary:
    """Copy the context's warehouse, which is a backup, to `target`. It takes no lease, since it may be read-only."""
    _require_warehouse(context.warehouse)
    _require_room(context.warehouse.root, target)
    _verify(context, context.warehouse)
    return _copy(context, target)


def _verify(context: Context, warehouse: Warehouse) -> None:
    tables = declared()
    with context.progress.step("Verifying the tables", len(tables)) as advance:
        for done, table in enumerate(tables, 1):
            warehouse.verify(table)
            advance(done)


def _copy(context: Context, target: Location) -> CopySummary:
    source, mark = context.warehouse.root, target / UNFINISHED_COPY
    files = _table_files(source)
    with full_disk_explained(target), context.progress.step("Copying", len(files)) as advance:
        mark.create().close()
        target.sync_files([UNFINISHED_COPY])
        target.keep_out_of_git()
        for name in _table_files(target):  # These are left from an earlier copy that was cut short.
            (target / name).delete()
        for done, name in enumerate(files, 1):
            with source.files.open_input_file((source / name).path) as stored, (target / name).create() as copy:
                shutil.copyfileobj(stored, copy, 2**23)
            if _digest(target / name) != _digest(source / name):
                raise MedlexError(f"{target / name} differs from its original.", "Check that disk, and copy again.")
            advance(done)
        target.sync_files([*files, *{str(folder) for name in files for folder in PurePosixPath(name).parents}])
        mark.delete()
        target.sync_files([])
    runs = len(complete_runs(Warehouse(target)))
    return {"from": source.uri, "to": target.uri, "runs": runs, "copied": _size(files)}


def _digest(file: Location) -> bytes:
    digest = hashlib.sha256()
    with file.files.open_input_file(file.path) as stream:
        while block := stream.read(2**23):
            digest.update(block)
    return digest.digest()


def _require_warehouse(warehouse: Warehouse) -> None:
    if warehouse.is_empty(FORMAT):
        raise InputError(f"There is no warehouse at {warehouse.location}.", "Check the path.")


def _require_room(source: Location, target: Location) -> None:
    if f"{target}/".startswith(f"{source}/"):
        raise InputError(f"{target} lies within {source}.", "Choose a place outside it.")
    if not target.s3:
        require_folder(Path(target.path), "the copy")
        refuse_redacted_folder(Path(target.path))
    is_empty = all(file.base_name == ".gitignore" for file in target.listing(recursive=True))
    if not is_empty and not (target / UNFINISHED_COPY).info().is_file:
        raise InputError(
            f"{target} is not empty, and a copy never overwrites.", "Move it aside, or choose a new place."
        )


def _table_files(root: Location) -> dict[str, fs.FileInfo]:
    files = {file.path.removeprefix(f"{root.path}/"): file for file in root.listing(recursive=True)}
    tables = {name.partition("/_delta_log/")[0] for name in files if "/_delta_log/" in name}
    return {name: file for name, file in files.items() if name.partition("/")[0] in {*tables, MARKS}}


def _size(files: dict[str, fs.FileInfo]) -> StoredSize:
    return {"files": len(files), "bytes": sum(file.size for file in files.values())}

"""Changing the rows of many tables as one step, and erasing every earlier state of them. No JVM.

All the new files are written first. A journal then lists which files replace which, and only then are the tables
committed. A kill before the journal changes nothing. After it, the warehouse is refused until `finish_rewrite` has run.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import pyarrow as pa

from medlex.core.arrow import Row, python_rows
from medlex.core.progress import Advance
from medlex.store import scratch
from medlex.store.data_files import DataFile, read_file, write_rows
from medlex.store.ledger import complete_started_run
from medlex.store.schema import Table
from medlex.store.tables import RUNS, declared
from medlex.store.warehouse import UNFINISHED_REWRITE, Warehouse


@dataclass(frozen=True)
class TableChange:
    """A change to one table. `rows` maps a batch of its rows to their replacements, and `added` gives new rows.

    `rows` returns the same object if it changes nothing. It may be called twice with the same rows.
    """

    rows: Callable[[pa.Table], pa.Table]
    added: Callable[[], Iterable[pa.Table]] = tuple


@dataclass(frozen=True)
class Rewrite:
    """One rewrite of the warehouse. `request` is a fingerprint of what was asked, and `summary` is to be printed.

    The started run `run_id` is completed with the rewrite, and the ledger keeps `recorded` as its summary.
    """

    request: str
    summary: Any
    run_id: str
    recorded: Mapping[str, Any]


def rewrite_tables(
    warehouse: Warehouse, changes: Mapping[Table, TableChange], rewrite: Rewrite, advance: Advance
) -> None:
    """Apply the changes, and leave no file or log entry with an earlier row. The caller holds `Warehouse.alone`."""
    commits = {}
    for done, (table, change) in enumerate(changes.items(), 1):
        removed = [name for name in warehouse.file_names(table) if _is_changed(warehouse, table, name, change)]
        added = write_rows(warehouse.root, table, _new_rows(warehouse, table, removed, change))
        if added or removed:
            commits[table.name] = {"added": list(map(asdict, added)), "removed": removed}
        advance(done)
    warehouse.check_leases()
    (warehouse.root / UNFINISHED_REWRITE).write_whole(
        json.dumps({"rewrite": asdict(rewrite), "commits": commits}).encode()
    )
    finish_rewrite(warehouse)


def finish_rewrite(warehouse: Warehouse) -> Rewrite | None:
    """Carry out the journal, if there is one, and return what it was for. The caller holds `Warehouse.alone`."""
    file = warehouse.root / UNFINISHED_REWRITE
    if not file.info().is_file:
        return None
    with file.files.open_input_file(file.path) as stream:
        journal = json.loads(stream.read())
    warehouse.is_half_rewritten = False
    rewrite = Rewrite(**journal["rewrite"])
    if not warehouse.read(RUNS, ["run_id"], run_id=rewrite.run_id, status="complete").num_rows:
        for table in declared():
            if (commit := journal["commits"].get(table.name)) and not _is_committed(warehouse, table, commit):
                warehouse.commit(table, [DataFile(**one) for one in commit["added"]], commit["removed"])
        _erase_old_files(warehouse)
        complete_started_run(warehouse, rewrite.run_id, rewrite.recorded)
    file.delete()
    warehouse.root.sync_files([])
    return rewrite


def changed_rows(rows: pa.Table, change: Callable[[Row], Row | None]) -> pa.Table:
    """Apply a change to each row, and leave out those for which it returns None. Return `rows` if none differs."""
    before = python_rows(rows)
    after = [row for row in map(change, before) if row is not None]
    return rows if after == before else pa.Table.from_pylist(after, rows.schema)


def _is_committed(warehouse: Warehouse, table: Table, commit: Mapping[str, Any]) -> bool:
    """Say whether the commit was made. It is atomic, so the files that it removes tell, or else those that it adds."""
    current = set(warehouse.file_names(table))
    return current.isdisjoint(commit["removed"]) if commit["removed"] else commit["added"][0]["name"] in current


def _erase_old_files(warehouse: Warehouse) -> None:
    """Delete all that is not a table's current version."""
    for table in declared():
        warehouse.erase_history(table)
    for file in (warehouse.root / scratch.FOLDER).listing(recursive=True):
        warehouse.root.files.delete_file(file.path)


def _is_changed(warehouse: Warehouse, table: Table, name: str, change: TableChange) -> bool:
    return any(change.rows(rows) is not rows for rows in read_file(warehouse.root, table, name))


def _new_rows(warehouse: Warehouse, table: Table, names: list[str], change: TableChange) -> Iterator[pa.Table]:
    for name in names:
        yield from map(change.rows, read_file(warehouse.root, table, name))
    yield from change.added()

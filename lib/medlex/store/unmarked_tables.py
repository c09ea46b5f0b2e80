"""Noticing lost commits in a table that an earlier release wrote, which has no mark to be checked against.

The ledger is the witness. It has the version at which each run read each table, and it says whether a file that no
commit lists was left by a killed run or belongs to a complete one.
"""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from medlex.store.integrity import LOG, DamagedTableError, damage_explained, data_files, open_table
from medlex.store.locations import Location
from medlex.store.schema import Table
from medlex.store.tables import FORMAT, RUNS, STAGES, declared

_RUN_COLUMNS = ("run_id", "first_run", "retired_run")


class LedgerWitness:
    """What the ledger says of the other tables. It is read once, before the tables that it is compared with."""

    def __init__(self, root: Location) -> None:
        self._root = root

    def check(self, table: Table) -> None:
        """Raise if the table lacks a version that a run has read, or rows that a complete run has written."""
        if table == FORMAT:
            has_ledger = (self._root / RUNS.name / LOG).listing()
            if has_ledger and not open_table(self._root, FORMAT.name):
                raise DamagedTableError.of(self._root, table.name, "its Delta log is missing")
            return
        if table == RUNS:
            self._check_ledger()
            return
        runs, read_at = self._runs
        finished: dict[str, set[Any]] = {column: runs for column in _RUN_COLUMNS if column in table.names}
        if "stage_id" in table.key and table != STAGES:
            finished = {"stage_id": self._stages}
        delta = open_table(self._root, table.name)
        if (delta.version() if delta else -1) < read_at.get(table.name, -1):
            fault = f"its Delta log lacks version {read_at[table.name]}, which a run has read"
            raise DamagedTableError.of(self._root, table.name, fault)
        listed = data_files(delta)
        for column, ids in finished.items():
            unlisted = ids.intersection(self._unlisted_rows(table, listed, [column])[column].unique().to_pylist())
            if unlisted and unlisted - set(self._rows(table, listed, [column])[column].unique().to_pylist()):
                raise DamagedTableError.of(self._root, table.name, "its Delta log has lost the rows of a complete run")

    def _check_ledger(self) -> None:
        """Raise if the ledger itself has lost commits.

        A run's first row is committed before its last one is written, so a kill cannot leave the last one alone.
        """
        written = [file.base_name for file in (self._root / RUNS.name).listing()]
        has_results = any((self._root / one.name / LOG).listing() for one in declared() if one not in (FORMAT, RUNS))
        if not (delta := open_table(self._root, RUNS.name)) and has_results:
            raise DamagedTableError.of(self._root, RUNS.name, "its Delta log is missing")
        listed = data_files(delta)
        unlisted = self._unlisted_rows(RUNS, listed, ["run_id", "status"], written).to_pylist()
        ended = {row["run_id"] for row in unlisted if row["status"] == "complete"}
        if ended and ended - set(self._rows(RUNS, listed, ["run_id"])["run_id"].to_pylist()):
            raise DamagedTableError.of(self._root, RUNS.name, "its Delta log has lost complete runs")

    @cached_property
    def _runs(self) -> tuple[set[str], dict[str, int]]:
        """Return the ids of the complete runs, and the highest version at which any run read each table."""
        rows = self._current_rows(RUNS, ["run_id", "status", "inputs"]).to_pylist()
        read_at: dict[str, int] = {}
        for row in rows:
            for name, version in json.loads(row["inputs"] or "{}").items():
                read_at[name] = max(version, read_at.get(name, -1))
        return {row["run_id"] for row in rows if row["status"] == "complete"}, read_at

    @cached_property
    def _stages(self) -> set[int]:
        return set(self._current_rows(STAGES, ["stage_id"])["stage_id"].to_pylist())

    def _current_rows(self, table: Table, columns: list[str]) -> pa.Table:
        return self._rows(table, data_files(open_table(self._root, table.name)), columns)

    def _unlisted_rows(
        self, table: Table, listed: dict[str, int], columns: list[str], written: list[str] | None = None
    ) -> pa.Table:
        if written is None:
            written = [file.base_name for file in (self._root / table.name).listing()]
        parts = [table.schema.empty_table().select(columns)]
        for name in written:
            if name.endswith(".parquet") and name not in listed:
                with suppress(DamagedTableError, FileNotFoundError):  # a killed job may have left half of a file
                    parts.append(self._rows(table, [name], columns))
        return pa.concat_tables(parts)

    def _rows(self, table: Table, names: Iterable[str], columns: list[str]) -> pa.Table:
        paths = [(self._root / table.name / name).path for name in names]
        with damage_explained(self._root, table.name):
            return ds.dataset(paths, table.schema, "parquet", self._root.files).to_table(columns)

"""This reads the rows that belong to one run in any table: its own, and those of the stages that it made or reused."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.inputs.ingest import stored_dataset
from medlex.store.schema import Table
from medlex.store.tables import RUNS, STAGES, declared
from medlex.store.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


class RunTables:
    """This reads the rows of one run from any table, given that run's summary."""

    def __init__(self, warehouse: Warehouse, summary: Row) -> None:
        self._warehouse = warehouse
        self._ingest_run = (summary.get("input") or summary.get("corpus") or summary)["run"]
        self._ids: dict[str, list[Any]] = {
            "run_id": [summary["run"], self._ingest_run],
            "stage_id": list(_stage_ids(summary)),
        }
        self._tables = {one.name: one for one in declared() if self._owner(one) and one not in (RUNS, STAGES)}

    def names(self) -> list[str]:
        read = self._warehouse.read
        return [name for name, one in self._tables.items() if read(one, one.key[:1], **self._where(one)).num_rows]

    def read(self, name: str) -> pa.Table:
        table = self._find(name)
        rows = self._warehouse.read(table, **self._where(table))
        return rows.sort_by([(column, "ascending") for column in table.key])

    def frame(self, spark: SparkSession, name: str) -> DataFrame:
        table = self._find(name)
        [(column, ids)] = self._where(table).items()
        rows = self._warehouse.frame(spark, table, lasting=True)
        return rows.where(rows[column].isin(ids))

    def records(self) -> pa.Table:
        """Return the documents or items as the run saw them."""
        [run] = self._warehouse.rows(RUNS, ["job", "name"], run_id=self._ingest_run, status="complete")
        job, _, kind = run["job"].partition(" ")
        if job != "ingest" or not (dataset := stored_dataset(self._warehouse, kind, run["name"], self._ingest_run)):
            raise InputError(f"A run of `{job}` takes in no documents or items.", "Its results are in its `tables`.")
        own = ["options", "answer"] if kind == "items" else []
        return dataset.snapshot.read(self._warehouse, ["id", "text", *own, "labels", "metadata"])

    def _find(self, name: str) -> Table:
        if name not in self._tables:
            raise InputError(f"A run has no table '{name}'.", f"This one has: {', '.join(self.names()) or 'none'}.")
        return self._tables[name]

    def _owner(self, table: Table) -> str:
        return next((column for column in self._ids if column in table.key), "")

    def _where(self, table: Table) -> dict[str, Any]:
        return {self._owner(table): self._ids[self._owner(table)]}


def _stage_ids(part: Any) -> Iterator[int]:
    if isinstance(part, dict) and isinstance(part.get("stage_id"), int):
        yield part["stage_id"]
    for inner in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        yield from _stage_ids(inner)

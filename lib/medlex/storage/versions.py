"""Identity and history of documents and items: a row for each version, and the runs between which it was current."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from medlex.storage.schema import TEXT, Row, Table
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession

_DRIVER_ROWS, _DRIVER_CHARACTERS = 10_000, 16_000_000


@dataclass(frozen=True)
class Snapshot:
    """A corpus or bank as it stood after the last of `runs`, its complete ingest runs up to then."""

    table: Table
    name: str
    runs: tuple[str, ...]

    def frame(self, warehouse: Warehouse, spark: SparkSession) -> DataFrame:
        return warehouse.frame(spark, self.table).where(self._current())

    def runs_after(self, run_id: str | None) -> tuple[str, ...]:
        return self.runs[self.runs.index(run_id) + 1 :] if run_id else self.runs

    def changes(self, warehouse: Warehouse, spark: SparkSession, since: str | None) -> DataFrame:
        """The versions that have come (`gain` 1) or gone (-1) since an earlier ingest run, or since the start."""
        from pyspark.sql import functions as F

        later = list(self.runs_after(since))
        before = replace(self, runs=self.runs[: len(self.runs) - len(later)])
        # This first test says nothing new, but Parquet can skip whole files by it.
        touched = F.col("first_run").isin(later) | F.col("retired_run").isin(later)
        gain = self._current().cast("long") - before._current().cast("long")
        return warehouse.frame(spark, self.table).where(touched).withColumn("gain", gain).where(F.col("gain") != 0)

    def _current(self) -> Column:
        from pyspark.sql import functions as F

        retired = F.col("retired_run").isNotNull() & F.col("retired_run").isin(list(self.runs))
        return (F.col("name") == self.name) & F.col("first_run").isin(list(self.runs)) & ~retired

    def stream(self, warehouse: Warehouse, columns: list[str]) -> Iterator[Row]:
        """The current rows in any order, a few at a time, with no JVM."""
        for batch in warehouse.batches(self.table, 64, name=self.name, first_run=list(self.runs)):
            rows = batch.select([*columns, "retired_run"]).to_pylist(maps_as_pydicts="strict")
            yield from (row for row in rows if row["retired_run"] not in self.runs)

    def read(self, warehouse: Warehouse, columns: list[str]) -> pa.Table:
        """The current rows on the driver, in the order of their ids, with no JVM."""
        rows = warehouse.read(self.table, [*columns, "retired_run"], name=self.name, first_run=list(self.runs))
        retired = pc.is_in(rows["retired_run"], pa.array(self.runs, TEXT))
        return rows.filter(pc.invert(retired)).select(columns).sort_by("id")


def add_rows(
    warehouse: Warehouse, table: Table, frame: DataFrame, rows: int, characters: int = 0, **constants: Any
) -> None:
    """One commit. A night's few rows go through the driver, whose commit takes milliseconds and not seconds."""
    if rows <= _DRIVER_ROWS and characters <= _DRIVER_CHARACTERS:
        warehouse.append(table, [row.asDict() for row in frame.collect()], **constants)
    else:
        warehouse.append_frame(table, frame, **constants)


def add_versions(
    warehouse: Warehouse, before: Snapshot, records: DataFrame, run_id: str, rows: int, characters: int
) -> None:
    """They do not show until the run is complete."""
    from pyspark.sql import functions as F

    versions = records.withColumns(dict.fromkeys(("last_run", "retired_run"), F.lit(None).cast("string")))
    add_rows(warehouse, before.table, versions, rows, characters, name=before.name, first_run=run_id)


def retire_versions(warehouse: Warehouse, before: Snapshot, versions: DataFrame, run_id: str) -> None:
    """They stay current until the run is complete."""
    from delta.tables import DeltaTable
    from pyspark.sql import functions as F

    table = before.table
    same = " AND ".join(f"stored.{column} = gone.{column}" for column in table.key)
    with warehouse.committing(table):
        (
            DeltaTable.forPath(versions.sparkSession, warehouse.path(table))
            .alias("stored")
            .merge(versions.select(*table.key).alias("gone"), same)
            .whenMatchedUpdate(set={"last_run": F.lit(before.runs[-1]), "retired_run": F.lit(run_id)})
            .execute()
        )

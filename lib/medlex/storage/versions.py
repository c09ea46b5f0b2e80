"""Identity and history of documents and items: a row for each version, and the runs between which it was current."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from medlex.storage.schema import TEXT, Table
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass(frozen=True)
class Snapshot:
    """A corpus or bank as it stood after the last of `runs`, its complete ingest runs up to then."""

    table: Table
    name: str
    runs: tuple[str, ...]

    def frame(self, warehouse: Warehouse, spark: SparkSession) -> DataFrame:
        from pyspark.sql import functions as F

        runs = list(self.runs)
        retired = F.col("retired_run").isNotNull() & F.col("retired_run").isin(runs)
        mine = (F.col("name") == self.name) & F.col("first_run").isin(runs)
        return warehouse.frame(spark, self.table).where(mine & ~retired)

    def read(self, warehouse: Warehouse, columns: list[str]) -> pa.Table:
        """The same rows on the driver, in the order of their ids, with no JVM."""
        rows = warehouse.read(self.table, [*columns, "retired_run"], name=self.name, first_run=list(self.runs))
        retired = pc.is_in(rows["retired_run"], pa.array(self.runs, TEXT))
        return rows.filter(pc.invert(retired)).select(columns).sort_by("id")


def store_versions(warehouse: Warehouse, before: Snapshot, incoming: DataFrame, run_id: str) -> None:
    """Add the versions that are new in `incoming`, and retire those that it lacks, in one commit."""
    from delta.tables import DeltaTable
    from pyspark.sql import functions as F

    table, spark = before.table, incoming.sparkSession
    nothing = F.lit(None).cast("string")
    arriving = incoming.withColumns(
        {"name": F.lit(before.name), "first_run": F.lit(run_id), "last_run": nothing, "retired_run": nothing}
    )
    if not before.runs:
        warehouse.append_frame(table, arriving)
        return
    version = ["id", "content_hash"]
    current = before.frame(warehouse, spark).select(*table.key)
    added = arriving.join(current, version, "left_anti")
    retired = current.join(incoming, version, "left_anti")
    (
        DeltaTable.forPath(spark, warehouse.path(table))
        .alias("stored")
        .merge(
            added.unionByName(retired, allowMissingColumns=True).alias("change"),
            " AND ".join(f"stored.{column} = change.{column}" for column in table.key),
        )
        .whenMatchedUpdate(set={"last_run": F.lit(before.runs[-1]), "retired_run": F.lit(run_id)})
        .whenNotMatchedInsertAll()
        .execute()
    )

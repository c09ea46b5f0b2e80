"""A folder of Delta tables.

Bulk rows go through Spark. Results that are on the driver already, and every read that comes to the driver, go through
the deltalake package, which needs no JVM and commits in milliseconds.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import DeltaTable, write_deltalake
from pyarrow import fs

from medlex.core.errors import InputError
from medlex.storage.schema import Row, Rows, Table
from medlex.storage.tables import FORMAT, FORMAT_VERSION

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# Statistics of columns after the first prune nothing, and would copy item text into the log.
_STATISTICS = ("delta.dataSkippingNumIndexedCols", "1")


class Warehouse:
    """Opening one writes nothing: the folder and each table appear at their first write."""

    def __init__(self, location: str | Path) -> None:
        text = str(location)
        if "://" in text and not text.startswith("file://"):
            self.location = text.rstrip("/")
            self._files, self._root = fs.FileSystem.from_uri(self.location.replace("s3a://", "s3://", 1))
        else:
            path = fs.FileSystem.from_uri(text)[1] if "://" in text else text
            self.location = self._root = str(Path(path).expanduser().resolve())
            self._files = fs.LocalFileSystem()
        if odd := re.search(r"[][^|\\]|%[0-9a-fA-F]{2}", self._root):
            raise InputError(
                f"Delta cannot keep tables under {self.location}, because of the '{odd[0]}' in that path.",
                "Give --warehouse another folder.",
            )
        if self._files.get_file_info(self._root).is_file:
            raise InputError(f"The warehouse {self.location} is a file.", "Give --warehouse a folder.")
        self.versions_read: dict[str, int] = {}
        self._format = max((row["format_version"] for row in self.rows(FORMAT)), default=None)
        if self._format is not None and self._format > FORMAT_VERSION:
            raise InputError(
                f"The warehouse {self.location} has format {self._format}, and this medlex reads {FORMAT_VERSION}.",
                "Upgrade medlex.",
            )

    def path(self, table: Table) -> str:
        return f"{self.location}/{table.name}"

    def is_empty(self, table: Table) -> bool:
        delta = self._open(table)
        return delta is None or not delta.file_uris()

    def read(self, table: Table, columns: Sequence[str] | None = None, **where: Any) -> pa.Table:
        """Rows whose columns equal the given values, or are among them where a list is given. No JVM."""
        return self._scanner(table, columns, where).to_table()

    def rows(self, table: Table, columns: Sequence[str] | None = None, **where: Any) -> list[Row]:
        """As `read`, as dicts in the order of the key."""
        data = self.read(table, columns, **where)
        order = [(name, "ascending") for name in table.key if name in data.column_names]
        return (data.sort_by(order) if order else data).to_pylist(maps_as_pydicts="strict")

    def batches(self, table: Table, size: int, **where: Any) -> Iterator[pa.RecordBatch]:
        """As `read`, holding only about `size` rows at a time."""
        options = {"batch_size": size, "batch_readahead": 1, "fragment_readahead": 1}
        options["fragment_scan_options"] = ds.ParquetFragmentScanOptions(pre_buffer=False)
        return self._scanner(table, None, where, **options).to_batches()

    def append(self, table: Table, rows: Rows, **constants: Any) -> None:
        """Add rows from the driver in one commit. `constants` are columns that are the same in all."""
        data = table.conform(rows, constants)
        self._mark_format()
        delta = self._open(table) or DeltaTable.create(
            self.path(table), table.schema, "ignore", description=table.description, configuration=dict([_STATISTICS])
        )
        if data.num_rows:
            write_deltalake(delta, data, mode="append")

    def frame(self, spark: SparkSession, table: Table) -> DataFrame:
        """The table as it stands now. Later commits do not change the frame."""
        from pyspark.sql.pandas.types import from_arrow_schema

        schema, delta = from_arrow_schema(table.schema), self._open(table)
        if delta is None:
            return spark.read.schema(schema).parquet()
        self.versions_read[table.name] = delta.version()
        if delta.protocol().min_reader_version > 1:  # another tool has turned on deletion vectors or the like
            return spark.read.format("delta").option("versionAsOf", delta.version()).load(self.path(table))
        # Delta's own reader takes several Spark jobs to list these same files.
        files = [re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", unquote(uri)) for uri in delta.file_uris()]
        return spark.read.schema(schema).parquet(*files)

    def append_frame(self, table: Table, frame: DataFrame, **constants: Any) -> None:
        """Add rows from the executors in one commit. Delta checks their types and that the key is not null."""
        from delta import tables
        from pyspark.sql import functions as F
        from pyspark.sql.pandas.types import from_arrow_schema

        frame = frame.withColumns({name: F.lit(value) for name, value in constants.items()})
        table.check_columns(frame.columns)
        if self._open(table) is None:
            # Made by Spark, a table has the checksum files that spare each commit a replay of the log.
            self._mark_format()
            builder = tables.DeltaTable.createIfNotExists(frame.sparkSession).location(self.path(table))
            for field, column in zip(from_arrow_schema(table.schema), table.columns, strict=True):
                builder = builder.addColumn(field.name, field.dataType, field.nullable, comment=column.description)
            builder.comment(table.description).property(*_STATISTICS).execute()
        frame.select(*table.names).write.format("delta").mode("append").save(self.path(table))

    def _open(self, table: Table) -> DeltaTable | None:
        log = self._files.get_file_info(f"{self._root}/{table.name}/_delta_log")
        if log.type == fs.FileType.NotFound or not DeltaTable.is_deltatable(self.path(table)):
            return None
        return DeltaTable(self.path(table))

    def _mark_format(self) -> None:
        if self._format is None:
            self._format = FORMAT_VERSION
            self.append(FORMAT, [{"format_version": FORMAT_VERSION}])

    def _scanner(
        self, table: Table, columns: Sequence[str] | None, where: dict[str, Any], **options: Any
    ) -> ds.Scanner:
        if delta := self._open(table):
            self.versions_read[table.name] = delta.version()
            files = fs.SubTreeFileSystem(f"{self._root}/{table.name}", self._files)
            dataset = delta.to_pyarrow_dataset(filesystem=files)
        else:
            dataset = ds.dataset(table.schema.empty_table())
        tests = [
            ds.field(name).isin(pa.array(value, table.schema.field(name).type))
            if isinstance(value, list)
            else ds.field(name) == value
            for name, value in where.items()
        ]
        condition = functools.reduce(operator.and_, tests) if tests else None
        return dataset.scanner(columns=columns and list(columns), filter=condition, **options)

"""A folder of Delta tables.

Rows are written to Parquet files where they are, on the driver or on Spark's executors. The driver then commits the
files through the deltalake package, which needs no JVM, takes milliseconds and can be refused to a job that has lost
its lease. Reads that come to the driver need no JVM either.
"""

from __future__ import annotations

import functools
import operator
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.dataset as ds
from deltalake import CommitProperties, DeltaTable, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, DeltaProtocolError
from deltalake.transaction import AddAction, RemoveAction, create_table_with_add_actions
from pyarrow import fs

from medlex.core.arrow import Row, python_rows
from medlex.core.errors import InputError, MedlexError
from medlex.core.files import full_disk_explained
from medlex.core.fingerprints import fingerprint
from medlex.core.progress import Advance
from medlex.core.redacted_folders import refuse_redacted_folder
from medlex.runtime.abilities import has_delta_tables, is_databricks
from medlex.runtime.tasks import Frame
from medlex.store import integrity, scratch, upkeep
from medlex.store.data_files import Convert, DataFile, Produce, read_file, scan_options, write_frame, write_rows
from medlex.store.leases import EVERYTHING, Holder, Lease
from medlex.store.locations import Location
from medlex.store.probe import require_commits
from medlex.store.schema import R, Rows, RowTable, Table
from medlex.store.tables import FORMAT, FORMAT_VERSION, RUNS
from medlex.store.unmarked_tables import LedgerWitness

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_PROPERTIES = {
    "delta.dataSkippingNumIndexedCols": "1",  # statistics of later columns would copy item text into the log
    "delta.enableDeletionVectors": "false",  # a platform may turn them on, and most other readers then fail
}
_COMMIT_TRIES = 5
UNFINISHED_COPY = "_unfinished_copy"
UNFINISHED_REWRITE = "_unfinished_rewrite"


class Warehouse:
    """A folder of Delta tables. Opening it writes nothing: the folder and each table appear at their first write."""

    def __init__(self, location: str | Path | Location) -> None:
        self.root = Location.of(location)
        self.location = self.root.uri
        if odd := re.search(r"[][^|\\]|%[0-9a-fA-F]{2}", self.root.path):
            raise InputError(
                f"Delta cannot keep tables under {self.location}, because of the '{odd[0]}' in that path.",
                "Give --warehouse another folder.",
            )
        if self.root.info().is_file:
            raise InputError(f"The warehouse {self.location} is a file.", "Give --warehouse a folder.")
        if (self.root / UNFINISHED_COPY).info().is_file:
            raise InputError(f"{self.location} is a copy that was never finished.", "Make the copy again.")
        self._leases: list[Lease] = []
        self.versions_read: dict[str, int] = {}
        self._datasets: dict[Table, tuple[object, int, ds.Dataset]] = {}
        self.is_half_rewritten = (self.root / UNFINISHED_REWRITE).info().is_file
        # The table `format` is marked when the warehouse is made, or once all of an older one's tables are.
        self._witness = None if integrity.last_mark(self.root, FORMAT.name) else LedgerWitness(self.root)
        self._witnessed: set[str] = set()
        self._format = max((row["format_version"] for row in self.rows(FORMAT)), default=None)
        self._needs_probe = self._format is None
        if self._format is not None and self._format > FORMAT_VERSION:
            raise InputError(
                f"The warehouse {self.location} has format {self._format}, and this medlex reads {FORMAT_VERSION}.",
                "Upgrade medlex.",
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle only the location, so that an executor opens the warehouse anew, without the driver's leases."""
        return Warehouse, (self.root,)

    def writing(self, name: str | None) -> AbstractContextManager[None]:
        """Hold the lease on this corpus or bank for the block, or raise if another job has it.

        Unnamed jobs take turns.
        """
        key = fingerprint(name)[:16]
        what = "unnamed runs" if name is None else f"'{name}'"
        return self._holding(key, what, lambda rival: name is not None and rival.key == key)

    def alone(self) -> AbstractContextManager[None]:
        """Hold the whole warehouse for the block, or raise if any job is writing. Jobs that start meanwhile wait."""
        return self._holding(EVERYTHING, "a corpus, bank or table", lambda rival: True)

    @contextmanager
    def committing(self, table: Table) -> Iterator[None]:
        """Take turns with other jobs at this table, whose small files are merged first if that is due."""
        is_outermost = not self._holds(table.name)
        with self._holding(table.name, f"the table {table.name}", lambda rival: False):
            if is_outermost:
                self.check_leases()
                self.root.keep_out_of_git()
                self.tidy(table)
            yield

    def check_leases(self) -> None:
        """Raise if another job has taken over one of this job's leases."""
        for lease in self._leases:
            lease.check()

    def tidy(self, table: Table, thorough: bool = False) -> None:
        """Compact and vacuum a table. The caller holds the table's lease or the whole warehouse."""
        integrity.drop_torn_commit(self.root, table.name)
        if delta := self._open(table):
            upkeep.tidy(delta, self.root, table.name, thorough)

    def erase_history(self, table: Table) -> None:
        """Delete all of the table's files and log entries but the current ones.

        The caller holds the whole warehouse.
        """
        self.check_leases()
        upkeep.erase_history(self._open(table), self.root / table.name)

    def verify(self, table: Table, every_row: bool = True) -> None:
        """Raise `DamagedTableError` unless the table's log and files are whole, and with `every_row` can be decoded."""
        for name in self.file_names(table):
            for _ in read_file(self.root, table, name) if every_row else ():
                pass

    def mark_tables(self, tables: Iterable[Table]) -> None:
        """Sync and mark the current version of tables that have been verified. The caller is their only writer."""
        for table in sorted(tables, key=lambda table: table == FORMAT):
            if delta := self._open(table):
                (self.root / table.name).sync_files(integrity.data_files(delta))
                integrity.mark_commit(self.root, table.name, delta)

    def file_names(self, table: Table) -> list[str]:
        """Return the names of the data files of the table's current version."""
        return list(integrity.data_files(self._open(table)))

    def path(self, table: Table) -> str:
        return f"{self.location}/{table.name}"

    def is_empty(self, table: Table) -> bool:
        delta = self._open(table)
        return delta is None or not delta.file_uris()

    def read(self, table: Table, columns: Sequence[str] | None = None, **where: Any) -> pa.Table:
        """Return the rows whose columns equal the given values, or are among them where a list is given."""
        with integrity.damage_explained(self.root, table.name):
            return self._scanner(table, columns, where).to_table()

    def rows(self, table: Table, columns: Sequence[str] | None = None, **where: Any) -> list[Row]:
        """Return the rows that `read` would, as dicts in the order of the table's key."""
        data = self.read(table, columns, **where)
        order = [(name, "ascending") for name in table.key if name in data.column_names]
        return python_rows(data.sort_by(order) if order else data)

    def load(self, table: RowTable[R], **where: Any) -> list[R]:
        """Return the rows that `read` would, as the table's row type, in the order of its key."""
        data = self.read(table, **where).sort_by([(name, "ascending") for name in table.key])
        own = data.select([field.name for field in fields(table.row_type)])
        return [table.row_type(**row) for row in python_rows(own)]

    def batches(self, table: Table, size: int, **where: Any) -> Iterator[pa.RecordBatch]:
        """Yield the rows that `read` would, holding only about `size` of them at a time."""
        with integrity.damage_explained(self.root, table.name):
            yield from self._scanner(table, None, where, size).to_batches()

    def append(self, table: Table, rows: Rows, **constants: Any) -> None:
        """Add rows from the driver in one commit. `constants` are columns that are the same in all."""
        data = table.conform(rows, constants)
        self._mark_format()
        with self.committing(table):
            self.commit(table, write_rows(self.root, table, [data]))

    def frame(self, spark: SparkSession, table: Table, lasting: bool = False) -> DataFrame:
        """Return the table as a Spark frame, which later commits do not change.

        A `lasting` frame follows the table through delta-spark instead, where the session has that, and so outlives a
        compaction. It is for handing to the user.
        """
        from pyspark.sql import functions as F
        from pyspark.sql.pandas.types import from_arrow_schema

        schema, delta, folder = from_arrow_schema(table.schema), self._open(table), self.root / table.name
        if delta:
            self.versions_read[table.name] = delta.version()
        if not (delta and delta.file_uris()):
            nulls = (F.lit(None).cast(field.dataType).alias(field.name) for field in schema)
            return spark.range(0).select(*nulls).where(F.lit(False))
        # Databricks refuses to read a table's files as Parquet, and a later protocol changes what they mean.
        follows = lasting and has_delta_tables(spark)
        if follows or delta.protocol().min_reader_version > 1 or is_databricks(spark):
            added = {
                field.name: F.lit(None).cast(schema[field.name].dataType) for field in _missing_columns(table, delta)
            }
            version = {} if follows else {"versionAsOf": delta.version()}
            return folder.delta_frame(spark, **version).withColumns(added)
        # Delta's own reader takes several Spark jobs to list these same files.
        files = (re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", (folder / name).spark_uri) for name in integrity.data_files(delta))
        return folder.spark_reader(spark).schema(schema).parquet(*files)

    def append_frame(
        self,
        table: Table,
        frame: Frame,
        convert: Convert = iter,
        advance: Advance | None = None,
        **constants: Any,
    ) -> None:
        """Add a frame's rows in one commit. They are written where they are.

        `convert` turns the frame's Arrow batches into the table's, in the process that writes them, which spares them a
        trip through the JVM. `advance` hears how many of the frame's rows are done.
        """

        def produce(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[Table, pa.RecordBatch]]:
            return ((table, batch) for batch in convert(batches))

        self.append_to_several({table: constants}, frame, produce, advance)

    def append_to_several(
        self,
        constants: Mapping[Table, Mapping[str, Any]],
        frame: Frame,
        produce: Produce,
        advance: Advance | None = None,
    ) -> None:
        """Add rows to all the tables in `constants`, in one pass over the frame.

        `produce` yields (table, batch), or a file of one of them that an earlier stage of the frame has written.
        """
        self._mark_format()
        with full_disk_explained(self.location):
            files = write_frame(self.root, constants, frame, produce, advance)
        for table in constants:
            own = [file for file in files if file.table == table.name]
            with self.committing(table):
                if {file.name for file in own} - {file.base_name for file in (self.root / table.name).listing()}:
                    raise scratch.unshared_warehouse()
                self.commit(table, own)

    def replace_files(self, table: Table, rewrite: Callable[[list[str]], Mapping[str, list[DataFile]]]) -> None:
        """Change rows in one commit. Given the table's file names, `rewrite` returns what replaces some of them."""
        with self.committing(table):
            replaced = rewrite(self.file_names(table))
            self.commit(table, [file for files in replaced.values() for file in files], list(replaced))

    def commit(self, table: Table, added: Sequence[DataFile], removed: Sequence[str] = ()) -> None:
        """Commit the added and removed files as the table's very next version.

        That version is read before the leases are checked. So a job that stalls after the check cannot commit once
        `_fence` has taken the version. The caller holds the table's lease or the whole warehouse.
        """
        adds = [AddAction(file.name, file.size, {}, file.modified, True, file.stats) for file in added]
        removes = [RemoveAction(name, True, time.time_ns() // 10**6) for name in removed]
        once, folder = CommitProperties(max_commit_retries=0), self.root / table.name
        for tries_left in reversed(range(_COMMIT_TRIES)):
            delta = self._open_widened(table)
            self.check_leases()
            if removed and not set(removed) <= set(integrity.data_files(delta)):
                raise MedlexError(f"Another program changed the table {table.name}.", "Run this job again.")
            if delta and not (adds or removes):
                return
            try:
                with folder.private_new_files():
                    if delta:
                        actions: list[Any] = [*adds, *removes]
                        delta.create_write_transaction(actions, "append", delta.schema(), commit_properties=once)
                        delta.update_incremental()
                    else:
                        create_table_with_add_actions(
                            self.path(table),
                            Schema.from_arrow(table.schema),
                            adds,
                            description=table.description,
                            configuration=_PROPERTIES,
                            storage_options=self.root.delta_options,
                            commit_properties=once,
                        )
                        delta = DeltaTable(folder.uri, storage_options=folder.delta_options)
                integrity.mark_commit(self.root, table.name, delta)
                return
            except CommitFailedError:
                if not tries_left:
                    raise

    def _fence(self, holder: Holder) -> None:
        """Make an empty commit to the ledger and to the lease's table, so that its old holder's next commit fails."""
        for name in {RUNS.name, holder.key}:
            if delta := integrity.open_table(self.root, name):
                with (self.root / name).private_new_files():
                    delta.create_write_transaction([], "append", delta.schema())

    def _holds(self, key: str) -> bool:
        return any(lease.holder.key == key for lease in self._leases)

    @contextmanager
    def _holding(self, key: str, what: str, refuses: Callable[[Holder], bool]) -> Iterator[None]:
        if self._holds(key):
            yield
            return
        lease = Lease(self.root, key, what, self._leases, refuses, self._fence)
        with full_disk_explained(self.location), lease:
            if not self._leases:  # a rewrite may have been killed while this job waited for it
                self.is_half_rewritten = (self.root / UNFINISHED_REWRITE).info().is_file
            if self._needs_probe:
                require_commits(self.root)
                self._needs_probe = False
            self._leases.append(lease)
            try:
                yield
            except (DeltaError, OSError):
                with suppress(DeltaError, OSError):
                    require_commits(self.root)  # the warehouse may have been moved since it was new
                raise
            finally:
                self._leases.remove(lease)

    def _open(self, table: Table) -> DeltaTable | None:
        if self.is_half_rewritten and table != FORMAT:
            raise InputError(
                f"`medlex forget` or `medlex rename` has not finished changing the warehouse {self.location}.",
                "If it was stopped, run the same command again, or `medlex compact`. Either finishes its work.",
            )
        if self._witness and table.name not in self._witnessed:
            if not integrity.last_mark(self.root, table.name):
                self._witness.check(table)
            self._witnessed.add(table.name)
        return integrity.open_table(self.root, table.name)

    def _open_widened(self, table: Table) -> DeltaTable | None:
        """Open the table for a write, first adding the columns that were declared after it was made."""
        if (delta := self._open(table)) and (missing := _missing_columns(table, delta)):
            with (self.root / table.name).private_new_files():
                delta.alter.add_columns(Schema.from_arrow(pa.schema(missing)).fields)
        return delta

    def _mark_format(self) -> None:
        if self._format is None:
            if not self.root.s3:
                refuse_redacted_folder(Path(self.root.path))
            self._format, self._witness = FORMAT_VERSION, None
            self.append(FORMAT, [{"format_version": FORMAT_VERSION}])

    def _scanner(
        self, table: Table, columns: Sequence[str] | None, where: dict[str, Any], batch_size: int | None = None
    ) -> ds.Scanner:
        tests = [
            ds.field(name).isin(pa.array(value, table.schema.field(name).type))
            if isinstance(value, list)
            else ds.field(name) == value
            for name, value in where.items()
        ]
        condition = functools.reduce(operator.and_, tests) if tests else None
        return self._dataset(table).scanner(
            columns=columns and list(columns), filter=condition, **scan_options(batch_size)
        )

    def _dataset(self, table: Table) -> ds.Dataset:
        """Return the table's current files. Its log is read again only if a file has changed since the last time."""
        state = self.is_half_rewritten, integrity.table_state(self.root, table.name)
        if not (known := self._datasets.get(table)) or known[0] != state:
            if not (delta := self._open(table)):
                return ds.dataset(table.schema.empty_table())
            files = fs.SubTreeFileSystem((self.root / table.name).path, self.root.files)
            try:
                dataset = delta.to_pyarrow_dataset(filesystem=files)
            except DeltaProtocolError as error:
                raise InputError(
                    f"Another program has turned on a feature of Delta in {self.path(table)} that medlex cannot read.",
                    "Turn it off there, as with ALTER TABLE ... DROP FEATURE deletionVectors, or restore a backup.",
                ) from error
            if missing := _missing_columns(table, delta):  # they are null in an earlier release's rows
                dataset = dataset.replace_schema(pa.schema([*dataset.schema, *missing]))
            known = self._datasets[table] = state, delta.version(), dataset
        _, self.versions_read[table.name], dataset = known
        return dataset


def _missing_columns(table: Table, delta: DeltaTable) -> list[pa.Field]:
    stored = {field.name for field in delta.schema().fields}
    return [field for field in table.schema if field.name not in stored]

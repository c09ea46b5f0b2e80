"""The texts of a corpus or bank that a table of results for each text does not have yet."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from medlex.context import Context
from medlex.core.arrow import first_of_each
from medlex.runtime.tasks import Frame
from medlex.store.schema import TEXT, Table
from medlex.store.versions import Snapshot

_SCHEMA = pa.schema({"text_hash": TEXT, "text": TEXT})
_TEXTS_A_TASK, _TEXTS_A_BATCH = 200, 4096


class NewTexts:
    """The distinct texts of `snapshot` that have no row in `table` with the values in `where`."""

    def __init__(self, context: Context, snapshot: Snapshot, table: Table, **where: str) -> None:
        self._context, self._snapshot, self._table, self._where = context, snapshot, table, where
        hashes = pc.unique(snapshot.read(context.warehouse, ["id", "text_hash"])["text_hash"])
        known = context.warehouse.read(table, ["text_hash"], **where)["text_hash"]
        self._hashes = hashes.filter(pc.invert(pc.is_in(hashes, known)))

    def __len__(self) -> int:
        return len(self._hashes)

    def frame(self, bytes_a_second: float) -> Frame:
        """Return the (text_hash, text) rows, for work of which one core does so many bytes a second."""
        few = self.if_few(bytes_a_second)
        return self.on_spark() if few is None else few

    def if_few(self, bytes_a_second: float) -> pa.Table | None:
        """Return the rows as a table, or None if their work belongs on Spark."""
        few = self._context.if_small(self._batches(), _SCHEMA, bytes_a_second)
        return None if few is None else first_of_each(few, "text_hash")

    def on_spark(self) -> Frame:
        """Return the rows as a frame on Spark, however few they are."""
        from pyspark.sql import functions as F

        context = self._context
        texts = self._snapshot.frame(context.warehouse, context.spark).select(*_SCHEMA.names)
        if not context.warehouse.is_empty(self._table):
            known = context.frame(self._table)
            for name, value in self._where.items():
                known = known.where(F.col(name) == value)
            texts = texts.join(known, "text_hash", "left_anti")
        tasks = min(context.partitions, -(-len(self) // _TEXTS_A_TASK))
        return texts.repartition(tasks, "text_hash").dropDuplicates(["text_hash"])

    def _batches(self) -> Iterator[pa.RecordBatch]:
        for batch in self._snapshot.batches(self._context.warehouse, _SCHEMA.names, _TEXTS_A_BATCH):
            yield batch.filter(pc.is_in(batch["text_hash"], self._hashes))

"""Reading a bank's stems on the executors, and bringing the bank to the driver."""

import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.bank import ITEM_FIELDS, Bank, build_bank
from medlex.audit.settings import AuditSettings
from medlex.audit.stored_readings import SCHEMA, read_batches, reader_key
from medlex.audit.wording import Wording
from medlex.distributed.text import tokenising
from medlex.pipelines.context import Context
from medlex.pipelines.ingest import Dataset
from medlex.storage.tables.audit import READINGS

_STEMS_A_TASK = 200


def read_bank(context: Context, dataset: Dataset, wording: Wording, settings: AuditSettings) -> tuple[Bank, int]:
    """The bank, and the number of its stems that had never been read."""
    warehouse, reader = context.warehouse, reader_key(wording)
    with context.progress.step("Loading the bank"):
        items = dataset.snapshot.read(warehouse, ITEM_FIELDS)
        hashes = pc.unique(items["text_hash"])
        known = warehouse.read(READINGS, ["text_hash"], reader=reader)["text_hash"]
        if unread := len(hashes) - pc.sum(pc.is_in(hashes, known)).as_py():
            _read_new_stems(context, dataset, wording, unread)
        readings = warehouse.read(READINGS, SCHEMA.names, reader=reader, text_hash=hashes.to_pylist())
        bank = build_bank(items, readings, settings)
        del items, readings
        pa.default_memory_pool().release_unused()
        return bank, unread


def _read_new_stems(context: Context, dataset: Dataset, wording: Wording, count: int) -> None:
    from pyspark.sql import functions as F

    reader = reader_key(wording)
    with context.progress.step("Reading patients and wording", count) as advance:
        stems = dataset.snapshot.frame(context.warehouse, context.spark).select("text_hash", "text")
        if not context.warehouse.is_empty(READINGS):
            stems = stems.join(context.frame(READINGS).where(F.col("reader") == reader), "text_hash", "left_anti")
        tasks = min(context.partitions, -(-count // _STEMS_A_TASK))
        stems = stems.repartition(tasks, "text_hash").dropDuplicates(["text_hash"])
        frame, add_tokens = tokenising(stems, wording.token_rules, context.text_engine)
        context.warehouse.append_frame(
            READINGS, frame, lambda batches: read_batches(add_tokens(batches), wording), advance, reader=reader
        )

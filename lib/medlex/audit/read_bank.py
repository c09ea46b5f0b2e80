"""Reading a bank's stems on the executors, and bringing the bank to the driver."""

import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.bank import ITEM_FIELDS, Bank, build_bank
from medlex.audit.reading import SCHEMA, read_batches, reader_key
from medlex.audit.settings import AuditSettings
from medlex.audit.tables import READINGS
from medlex.audit.wording import Wording
from medlex.context import Context
from medlex.counting.tokenising import tokenising
from medlex.inputs.ingest import Dataset

_STEMS_A_TASK = 200
_LOADING = "Loading the bank"


def read_new_stems(context: Context, dataset: Dataset, wording: Wording) -> int:
    """Returns the number of the bank's stems that had never been read."""
    warehouse = context.warehouse
    with context.progress.step(_LOADING):
        hashes = pc.unique(dataset.snapshot.read(warehouse, ["id", "text_hash"])["text_hash"])
        known = warehouse.read(READINGS, ["text_hash"], reader=reader_key(wording))["text_hash"]
        if unread := len(hashes) - pc.sum(pc.is_in(hashes, known)).as_py():
            _read_on_executors(context, dataset, wording, unread)
        return unread


def load_bank(context: Context, dataset: Dataset, wording: Wording, settings: AuditSettings) -> Bank:
    """Its stems must all have been read."""
    warehouse = context.warehouse
    with context.progress.step(_LOADING):
        items = dataset.snapshot.read(warehouse, ITEM_FIELDS)
        hashes = pc.unique(items["text_hash"]).to_pylist()
        readings = warehouse.read(READINGS, SCHEMA.names, reader=reader_key(wording), text_hash=hashes)
        bank = build_bank(items, readings, settings)
        del items, readings
        pa.default_memory_pool().release_unused()
        return bank


def _read_on_executors(context: Context, dataset: Dataset, wording: Wording, count: int) -> None:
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

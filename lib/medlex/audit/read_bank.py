"""The audit's first step: ingest the bank, read its new stems, and bring it to the driver."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.audit_run import AuditRun
from medlex.audit.bank import ITEM_FIELDS, Bank, build_bank, require_columns
from medlex.audit.reading import SCHEMA, read_batch, read_batches, reader_key
from medlex.audit.settings import AuditSettings
from medlex.audit.tables import READINGS
from medlex.audit.wording import Wording
from medlex.config import Config
from medlex.context import Context
from medlex.core.arrow import copied_parts, release_memory
from medlex.counting.new_texts import NewTexts
from medlex.counting.tokenising import tokenising
from medlex.inputs.ingest import Dataset, ingest
from medlex.store.data_files import Convert
from medlex.store.ledger import Run, latest_run

_BYTES_A_SECOND = 1_000_000  # of stems that one core reads
_STEMS_A_TASK = 250
_LOADING, _READING = "Loading the bank", "Reading patients and wording"


def read_bank(
    context: Context,
    paths: Sequence[str | Path],
    name: str | None,
    config: Config,
    refit: bool = False,
    columns: Sequence[str] = (),
) -> AuditRun:
    """Start an audit of the bank, which must have `columns` besides those that the settings name."""
    settings, warehouse, wording = config.audit, context.warehouse, Wording(config.audit.wording)
    check = partial(require_columns, settings=settings, also=columns)
    dataset = ingest(context, "items", paths, name, config.input, check)
    previous = latest_run(warehouse, "audit", name) if name else None
    fingerprints = {"content": dataset.fingerprint, "lists": wording.key, "reader": reader_key(wording)}
    run = Run(warehouse, "audit", dataset.name, config.recorded("audit"), **fingerprints)
    stems_read = read_new_stems(context, dataset, wording)
    run.log("readings", "ran" if stems_read else "reused", f"{stems_read:,} stems had not been read by these rules")
    bank = load_bank(context, dataset, wording, settings)
    return AuditRun(context, run, dataset, wording, settings, bank, name, previous, refit, stems_read)


def read_new_stems(context: Context, dataset: Dataset, wording: Wording) -> int:
    """Read and store the stems that have no stored reading under these rules, and return their number."""
    reader = reader_key(wording)
    with context.progress.step(_LOADING):
        unread = NewTexts(context, dataset.snapshot, READINGS, reader=reader)
    if unread:
        with context.progress.step(_READING, len(unread)) as advance:
            frame, add_tokens = tokenising(unread.frame(_BYTES_A_SECOND), wording.token_rules, context.text_engine)
            if isinstance(frame, pa.Table):
                context.warehouse.append(READINGS, _read_table(context, frame, add_tokens, wording), reader=reader)
            else:
                context.warehouse.append_frame(
                    READINGS, frame, lambda batches: read_batches(add_tokens(batches), wording), advance, reader=reader
                )
    return len(unread)


def _read_table(context: Context, stems: pa.Table, add_tokens: Convert, wording: Wording) -> pa.Table:
    """Return the readings of stems that are too few for Spark."""
    executor = context.executor(stems["text"].nbytes / _BYTES_A_SECOND)
    batches = add_tokens(stems.combine_chunks().to_batches())
    tasks = (part for batch in batches for part in copied_parts(batch, _STEMS_A_TASK))
    return pa.Table.from_batches(executor.run_tasks(_READING, partial(read_batch, wording=wording), tasks))


def load_bank(context: Context, dataset: Dataset, wording: Wording, settings: AuditSettings) -> Bank:
    """Bring the bank's items and readings to the driver. Its stems must all have been read."""
    warehouse = context.warehouse
    with context.progress.step(_LOADING):
        items = dataset.snapshot.read(warehouse, ITEM_FIELDS)
        hashes = pc.unique(items["text_hash"]).to_pylist()
        readings = warehouse.read(READINGS, SCHEMA.names, reader=reader_key(wording), text_hash=hashes)
        bank = build_bank(items, readings, settings)
        del items, readings
        release_memory()
        return bank

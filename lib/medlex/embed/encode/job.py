"""Giving texts their vectors: a small input in this process with no JVM, and a large one on the executors."""

from __future__ import annotations

import glob
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.files import replacing
from medlex.core.fingerprints import fingerprint
from medlex.core.outputs import require_safe_out, together
from medlex.embed.encode.corrections import listed_corrections
from medlex.embed.encode.tables import ENCODED
from medlex.inputs.batches import record_batches
from medlex.inputs.cells import text_cells
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import discover
from medlex.inputs.ingest import is_frame
from medlex.inputs.readers import read_source
from medlex.inputs.records import NO_TEXT
from medlex.inputs.rows import Place
from medlex.inputs.settings import InputSettings
from medlex.store.kept_frames import kept
from medlex.store.ledger import Run
from medlex.store.schema import FLOATS
from medlex.store.scratch import metered
from medlex.text.identifiers.masking import is_showable
from medlex.vectors.blend import TextEncoder
from medlex.vectors.formats import FINGERPRINT_KEY
from medlex.vectors.model import Model

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from medlex.store.scratch import Shared

_BYTES_FOR_SPARK, _ROWS_FOR_SPARK = 64 * 2**20, 500_000  # A smaller input is encoded here, and keeps its order.
_SHORT_TEXTS = ("term", "terms", "sentence", "phrase", "word")
_FRAME = "the DataFrame"
_SCHEMA = pa.schema(column for column in ENCODED.schema if column.name not in ("run_id", "model_fingerprint"))
_FILE_COLUMNS = ["id", "vector", "known_share", "source", "model_fingerprint", "corrections"]
_LONGEST_OWN_ID = 100
_TEXTS_AT_ONCE = 2048
_CORRECTIONS_LISTED = 50


class TextLayout(Layout):
    """The columns of a corpus, which here may also have the usual headers of a list of terms or sentences."""

    def names(self, role: str) -> tuple[str, ...]:
        usual = super().names(role)
        return (*usual, *_SHORT_TEXTS) if role == "text" and not self.settings.text_column else usual


def _local_batches(data: Sequence[Any], layout: Layout, partitions: int | None) -> Iterator[pa.RecordBatch] | None:
    """Read the texts in this process.

    Return None if they are for Spark, because they are large or in a Spark frame or Delta table, or because the user
    has set `partitions`.
    """
    if not data:
        raise InputError("No input was given.", "Give the PATH of the texts to encode.")
    if partitions:
        return None
    if is_frame(data):
        import pandas as pd

        if not isinstance(data[0], pd.DataFrame) or len(data[0]) >= _ROWS_FOR_SPARK:
            return None
        names, rows = text_cells(data[0])
        layout.require(names, _FRAME)
        places = (Place(_FRAME, number, "row") for number in range(1, len(rows) + 1))
        return record_batches(zip(places, (dict(zip(names, row, strict=True)) for row in rows), strict=True), layout)
    sources = discover(data)[0]
    size = sum(source.size for source in sources)
    if size >= _BYTES_FOR_SPARK or any(source.form == "delta" for source in sources):
        return None
    return record_batches(chain.from_iterable(read_source(source, layout) for source in sources), layout)


@contextmanager
def _spark_rows(context: Context, data: Sequence[Any], layout: Layout) -> Iterator[DataFrame]:
    """Yield the texts as a frame that is spread over the executors and kept while the block lasts."""
    from medlex.inputs.frames import read_frame, read_sources, spark_frame

    sources, spark = [] if is_frame(data) else discover(data)[0], context.spark
    size = sum(source.size for source in sources) or None
    with context.progress.step("Reading the input", size) as advance, metered(context.warehouse.root, advance) as meter:
        if sources:
            rows = read_sources(spark, sources, layout, meter)
        else:
            rows = read_frame(spark_frame(spark, data[0]), layout, _FRAME)
        with kept(context.warehouse.root, rows.drop("metadata", "labels").repartition(context.partitions)) as spread:
            spread.count()
            yield spread


@dataclass(frozen=True)
class EncodeRequest:
    """What to encode, and with which model.

    With `store` or no `out`, the vectors go to the warehouse. `lines` makes each line a text of its own. With
    `keep_identifiers`, every short text that has no id is its own id, whatever it says.
    """

    data: Sequence[Any]
    encoder: TextEncoder
    out: Path | None = None
    lines: bool = False
    store: bool = False
    keep_identifiers: bool = False

    @property
    def fingerprint(self) -> str:
        """Return the model's fingerprint, or another for a blend, whose vectors are not comparable with it."""
        model, blend = self.encoder.model, self.encoder.blend
        if not blend:
            return model.fingerprint
        revision = [blend.encoder.revision] if blend.encoder.revision else []
        return fingerprint(model.fingerprint, blend.encoder.source, blend.share, *revision)


@dataclass(frozen=True)
class _Naming:
    """Gives an id to each text that has none. Another tool's vocabulary may hold names, so it is not `trusted`."""

    lines: bool
    keep_identifiers: bool
    trusted: bool

    @classmethod
    def of(cls, request: EncodeRequest) -> _Naming:
        return cls(request.lines, request.keep_identifiers, request.encoder.model.vectors.counts is not None)

    def texts(
        self, model: Model, id: str | None, content_hash: str | None, text: str | None, source: str
    ) -> list[tuple[str, str, str]]:
        """Return (id, text, source) for each text of a row. A harmless term is its own id, which a user can join on."""
        if self.lines:
            lines = filter(None, map(str.strip, (text or "").splitlines()))
            return [(line if self._may_show(model, line) else fingerprint(line), line, source) for line in lines]
        is_own_id = text and id == content_hash and self._may_show(model, text)
        return [(text if text and is_own_id else id or "", text or "", source)]

    def _may_show(self, model: Model, text: str) -> bool:
        if self.keep_identifiers:
            return self.lines or len(text) <= _LONGEST_OWN_ID
        may_have_name = not self.trusted and not text.islower()
        return len(text) <= _LONGEST_OWN_ID and not may_have_name and is_showable(text, model.rules, model.rows)


class EncodeSummary(TypedDict):
    """The summary of `encode`.

    `run` and `table` are None if nothing went to the warehouse. `empty` counts the texts that have no token, and so a
    zero vector. `corrections` has the commonest corrections, with the number of texts in which each was made.
    """

    run: str | None
    table: str | None
    texts: int
    empty: int
    rejected: int
    first_reject: str | None
    dim: int
    known_share: float
    files: list[str]
    seconds: dict[str, float]
    model_fingerprint: str
    corrected_texts: int
    corrections: dict[str, int]


@dataclass
class _Totals:
    texts: int = 0
    empty: int = 0
    dim: int = 0
    shares: float = 0.0
    corrected: int = 0
    corrections: Counter[str] = field(default_factory=Counter)
    faults: Counter[str] = field(default_factory=Counter)
    first_fault: InputError | None = None

    def check(self, rows: Iterable[dict[str, Any]]) -> None:
        """Count the rows that could not be read, and raise a fault that concerns a whole file."""
        for row in rows:
            if row["problem"]:
                raise InputError(*json.loads(row["problem"]))
            if row["fault"] and row["reason"] != NO_TEXT:
                self.faults[row["reason"]] += 1
                self.first_fault = self.first_fault or InputError(f"{row['source']} {row['reason']}.", row["remedy"])

    def add(self, encoded: pa.RecordBatch) -> pa.RecordBatch:
        if len(encoded):
            vectors = encoded["vector"].flatten().to_numpy().reshape(len(encoded), -1)
            self.texts, self.dim = self.texts + len(encoded), vectors.shape[1]
            self.empty += int((~vectors.any(axis=1)).sum())
            self.shares += float(encoded["known_share"].to_numpy().sum())
            for made in filter(None, encoded["corrections"].to_pylist()):
                self.corrected += 1
                self.corrections.update(set(made))
        return encoded

    def commonest_corrections(self) -> dict[str, int]:
        return dict(sorted(self.corrections.items(), key=lambda item: (-item[1], item[0]))[:_CORRECTIONS_LISTED])

    def require_enough(self, settings: InputSettings) -> None:
        rejected = self.faults.total()
        if self.first_fault and rejected > settings.max_rejected * (rejected + self.texts):
            cause = f"{rejected:,} of {rejected + self.texts:,} rows were rejected: {self.first_fault.cause}"
            raise InputError(cause, f"{self.first_fault.remedy} To go on without them, raise --max-rejected.")
        if self.texts == self.empty:
            raise InputError("The input is empty: no row has any word.", "Check the path, and --text-column.")


def encode(context: Context, request: EncodeRequest, settings: InputSettings) -> EncodeSummary:
    """Encode the texts, and write their vectors.

    A large input always goes to the warehouse, and its file is then a copy in no particular order.
    """
    out, layout, totals, run = request.out, TextLayout("corpus", settings), _Totals(), None
    if out:
        if out.suffix.lower() != ".parquet":
            raise InputError(f"{out} is not named as a Parquet file.", "Give --out FILE.parquet, or none for Delta.")
        require_safe_out(out.parent, [glob.escape(out.name)], request.data)
    if (records := _local_batches(request.data, layout, context.wanted_partitions)) is not None:
        with context.progress.step("Encoding"):
            encoded = _encode_here(records, request, totals)
            totals.require_enough(settings)
        if request.store or not out:
            run = _start(context, request, settings)
            context.warehouse.append(
                ENCODED, pa.Table.from_batches(encoded, _SCHEMA), run_id=run.id, model_fingerprint=request.fingerprint
            )
        _write(out, encoded, request.fingerprint)
    else:
        with _spark_rows(context, request.data, layout) as rows:
            run = _start(context, request, settings)
            _encode_on_spark(context, run, rows, request, totals)
        stored = partial(context.warehouse.batches, ENCODED, _TEXTS_AT_ONCE, run_id=run.id)
        for batch in stored():
            totals.add(batch)
        totals.require_enough(settings)
        _write(out, stored(), request.fingerprint)
    summary: EncodeSummary = {
        "run": run.id if run else None,
        "table": context.warehouse.path(ENCODED) if run else None,
        "texts": totals.texts,
        "empty": totals.empty,
        "rejected": totals.faults.total(),
        "first_reject": totals.first_fault.cause if totals.first_fault else None,
        "dim": totals.dim,
        "known_share": round(totals.shares / (totals.texts - totals.empty), 4),
        "files": [str(out)] if out else [],
        "seconds": context.progress.seconds,
        "model_fingerprint": request.fingerprint,
        "corrected_texts": totals.corrected,
        "corrections": totals.commonest_corrections(),
    }
    if run:
        run.complete({**summary, "corrections": {}})  # They stay only in the texts' own rows, which `forget` erases.
    return summary


def _start(context: Context, request: EncodeRequest, settings: InputSettings) -> Run:
    blend = request.encoder.blend
    recorded = {"input": settings.model_dump(), "blend": blend and [blend.encoder.source, blend.share]}
    return Run(context.warehouse, "encode", None, recorded, model=request.encoder.model.fingerprint)


def _encode_here(records: Iterable[pa.RecordBatch], request: EncodeRequest, totals: _Totals) -> list[pa.RecordBatch]:
    encoded: list[pa.RecordBatch] = []
    for batch in records:
        totals.check(batch.filter(batch["text"].is_null()).to_pylist())
        encoded += map(totals.add, _encode_batch(batch, request.encoder, _Naming.of(request), totals.texts))
    return encoded


def _encode_on_spark(context: Context, run: Run, rows: DataFrame, request: EncodeRequest, totals: _Totals) -> None:
    """Encode the rows on the executors. Those that could not be read come to the driver, without their text."""
    from pyspark.sql import functions as F

    encoder = replace(request.encoder, model=request.encoder.model.for_encoding())
    unread = rows.where(F.col("text").isNull()).orderBy("file", "line")
    totals.check(row.asDict() for row in unread.select("source", "reason", "remedy", "fault", "problem").collect())
    with context.progress.step("Encoding", rows.count()) as advance, context.shared(encoder) as shared:
        numbered, work = (
            rows.withColumn("task", F.spark_partition_id()),
            partial(_encode_task, shared, _Naming.of(request)),
        )
        context.warehouse.append_frame(
            ENCODED, numbered, work, advance, run_id=run.id, model_fingerprint=request.fingerprint
        )


def _encode_task(
    shared: Shared[TextEncoder], naming: _Naming, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    done = 0
    for batch in filter(len, batches):
        for encoded in _encode_batch(batch, shared.value, naming, (batch["task"][0].as_py() << 40) + done):
            done += len(encoded)
            yield encoded


def _encode_batch(
    records: pa.RecordBatch, encoder: TextEncoder, naming: _Naming, first: int
) -> Iterator[pa.RecordBatch]:
    """Encode a batch of rows. One with no text keeps its place, so that the vectors line up with the user's rows."""
    usable = pc.or_kleene(records["text"].is_valid(), pc.equal(records["reason"], NO_TEXT))
    rows = records.filter(usable).select(["id", "content_hash", "text", "source"]).to_pylist()
    named = list(chain.from_iterable(naming.texts(encoder.model, **row) for row in rows))
    for start in range(0, len(named), _TEXTS_AT_ONCE):
        ids, texts, sources = zip(*named[start : start + _TEXTS_AT_ONCE], strict=True)
        vectors, shares, made = encoder.encode(texts)
        corrections = [
            listed_corrections(*one, keep_identifiers=naming.keep_identifiers, trusted=naming.trusted)
            for one in zip(texts, made, strict=True)
        ]
        lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]).cast(FLOATS)
        columns = [first + start + np.arange(len(ids)), ids, lists, shares.astype(float).round(6), sources, corrections]
        yield pa.record_batch(columns, schema=_SCHEMA)


def _write(out: Path | None, encoded: Iterable[pa.RecordBatch], stamp: str) -> None:
    if out:
        schema = pa.schema(map(ENCODED.schema.field, _FILE_COLUMNS), {FINGERPRINT_KEY: stamp})
        with (
            together(out.parent),
            replacing(out) as draft,
            pq.ParquetWriter(draft, schema, use_dictionary=False) as file,
        ):
            for batch in filter(len, encoded):
                stamped = batch.select(_SCHEMA.names).append_column("model_fingerprint", pa.repeat(stamp, len(batch)))
                file.write_batch(stamped.select(_FILE_COLUMNS).cast(schema))

"""Labelling new text with a saved classifier: one text, or a table, which goes to Spark if it is large."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.files import require_file
from medlex.core.outputs import require_safe_out, together
from medlex.embed.classify.classifiers import Classifier, load_classifier
from medlex.embed.classify.stored_classifiers import latest_classification, stored_classifier
from medlex.embed.classify.summary import ClassifiedTable, ClassifiedText
from medlex.embed.classify.tables import CLASSIFIED
from medlex.store.ledger import Run
from medlex.store.scratch import Shared

if TYPE_CHECKING:
    from medlex.config import Config
    from medlex.runtime.tasks import Frame
    from medlex.store.versions import Snapshot

_SCHEMA = pa.schema(field for field in CLASSIFIED.schema if field.name != "run_id")
_FILE_COLUMNS = ("id", "labels", "probabilities", "source", "model_fingerprint")
_DOCUMENTS = pa.schema(dict.fromkeys(("id", "source", "text"), pa.string()))
_TEXTS_AT_ONCE = 2000
_BYTES_A_SECOND = 1.5e6  # that one core labels


def classify_text(context: Context, text: str, model: Path | None, name: str | None) -> ClassifiedText:
    """Label one text. Nothing is stored, since the text may be confidential."""
    classifier = _open(context, model, name)
    (row,) = classifier.classify([text])
    if not row["tokens"]:
        raise InputError("The text has no word that the token rules keep.", "Give a text, or the path of a table.")
    return {"model": classifier.name, **row, "model_fingerprint": classifier.fingerprint}


def classify_table(
    context: Context,
    paths: Sequence[str | Path],
    model: Path | None,
    name: str | None,
    out: Path | None,
    config: Config,
) -> ClassifiedTable:
    """Label a table of texts.

    Each document's labels come to the driver, about 100 bytes, to be counted and written in the order of the ids.
    """
    from medlex.inputs.ingest import ingest
    from medlex.pages.exports import write_csv

    if out:
        require_safe_out(out, ["labels.csv"], paths)
    classifier = _open(context, model, name)
    corpus = ingest(context, "corpus", paths, None, config.input)
    fingerprints = {"content": corpus.fingerprint, "classifier": classifier.fingerprint}
    run = Run(context.warehouse, "classify", corpus.name, {"model": str(model or classifier.name)}, **fingerprints)
    with context.progress.step("Classifying", corpus.summary["kept"]) as advance:
        documents = _documents(context, corpus.snapshot)
        with context.shared(classifier) as shared:
            context.warehouse.append_frame(CLASSIFIED, documents, partial(_label, shared), advance, run_id=run.id)
    stored = context.warehouse.read(CLASSIFIED, run_id=run.id).sort_by("id")

    def rows() -> Iterator[dict[str, Any]]:
        for batch in stored.to_batches(_TEXTS_AT_ONCE):
            yield from (row | {"probabilities": list(map(str, row["probabilities"]))} for row in batch.to_pylist())

    counts = Counter(label for row in rows() for label in row["labels"] or [None])
    no_label = counts.pop(None, 0)
    summary: ClassifiedTable = {
        "run": run.id,
        "model": classifier.name,
        "input": corpus.summary,
        "documents": stored.num_rows,
        "no_label": no_label,
        "labels": dict(counts.most_common()),
        "model_fingerprint": classifier.fingerprint,
    }
    if out:
        with together(out):
            summary["files"] = [str(write_csv(out / "labels.csv", _FILE_COLUMNS, rows()))]
    run.complete(summary)
    return summary


def _documents(context: Context, corpus: Snapshot) -> Frame:
    """Return the documents as a table if they are few, and otherwise spread over Spark's executors."""
    batches = corpus.batches(context.warehouse, _DOCUMENTS.names, _TEXTS_AT_ONCE)
    if (few := context.if_small(batches, _DOCUMENTS, _BYTES_A_SECOND)) is not None:
        return few
    return corpus.frame(context.warehouse, context.spark).select(*_DOCUMENTS.names).repartition(context.partitions)


def _open(context: Context, model: Path | None, name: str | None) -> Classifier:
    if model and name:
        raise InputError("--name chooses among the warehouse's classifiers.", "Leave it out with --model.")
    if not model:
        return stored_classifier(context.warehouse, latest_classification(context.warehouse, name))[0]
    model = model / "classifier.npz" if model.is_dir() else model
    require_file(model)
    with model.open("rb") as stream:
        return load_classifier(stream, str(model))


def _label(shared: Shared[Classifier], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for start in range(0, len(batch), _TEXTS_AT_ONCE):
            part = batch[start : start + _TEXTS_AT_ONCE]
            rows = shared.value.classify(part["text"].to_pylist())
            labels = [row["labels"] for row in rows]
            probabilities = [[row["probabilities"][label] for label in row["labels"]] for row in rows]
            stamps = pa.repeat(shared.value.fingerprint, len(part))
            yield pa.record_batch([part["id"], part["source"], labels, probabilities, stamps], schema=_SCHEMA)

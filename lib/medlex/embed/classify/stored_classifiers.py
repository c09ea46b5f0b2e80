"""This stores classifiers in the warehouse and reads them back, with no JVM."""

import io

from medlex.core.errors import InputError
from medlex.counting.stored_vectors import damaged, require_one_name
from medlex.embed.classify.classifiers import Classifier, load_classifier, save_classifier
from medlex.embed.classify.summary import CrossValidationSummary
from medlex.embed.classify.tables import CLASSIFIERS
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse

JOB = "classification"
_PART = 2**23


def store_classifier(warehouse: Warehouse, stage_id: int, classifier: Classifier) -> str:
    """Store the classifier, and return its fingerprint."""
    stream = io.BytesIO()
    fingerprint = save_classifier(classifier, stream)
    stream.seek(0)
    parts = enumerate(iter(lambda: stream.read(_PART), b""))
    warehouse.append(CLASSIFIERS, [{"part": at, "bytes": part} for at, part in parts], stage_id=stage_id)
    return fingerprint


def stored_classifier(warehouse: Warehouse, summary: CrossValidationSummary) -> tuple[Classifier, bytes]:
    """Return a cross-validation's classifier and the bytes of its file, or refuse them if they are damaged."""
    content = b"".join(row["bytes"] or b"" for row in warehouse.rows(CLASSIFIERS, stage_id=summary["stage_id"]))
    try:
        return load_classifier(io.BytesIO(content), "The stored classifier"), content
    except InputError as error:
        if error.__cause__ is None:  # The classifier is whole, and from a later release.
            raise
        raise damaged(warehouse, CLASSIFIERS, f"the classifier {summary['saved']!r}") from error


def classification_of(run: CompleteRun) -> CrossValidationSummary | None:
    """Return the summary of the cross-validation in a run of any job, or None if it had none."""
    return run.summary if run.job == JOB else run.summary.get("classification")


def latest_classification(warehouse: Warehouse, name: str | None) -> CrossValidationSummary:
    """Return the newest cross-validation of that corpus. The name may be left out if only one has a classifier."""
    runs = list(filter(classification_of, complete_runs(warehouse, None, name)))
    require_one_name(warehouse, runs, "classifier")
    for run in reversed(runs):
        if found := classification_of(run):
            return found
    raise InputError(
        f"The warehouse {warehouse.location} has no classifier{f' for {name!r}' if name else ''}.",
        "Run `medlex evaluate classification`, give --model, or check --warehouse.",
    )

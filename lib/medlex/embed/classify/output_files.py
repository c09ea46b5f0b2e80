"""This writes what a cross-validation puts in `--out`, from stored rows alone."""

from pathlib import Path

from medlex.core.files import replacing
from medlex.embed.classify.error_review import back_up_unstored_reviews, reviewed_errors
from medlex.embed.classify.errors import analyse_errors
from medlex.embed.classify.report import ClassificationResults, confusions, write_error_sheet
from medlex.embed.classify.stored_classifiers import stored_classifier
from medlex.embed.classify.summary import CrossValidationSummary
from medlex.embed.classify.tables import (
    CLASSIFICATION_DOCUMENTS,
    CLASSIFICATION_FOLDS,
    CLASSIFICATION_LABELS,
    CLASSIFICATION_PREDICTIONS,
    CLASSIFICATION_SIZES,
)
from medlex.store.warehouse import Warehouse


def read_classification(warehouse: Warehouse, summary: CrossValidationSummary) -> ClassificationResults:
    """Read a cross-validation's stored rows. Its errors carry every verdict that was given since the run."""
    stage_id = summary["stage_id"]
    errors = reviewed_errors(warehouse, stage_id)
    documents = warehouse.load(CLASSIFICATION_DOCUMENTS, stage_id=stage_id)
    truth = {document.id: document.labels for document in documents}
    given = warehouse.read(CLASSIFICATION_PREDICTIONS, ["id", "predicted"], stage_id=stage_id, model=summary["saved"])
    labellings = zip(map(truth.__getitem__, given["id"].to_pylist()), given["predicted"].to_pylist(), strict=True)
    return ClassificationResults(
        {**summary, **analyse_errors(errors, summary)},
        documents,
        warehouse.load(CLASSIFICATION_FOLDS, stage_id=stage_id),
        warehouse.load(CLASSIFICATION_LABELS, stage_id=stage_id),
        warehouse.load(CLASSIFICATION_SIZES, stage_id=stage_id),
        errors,
        confusions(labellings),
    )


def write_classification_files(warehouse: Warehouse, results: ClassificationResults, out: Path) -> list[Path]:
    model, sheet = out / "classifier.npz", out / "errors.xlsx"
    models = [one["model"] for one in results.summary["models"]]
    kept = back_up_unstored_reviews(warehouse, sheet)
    with replacing(model) as draft:
        draft.write_bytes(stored_classifier(warehouse, results.summary)[1])
    return [model, write_error_sheet(sheet, results.samples, models), *kept]

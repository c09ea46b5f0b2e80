"""This reads and stores people's verdicts on sampled errors, and tests whether two models err in the same ways."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.files import keep_copy
from medlex.core.outputs import needs_no_copy
from medlex.core.own_files import OwnFiles
from medlex.embed.classify.stored_classifiers import classification_of
from medlex.embed.classify.summary import (
    CrossValidationDetails,
    ErrorAnalysis,
    ErrorCounts,
    ErrorReviewSummary,
    classifier_comparisons,
    error_kinds_tests,
)
from medlex.embed.classify.tables import (
    ERROR_REVIEWS,
    ERROR_SAMPLES,
    ERROR_TESTS,
    ErrorKindsTest,
    ErrorReview,
    SampledError,
)
from medlex.inputs.columns import column_name
from medlex.inputs.sheets.reading import AnswerForm
from medlex.inputs.sheets.seals import other_typed_cells, read_seal, saved_by
from medlex.stats.contingency import homogeneity
from medlex.store.ledger import Run, complete_runs
from medlex.store.warehouse import Warehouse

SORTED_KINDS = ("no label", "close", "distant")
KINDS = (*SORTED_KINDS, "questionable truth")
_FORM = AnswerForm(("sample_id",), ("verdict", "kind"))
# A kind may be spelt as medlex does, as the paper's headings do, or as people shorten those.
_SPELLINGS = {column_name(kind): kind for kind in KINDS} | {
    **dict.fromkeys(("no_labels", "nolabel", "unlabelled", "unlabeled"), KINDS[0]),
    "close_prediction": KINDS[1],
    "distant_prediction": KINDS[2],
    **dict.fromkeys(("questionable", "questionable_ground_truth"), KINDS[3]),
}
_JOB = "error review"


@dataclass(frozen=True)
class ReviewedError(SampledError):
    """This is a sampled error with the last verdict and note that a person gave it."""

    verdict: str | None = None
    note: str | None = None

    @property
    def final_kind(self) -> str:
        """Return the error's kind. A person's verdict wins over the kind that the rule gave it."""
        return self.verdict or self.kind


def analyse_errors(errors: Sequence[ReviewedError], details: CrossValidationDetails) -> ErrorAnalysis:
    """Count each model's errors by kind and test each compared pair by chi-square, as in Chen et al.'s Table 4."""
    found = Counter((error.model, error.final_kind) for error in errors)
    reviewed = Counter(error.model for error in errors if error.verdict)
    counts = {model["model"]: [found[model["model"], kind] for kind in KINDS] for model in details["models"]}
    tests = [
        ErrorKindsTest(pair.model, pair.other, **asdict(homogeneity([counts[pair.model], counts[pair.other]])))
        for pair in classifier_comparisons(details)
        if pair.metric == "exact_match"
    ]
    rows = [
        ErrorCounts(
            model=model, no_label=none, close=close, distant=distant, questionable_truth=doubt, reviewed=reviewed[model]
        )
        for model, (none, close, distant, doubt) in counts.items()
    ]
    return {"errors": rows, "error_tests": [asdict(test) for test in tests]}


@dataclass(frozen=True)
class ReviewedRow:
    """This is one row of the sheet of errors. `where` names its file and line, for messages."""

    sample_id: str
    where: str
    verdict: str | None
    kind: str | None
    note: str | None

    def review(self, issued_kind: str | None) -> ErrorReview:
        """Return the row's verdict and note. Typing over the issued `kind` counts as a verdict too."""
        verdict = self.verdict or (self.kind if self.kind != issued_kind else None)
        return ErrorReview(self.sample_id, verdict, self.note)


def read_reviews(path: Path, encoding: str | None = None) -> dict[str, ReviewedRow]:
    """Read the rows of a sheet of errors, by their `sample_id`."""
    answers: dict[str, ReviewedRow] = {}
    for where, row in _FORM.rows(path, _FORM.read(path, encoding)):
        identity = row["sample_id"].lower()
        verdict, kind = _kind(row.get("verdict"), where), _kind(row.get("kind"), where)
        answer = ReviewedRow(identity, where, verdict, kind, row.get("note") or None)
        if identity:
            answers[identity] = _merged(answers.get(identity, answer), answer)
        elif answer.verdict or answer.note:
            raise InputError(f"{where} has an answer but no sample_id.", "Restore that cell, or clear the row.")
    if not answers:
        raise InputError(
            f"{path} has no rows under the columns sample_id and verdict.", "Use the errors.xlsx that medlex wrote."
        )
    return answers


def _kind(typed: str | None, where: str) -> str | None:
    if typed and column_name(typed) not in _SPELLINGS:
        raise InputError(f"{where}: '{typed[:30]}' is not a kind of error.", f"Use one of: {', '.join(KINDS)}.")
    return _SPELLINGS[column_name(typed)] if typed else None


def _merged(earlier: ReviewedRow, later: ReviewedRow) -> ReviewedRow:
    """Join two rows for one error. A row may have been copied, for example to a sheet for each reviewer."""
    for key in ("verdict", "kind"):
        if len({getattr(earlier, key), getattr(later, key)} - {None}) > 1:
            raise InputError(f"{later.where} gives another {key} than {earlier.where}.", "Keep one of the two rows.")
    note = "; ".join(dict.fromkeys(filter(None, (earlier.note, later.note)))) or None
    return ReviewedRow(
        earlier.sample_id, earlier.where, earlier.verdict or later.verdict, earlier.kind or later.kind, note
    )


def has_only_reviews(path: Path) -> bool:
    """Say whether it is certain that nothing was typed into the workbook outside its columns for answers."""
    sheets = _FORM.read(path)
    return saved_by(path).by_medlex or (read_seal(sheets) is not None and not other_typed_cells(path, sheets))


def review_errors(context: Context, file: Path, encoding: str) -> ErrorReviewSummary:
    """Store a returned sample's verdicts, and test again the newest cross-validation that it belongs to."""
    warehouse, rows = context.warehouse, read_reviews(file, encoding)
    kinds = _issued_kinds(warehouse, list(rows))
    in_stage = Counter(warehouse.read(ERROR_SAMPLES, ["stage_id"], sample_id=list(rows))["stage_id"].to_pylist())
    summaries = {run.run_id: found for run in reversed(complete_runs(warehouse)) if (found := classification_of(run))}
    source = max(summaries, key=lambda run_id: in_stage[summaries[run_id]["stage_id"]], default=None)
    unknown = [row for row in rows.values() if row.sample_id not in kinds]
    if unknown or not source:
        raise InputError(
            f"{unknown[0].where if unknown else file} is no error that the warehouse {warehouse.location} sampled.",
            "Give the --warehouse of the run that wrote the file, or restore the row's sample_id.",
        )
    given = (row.review(kinds[row.sample_id]) for row in rows.values())
    reviews = [review for review in given if review.verdict or review.note]
    run = Run(warehouse, _JOB, None, {"file": str(file)})
    warehouse.append(ERROR_REVIEWS, reviews, run_id=run.id)
    summary: ErrorReviewSummary = {
        "run": run.id,
        "rows": len(rows),
        "verdicts": sum(bool(review.verdict) for review in reviews),
        "sampled_by": source,
        **store_error_tests(run, summaries[source]["stage_id"], summaries[source]),
    }
    run.complete(summary)
    return summary


def back_up_unstored_reviews(warehouse: Warehouse, file: Path) -> list[Path]:
    """Copy a workbook that is about to be overwritten, if anything typed into it is not in the warehouse."""
    if not file.exists() or OwnFiles(file.parent).origin(file.name) != "edited":
        return []
    needs_no_copy(file)
    with suppress(InputError):  # A workbook that cannot be read may hold unstored verdicts too.
        rows = read_reviews(file)
        kinds = _issued_kinds(warehouse, list(rows))
        typed = [row.review(kinds.get(row.sample_id, row.kind)) for row in rows.values()]
        if _filled_cells(typed) <= _filled_cells(_stored_reviews(warehouse, list(rows))) and has_only_reviews(file):
            return []
    return [keep_copy(file)]


def store_error_tests(run: Run, stage_id: int, details: CrossValidationDetails) -> ErrorAnalysis:
    analysis = analyse_errors(reviewed_errors(run.warehouse, stage_id, run.id), details)
    run.warehouse.append(ERROR_TESTS, error_kinds_tests(analysis), run_id=run.id, stage_id=stage_id)
    return analysis


def reviewed_errors(warehouse: Warehouse, stage_id: int, running: str | None = None) -> list[ReviewedError]:
    """Return each sampled error with its last verdict and note, also from the run `running`. A blank erases neither."""
    errors = {one.sample_id: ReviewedError(**asdict(one)) for one in warehouse.load(ERROR_SAMPLES, stage_id=stage_id)}
    for review in _stored_reviews(warehouse, list(errors), running):
        error = errors[review.sample_id]
        errors[review.sample_id] = replace(
            error, verdict=review.verdict or error.verdict, note=review.note or error.note
        )
    return list(errors.values())


def _issued_kinds(warehouse: Warehouse, sample_ids: list[str]) -> dict[str, str]:
    return {error.sample_id: error.kind for error in warehouse.load(ERROR_SAMPLES, sample_id=sample_ids)}


def _filled_cells(reviews: list[ErrorReview]) -> set[tuple[str, str, str]]:
    return {
        (review.sample_id, column, text)
        for review in reviews
        for column, text in (("verdict", review.verdict), ("note", review.note))
        if text
    }


def _stored_reviews(warehouse: Warehouse, sample_ids: list[str], running: str | None = None) -> list[ErrorReview]:
    """Return the stored reviews of these errors, oldest first."""
    runs = [run.run_id for run in complete_runs(warehouse, _JOB)] + ([running] if running else [])
    return [review for run in runs for review in warehouse.load(ERROR_REVIEWS, run_id=run, sample_id=sample_ids)]

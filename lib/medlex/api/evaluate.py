"""Testing vector files, ours or anyone's."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Data, Files, Options, listed
from medlex.core.packages import require_package

if TYPE_CHECKING:
    from medlex.embed.classify.summary import ErrorReviewSummary
    from medlex.embed.summary import AnalogiesSummary, ClassificationSummary, MapSummary, SimilaritySummary


def evaluate_analogies(
    vectors: Sequence[Path], questions: Path, options: Options, out: Path | None = None
) -> AnalogiesSummary:
    """Models of one size are compared. With `out`, a report is written there."""
    from medlex.embed.evaluate import job as evaluate

    config = options.load()
    return evaluate.evaluate_analogies(options.context(config), vectors, questions, out, config)


def evaluate_similarity(
    vectors: Sequence[Path], pairs: Path, options: Options, out: Path | None = None
) -> SimilaritySummary:
    from medlex.embed.evaluate import job as evaluate

    config = options.load()
    return evaluate.evaluate_similarity(options.context(config), vectors, pairs, out, config)


def evaluate_map(vectors: Path, out: Path, options: Options) -> MapSummary:
    from medlex.embed.evaluate import job as evaluate

    config = options.load()
    return evaluate.evaluate_map(options.context(config), vectors, out, config)


def evaluate_classification(
    paths: Data | None,
    vectors: Files,
    options: Options,
    *,
    out: str | Path | None = None,
    name: str | None = None,
    within_fold: bool = False,
    train_on: Data | None = None,
) -> ClassificationSummary:
    require_package("torch", "Classification")
    from medlex.embed.classify import job as pipeline

    config, files, folder = options.load(), list(map(Path, listed(vectors))), Path(out) if out else None
    request = pipeline.ClassificationRequest(listed(paths), files, folder, name, within_fold, listed(train_on))
    return pipeline.evaluate_classification(options.context(config), request, config)


def evaluate_errors(file: str | Path, options: Options) -> ErrorReviewSummary:
    from medlex.embed.classify.error_review import review_errors

    config = options.load()
    return review_errors(options.context(config), Path(file), config.input.encoding)

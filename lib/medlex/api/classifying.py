"""Testing vectors by classification, and labelling new text."""

from collections.abc import Sequence
from pathlib import Path

from medlex.api.options import Options, Paths, Summary, several


def evaluate_classification(
    paths: Paths,
    vectors: Sequence[str | Path],
    options: Options,
    *,
    out: str | Path | None = None,
    name: str | None = None,
    within_fold: bool = False,
    train_on: Paths = (),
) -> Summary:
    from medlex.pipelines import evaluate_classification as pipeline

    config, files, folder = options.load(), list(map(Path, several(vectors))), Path(out) if out else None
    request = pipeline.ClassificationRequest(several(paths), files, folder, name, within_fold, several(train_on))
    return pipeline.evaluate_classification(options.context(config), request, config)


def evaluate_errors(file: str | Path, options: Options) -> Summary:
    from medlex.pipelines.error_review import review_errors

    config = options.load()
    return review_errors(options.context(config), Path(file), config.input.encoding)


def classify(text: str, options: Options, *, model: str | Path | None = None, name: str | None = None) -> Summary:
    """With a classifier's file, or else with the warehouse's newest."""
    from medlex.pipelines.classify import classify_text

    return classify_text(options.context(), text, Path(model) if model else None, name)


def classify_table(
    paths: Paths,
    options: Options,
    *,
    model: str | Path | None = None,
    name: str | None = None,
    out: str | Path | None = None,
) -> Summary:
    from medlex.pipelines import classify as pipeline

    config, file, folder = options.load(), Path(model) if model else None, Path(out) if out else None
    return pipeline.classify_table(options.context(config), several(paths), file, name, folder, config)

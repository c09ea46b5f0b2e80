"""Labelling new text with a saved classifier."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Data, Options, listed

if TYPE_CHECKING:
    from medlex.embed.classify.summary import ClassifiedTable, ClassifiedText


def classify(
    text: str, options: Options, *, model: str | Path | None = None, name: str | None = None
) -> ClassifiedText:
    """With a classifier's file, or else with the newest of a corpus in the warehouse."""
    from medlex.embed.classify.labelling import classify_text

    return classify_text(options.context(), text, Path(model) if model else None, name)


def classify_table(
    paths: Data | None,
    options: Options,
    *,
    model: str | Path | None = None,
    name: str | None = None,
    out: str | Path | None = None,
) -> ClassifiedTable:
    from medlex.embed.classify import labelling as pipeline

    config, file, folder = options.load(), Path(model) if model else None, Path(out) if out else None
    return pipeline.classify_table(options.context(config), listed(paths), file, name, folder, config)

"""Storing editors' answers, and listing them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Options

if TYPE_CHECKING:
    import pandas as pd

    from medlex.audit.review.summary import ReviewSummary, VerdictList


def review(
    verdicts: str | Path | pd.DataFrame,
    options: Options,
    *,
    name: str | None = None,
    reviewer: str | None = None,
    overwrite: bool = False,
) -> ReviewSummary:
    from medlex.audit.review import job as pipeline

    source = Path(verdicts) if isinstance(verdicts, str) else verdicts
    return pipeline.review(options.context().warehouse, source, name, reviewer, overwrite)


def list_verdicts(
    options: Options, *, name: str | None = None, ids: Sequence[str] = (), current: bool = False
) -> VerdictList:
    from medlex.audit.review import verdict_list as pipeline

    return pipeline.list_verdicts(options.context().warehouse, name, ids, current)

"""Writing accepted edits into a copy of the bank's file."""

from pathlib import Path

from medlex.api.options import File, Options
from medlex.audit.review.summary import ApplySummary


def apply(
    edits: File,
    bank: File,
    out: File,
    options: Options,
    *,
    name: str | None = None,
    take_all: bool = False,
    reviewer: str | None = None,
    overwrite: bool = False,
) -> ApplySummary:
    from medlex.audit.fix import apply as pipeline

    reading = options.load().input
    request = pipeline.ApplyRequest(Path(edits), Path(bank), Path(out), name, take_all, reviewer, overwrite, reading)
    return pipeline.apply(options.context().warehouse, request)

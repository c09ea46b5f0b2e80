"""Proposing edits."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import File, Options, listed

if TYPE_CHECKING:
    from medlex.audit.fix.job import FixSummary


def fix(
    name: str,
    out: File,
    options: Options,
    *,
    findings: str | Sequence[str] | None = None,
    rules: str | Sequence[str] | None = None,
    limit: int | None = None,
) -> FixSummary:
    from medlex.audit.fix import job as pipeline

    return pipeline.fix(options.context(), name, Path(out), listed(findings), listed(rules), limit)

"""Building term lists."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Options
from medlex.api.texts import as_terms, require_count

if TYPE_CHECKING:
    from medlex.embed.terms.job import ExpandSummary


def expand(
    terms: str | Sequence[str],
    options: Options,
    *,
    name: str | None = None,
    dim: int | None = None,
    top: int = 20,
    out: Path | None = None,
) -> ExpandSummary:
    from medlex.embed.terms import job as pipeline

    return pipeline.expand(options.context(), as_terms(terms, "terms"), name, dim, require_count(top, "top"), out)

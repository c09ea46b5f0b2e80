"""Auditing a bank."""

from __future__ import annotations

from pathlib import Path

from medlex.api.options import Data, Options, listed
from medlex.audit.summary import AuditSummary


def audit(
    paths: Data | None, out: str | Path, options: Options, *, name: str | None = None, refit: bool = False
) -> AuditSummary:
    options.start_spark_if_new(paths)
    from medlex.audit import job as pipeline

    config = options.load()
    return pipeline.audit(options.context(config), listed(paths), Path(out), name, config, refit)

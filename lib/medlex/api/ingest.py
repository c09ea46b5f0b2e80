"""Loading a corpus or a bank."""

from __future__ import annotations

from functools import cache
from typing import Literal

from medlex.api.options import Data, Options, listed
from medlex.core.errors import InputError
from medlex.inputs.summary import IngestSummary


def ingest(
    kind: Literal["corpus", "items"], paths: Data | None, name: str | None, options: Options, dry_run: bool = False
) -> IngestSummary:
    """With `dry_run` nothing is written, and the summary has the `columns`, the `first_items` and any `refusal`."""
    if dry_run:
        from medlex.inputs import dry_run as preview

        reading, audit = options.bank_settings()
        return preview.dry_run(
            cache(options.context), options.progress, kind, listed(paths), name, reading, audit.columns
        )
    options.start_spark_if_new(paths)
    from medlex.inputs import ingest as pipeline

    config = options.load()
    if name is None:
        raise InputError("What is ingested needs a name.", "Give --name, or --dry-run to only look at it.")
    return pipeline.ingest(options.context(config), kind, listed(paths), name, config.input).summary

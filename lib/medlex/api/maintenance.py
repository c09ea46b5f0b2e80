"""Looking after a warehouse."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from medlex.admin.summary import CompactSummary, CopySummary, ForgetSummary, RenameSummary
from medlex.api.options import DEFAULT_WAREHOUSE, Options


def compact(options: Options) -> CompactSummary:
    from medlex.admin import maintenance as pipeline

    return pipeline.compact(options.context())


def backup(target: str | Path, options: Options) -> CopySummary:
    from medlex.admin import maintenance as pipeline
    from medlex.store.locations import Location

    return pipeline.backup(options.context(), Location.of(target))


def restore(source: str | Path, options: Options) -> CopySummary:
    from medlex.admin import maintenance as pipeline
    from medlex.store.locations import Location

    target = Location.of(options.warehouse or DEFAULT_WAREHOUSE)
    return pipeline.restore(replace(options, warehouse=source).context(), target)


def forget(
    ids: Sequence[str | int],
    options: Options,
    *,
    name: str | None,
    unnamed: bool,
    retired: bool,
    everything: bool,
    confirm: bool,
) -> ForgetSummary:
    from medlex.admin.forget import job as pipeline
    from medlex.admin.forget.records import ForgetRequest

    wanted = tuple(sorted({str(identity).strip() for identity in ids}))
    return pipeline.forget(options.context(), ForgetRequest(name, unnamed, wanted, retired, everything), confirm)


def rename(old: str, new: str, options: Options, *, merge: bool) -> RenameSummary:
    from medlex.admin import rename as pipeline

    return pipeline.rename(options.context(), old, new, merge)

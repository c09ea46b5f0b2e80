"""Past runs."""

from pathlib import Path

from medlex.admin.summary import RewrittenReport, RunComparison, RunList, ShownRun
from medlex.api.options import Options


def list_runs(options: Options, *, name: str | None = None, job: str | None = None, limit: int | None = 30) -> RunList:
    from medlex.admin import runs

    return runs.list_runs(options.context().warehouse, name, job, limit)


def show_run(run: str, options: Options, *, name: str | None = None) -> ShownRun:
    from medlex.admin import runs

    return runs.show_run(options.context().warehouse, run, name)


def compare_runs(first: str, second: str, options: Options, *, name: str | None = None) -> RunComparison:
    from medlex.admin import runs

    return runs.compare_runs(options.context().warehouse, first, second, name)


def rewrite_report(
    run: str, out: str | Path, options: Options, *, name: str | None = None, redact: bool = False
) -> RewrittenReport:
    from medlex.admin import runs

    return runs.rewrite_report(options.context(), run, name, Path(out), redact)

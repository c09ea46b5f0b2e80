"""Auditing a bank and answering its findings."""

from pathlib import Path

from medlex.api.options import Options, Paths, Summary, several


def audit(paths: Paths, out: str | Path, options: Options, *, name: str | None = None, refit: bool = False) -> Summary:
    from medlex.pipelines import audit as pipeline

    config = options.load()
    return pipeline.audit(options.context(config), several(paths), Path(out), name, config, refit)


def review(file: Path, options: Options, *, name: str | None = None) -> Summary:
    from medlex.pipelines import review as pipeline

    return pipeline.review(options.context().warehouse, file, name)


def check(
    draft: str, options: Options, *, name: str | None = None, gender: str | None = None, age: str | None = None
) -> Summary:
    from medlex.core.config import layered
    from medlex.pipelines import check as pipeline
    from medlex.sources.records import InputSettings

    # The whole config brings in the trainers, which a writer who is waiting should not pay for.
    reading = options.load().input if options.config else layered(InputSettings, options.settings.get("input", {}))
    stated = {key: value for key, value in (("gender", gender), ("age", age)) if value}
    return pipeline.check(options.context().warehouse, draft, name, stated, reading)

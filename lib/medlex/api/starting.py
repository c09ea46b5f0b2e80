"""First steps on a machine."""

from dataclasses import asdict
from pathlib import Path

from medlex.api.options import DEFAULT_WAREHOUSE, Options, Summary


def demo(out: Path, options: Options) -> Summary:
    from medlex.pipelines import demo as pipeline

    config = options.load().model_copy(update={"synthetic": True})
    return pipeline.demo(options.context(config, default=out / "warehouse"), out, config)


def doctor(options: Options, *, fix: bool = False) -> Summary:
    from medlex.pipelines.doctor import examine
    from medlex.storage.jars import cached_jars

    if options.config:
        options.load()
    checks = examine(options.warehouse or DEFAULT_WAREHOUSE, fix)
    healthy = all(one.status != "problem" for one in checks)
    return {"ok": healthy, "checks": [asdict(one) for one in checks], "jars": [str(jar) for jar in cached_jars()]}

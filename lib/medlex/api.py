"""The verbs. Each returns the summary that its command prints with `--json`.

`settings` is a mapping in the shape of the config file, and wins over it. Heavy imports happen inside each verb.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from medlex.core.errors import InputError
from medlex.core.progress import Progress

if TYPE_CHECKING:
    from medlex.pipelines.config import Config
    from medlex.pipelines.context import Context

DEFAULT_WAREHOUSE = "medlex-warehouse"
Summary = dict[str, Any]
Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Options:
    """What every verb takes."""

    warehouse: str | Path | None = None
    config: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    def load(self) -> Config:
        from medlex.pipelines.config import load_config

        return load_config(self.config, self.settings)

    def context(self, config: Config | None = None, default: str | Path = DEFAULT_WAREHOUSE) -> Context:
        from medlex.pipelines.context import Context
        from medlex.storage.warehouse import Warehouse

        if config is None and self.config:
            self.load()  # a faulty file is an error for every verb, also for those that have no settings
        return Context(Warehouse(self.warehouse or default), self.progress, config.partitions if config else None)


def _several(paths: Paths) -> Sequence[str | Path]:
    return [paths] if isinstance(paths, str | Path) else paths


def ingest(kind: Literal["corpus", "items"], paths: Paths, name: str, options: Options) -> Summary:
    from medlex.pipelines import ingest as pipeline

    config = options.load()
    return pipeline.ingest(options.context(config), kind, _several(paths), name, config.input).summary


def embed(
    paths: Paths,
    out: str | Path,
    options: Options,
    *,
    name: str | None = None,
    questions: Path | None = None,
    pairs: Path | None = None,
    warm_start: bool = False,
) -> Summary:
    from medlex.pipelines import embed as pipeline

    config = options.load()
    request = pipeline.EmbedRequest(_several(paths), Path(out), name, questions, pairs, warm_start)
    return pipeline.embed(options.context(config), request, config)


def audit(paths: Paths, out: str | Path, options: Options, *, name: str | None = None) -> Summary:
    from medlex.pipelines import audit as pipeline

    config = options.load()
    return pipeline.audit(options.context(config), _several(paths), Path(out), name, config)


def demo(out: Path, options: Options) -> Summary:
    from medlex.pipelines import demo as pipeline

    config = options.load().model_copy(update={"synthetic": True})
    return pipeline.demo(options.context(config, default=out / "warehouse"), out, config)


def evaluate_analogies(vectors: Sequence[Path], questions: Path, options: Options) -> Summary:
    from medlex.pipelines import evaluate

    return evaluate.evaluate_analogies(options.context(), vectors, questions)


def evaluate_similarity(vectors: Sequence[Path], pairs: Path, options: Options) -> Summary:
    from medlex.pipelines import evaluate

    return evaluate.evaluate_similarity(options.context(), vectors, pairs)


def neighbours(
    word: str,
    options: Options,
    *,
    vectors: Path | None = None,
    name: str | None = None,
    dim: int | None = None,
    top: int = 10,
) -> Summary:
    """From a vector file, or else from the warehouse's newest vectors."""
    from medlex.embeddings.neighbours import nearest
    from medlex.pipelines.stored_vectors import latest_stage, read_stored
    from medlex.vectors.formats import read_vectors

    if vectors and (name or dim):
        raise InputError("--name and --dim choose among the warehouse's vectors.", "Leave them out with --vectors.")
    warehouse = options.context().warehouse
    table = read_vectors(vectors) if vectors else read_stored(warehouse, latest_stage(warehouse, name, dim))
    found = [{"word": other, "cosine": round(cosine, 6)} for other, cosine in nearest(table, word, top)]
    return {"word": word, "dim": table.dim, "neighbours": found}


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


def doctor(options: Options, *, fix: bool = False) -> Summary:
    from medlex.pipelines.doctor import examine
    from medlex.storage.jars import cached_jars

    if options.config:
        options.load()
    checks = examine(options.warehouse or DEFAULT_WAREHOUSE, fix)
    healthy = all(one.status != "problem" for one in checks)
    return {"ok": healthy, "checks": [asdict(one) for one in checks], "jars": [str(jar) for jar in cached_jars()]}

"""Training vectors, and comparing them with baselines."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Data, Files, Options, listed

if TYPE_CHECKING:
    from pyspark.ml import Pipeline, PipelineModel

    from medlex.embed.summary import EmbedSummary


def embed(
    paths: Data | None,
    out: str | Path,
    options: Options,
    *,
    name: str | None = None,
    questions: Path | None = None,
    pairs: Path | None = None,
    warm_start: bool = False,
    baselines: Files = (),
    classify: bool | None = None,
    labelled: Data | None = None,
    within_fold: bool = False,
    map: bool | None = None,
    pipeline: Pipeline | PipelineModel | None = None,
) -> EmbedSummary:
    """`classify` and `map` are on by default only if there are `baselines` to compare with."""
    options.start_spark_if_new(paths)
    from medlex.counting.spark_nlp import UserPipeline
    from medlex.embed import job
    from medlex.embed.evaluate.step import WantedEvaluations

    config = options.load()
    context = options.context(config)
    own = None if pipeline is None else UserPipeline.of(context.spark, pipeline)
    files = [Path(file) for file in listed(baselines)]
    wanted = WantedEvaluations(files, classify, listed(labelled), within_fold, map)
    request = job.EmbedRequest(listed(paths), Path(out), name, questions, pairs, warm_start, wanted, own)
    return job.embed(context, request, config)

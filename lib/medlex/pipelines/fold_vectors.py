"""Vectors that have not seen the documents they are tested on: trained on a corpus's counts less those documents'."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from medlex.core.errors import InputError
from medlex.embeddings.settings import EmbedSettings
from medlex.pipelines.context import Context
from medlex.pipelines.corpus_counts import count_corpus
from medlex.pipelines.counting import read_vocabulary, tokenised, write_counts
from medlex.pipelines.ingest import Dataset
from medlex.pipelines.stored_vectors import read_stored
from medlex.pipelines.training import Trainer
from medlex.storage.ledger import Run, Stage
from medlex.vectors.table import WordVectors


@dataclass(frozen=True)
class WithinFold:
    """The `corpus` that the vectors named in `dims` were trained on, at those sizes."""

    corpus: Dataset
    dims: Mapping[str, int]


def require_subtractable(settings: EmbedSettings) -> None:
    if settings.phrases.passes:
        raise InputError(
            "Phrases are found in the whole corpus, so vectors with phrases cannot be kept from the test documents.",
            "Leave out --within-fold, or phrases.",
        )


def whole_vectors(context: Context, run: Run, within: WithinFold, settings: EmbedSettings) -> dict[str, WordVectors]:
    return dict(_trained(context, run, count_corpus(context, run, within.corpus, settings), within, settings))


def fold_vectors(
    context: Context, run: Run, within: WithinFold, tested: Sequence[list[str]], settings: EmbedSettings
) -> Iterator[tuple[str, WordVectors]]:
    """Each name's vectors, fold after fold. `tested` has each fold's text hashes. Every training is a cached stage."""
    whole = count_corpus(context, run, within.corpus, settings)
    for hashes in tested:
        subtract = partial(_subtract, context, within.corpus, whole, hashes, settings)
        yield from _trained(context, run, run.stage("fold counts", (whole.key, hashes), subtract), within, settings)


def _subtract(
    context: Context, corpus: Dataset, whole: Stage, hashes: list[str], settings: EmbedSettings, stage_id: int
) -> dict[str, Any]:
    from pyspark.sql import functions as F

    texts = (
        corpus.snapshot.frame(context.warehouse, context.spark)
        .join(context.spark.createDataFrame(hashes, "string").toDF("text_hash"), "text_hash", "left_semi")
        .repartition(context.partitions, "text_hash")
        .groupBy("text_hash")
        .agg(F.first("text").alias("text"), (-F.count("*")).alias("copies"))
    )
    with tokenised(context, texts, settings.tokens.rules(), ["copies"]) as tokens:
        write_counts(context, tokens, settings.window, stage_id)
    return {"segments": [*whole.details["segments"], stage_id], "unit": whole.details["unit"]}


def _trained(
    context: Context, run: Run, counts: Stage, within: WithinFold, settings: EmbedSettings
) -> Iterator[tuple[str, WordVectors]]:
    vocabulary = read_vocabulary(context.warehouse, counts.details["segments"], settings.min_count)
    with Trainer(context, run, counts, vocabulary, settings) as trainer:
        for name, dim in within.dims.items():
            yield name, read_stored(context.warehouse, trainer.train(dim, None).id)

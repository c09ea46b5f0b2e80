"""Vectors that have not seen the documents they are tested on: trained on a corpus's counts less those documents'."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from medlex.core.errors import InputError
from medlex.evaluation.settings import EmbedSettings
from medlex.pipelines.context import Context
from medlex.pipelines.counting import StoredTokens, read_vocabulary, write_counts
from medlex.pipelines.embed.corpus_counts import count_corpus, counting_key
from medlex.pipelines.embed.training import VectorStages
from medlex.pipelines.ingest import Dataset
from medlex.pipelines.stored_vectors import read_stored
from medlex.storage.ledger import Run, Stage
from medlex.vectors.table import WordVectors


@dataclass(frozen=True)
class WithinFold:
    """The `corpus` that the vectors named in `dims` were trained on, at those sizes."""

    corpus: Dataset
    dims: Mapping[str, int]

    def training_inputs(self, settings: EmbedSettings) -> tuple[object, ...]:
        """What the vectors of the folds depend on, besides the seed and the splits."""
        training = settings.min_count, settings.recipe, settings.device
        return self.corpus.fingerprint, self.dims, counting_key(settings), *training


def require_subtractable(settings: EmbedSettings) -> None:
    if settings.phrases.passes:
        raise InputError(
            "Phrases are found in the whole corpus, so vectors with phrases cannot be kept from the test documents.",
            "Leave out --within-fold, or phrases.",
        )


def whole_vectors(context: Context, run: Run, within: WithinFold, settings: EmbedSettings) -> dict[str, WordVectors]:
    return dict(_trained(context, run, count_corpus(context, run, within.corpus, settings), within, settings))


def copies_in(context: Context, corpus: Dataset, text_hashes: Iterable[str]) -> Counter[str]:
    """How often the corpus has each of these texts, if it does."""
    wanted, rows = set(text_hashes), corpus.snapshot.stream(context.warehouse, ["text_hash"])
    return Counter(row["text_hash"] for row in rows if row["text_hash"] in wanted)


def fold_vectors(
    context: Context, run: Run, within: WithinFold, tested: Sequence[Mapping[str, int]], settings: EmbedSettings
) -> Iterator[tuple[str, WordVectors]]:
    """Each name's vectors, fold after fold. Every training is a cached stage.

    `tested` has each fold's texts by their hash, with their copies in the corpus. Their tokens must be stored.
    """
    whole = count_corpus(context, run, within.corpus, settings)
    for copies in tested:
        subtract = partial(_subtract, context, whole, copies, settings)
        counts = (
            run.stage("fold counts", {"counts": whole.key, "texts left out": copies}, subtract) if copies else whole
        )
        yield from _trained(context, run, counts, within, settings)


def _subtract(
    context: Context, whole: Stage, copies: Mapping[str, int], settings: EmbedSettings, stage_id: int
) -> dict[str, Any]:
    lost = [(text_hash, -count) for text_hash, count in copies.items()]
    tested = context.spark.createDataFrame(lost, "text_hash string, copies long").hint("broadcast")
    texts = StoredTokens(context, settings.tokens.rules()).of(tested)
    write_counts(context, texts, settings.window, stage_id)
    return {"segments": [*whole.details["segments"], stage_id], "unit": whole.details["unit"]}


def _trained(
    context: Context, run: Run, counts: Stage, within: WithinFold, settings: EmbedSettings
) -> Iterator[tuple[str, WordVectors]]:
    vocabulary = read_vocabulary(context.warehouse, counts.details["segments"], settings.min_count)
    with VectorStages(context, run, counts, vocabulary, settings) as trainer:
        for name, dim in within.dims.items():
            yield name, read_stored(context.warehouse, trainer.train(dim, None).id)

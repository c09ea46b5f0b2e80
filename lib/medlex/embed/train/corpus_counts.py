"""A corpus's counts, as a chain of segments: each later one adds the new documents and subtracts the removed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from medlex.context import Context
from medlex.counting.combiner import weight_unit
from medlex.counting.local_tokens import TEXT_BYTES_A_SECOND
from medlex.counting.phrases import with_phrases
from medlex.counting.spark_nlp import UserPipeline
from medlex.counting.step import StoredTokens, store_tokens, tokenise_and_count, write_counts
from medlex.counting.tokenising import runs_anywhere
from medlex.embed.privacy import corpus_tokeniser
from medlex.embed.settings import EmbedSettings
from medlex.embed.train import EMBED_CODE
from medlex.inputs.ingest import Dataset
from medlex.store.ledger import Run, Stage, complete_runs
from medlex.store.schema import LONG, TEXT

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_CODE = EMBED_CODE.plus(__name__)
_CHANGES = pa.schema({"text_hash": TEXT, "text": TEXT, "gain": LONG})
_TEXTS_A_BATCH = 256
_LONGEST_CHAIN = 30  # past this, reading the segments costs more than counting once more


def counting_key(settings: EmbedSettings, pipeline: UserPipeline | None = None) -> str:
    """Return the key of the counting rules. Segments of counts can be added together only if they have the same key."""
    phrases = settings.phrases.passes and settings.phrases
    return _CODE.key(corpus_tokeniser(settings, pipeline).key, settings.window, phrases)


def count_corpus(
    context: Context, run: Run, corpus: Dataset, settings: EmbedSettings, pipeline: UserPipeline | None = None
) -> Stage:
    """Count the corpus's words and pairs, going on from its last counts where that is less work.

    The stage's details list its `segments`, their weight `unit`, and how many `texts` it had to count.
    """
    key, tokeniser = counting_key(settings, pipeline), corpus_tokeniser(settings, pipeline)

    def build(stage_id: int) -> dict[str, Any]:
        counted_run, segments = (None, []) if settings.phrases.passes else _counted_before(context, corpus, key)
        counted = _changes(context, corpus, counted_run) if counted_run else corpus.summary["current"]
        if settings.phrases.passes:
            store_tokens(context, corpus.snapshot, tokeniser)
            texts = _texts(context, corpus, None)
            with context.progress.step("Finding phrases"):
                tokens = with_phrases(StoredTokens(context, tokeniser.key).of(texts), settings.phrases)
            write_counts(context, tokens, settings.window, stage_id, counted)
        else:
            few = _few_texts(context, corpus, counted_run) if runs_anywhere(tokeniser) else None
            changed = _texts(context, corpus, counted_run) if few is None else few
            tokenise_and_count(context, changed, tokeniser, settings.window, stage_id, counted)
        return {"segments": [*segments, stage_id], "unit": weight_unit(settings.window), "texts": counted}

    inputs = {
        "corpus": corpus.fingerprint,
        "token rules": tokeniser.key,
        "window": settings.window,
        "phrase settings": settings.phrases.passes and settings.phrases,
    }
    return run.stage("counts", _CODE, inputs, build)


def _counted_before(context: Context, corpus: Dataset, key: str) -> tuple[str | None, list[int]]:
    """Return the ingest run and the segments of the corpus's last counts, if going on from them is less work."""
    for run in reversed(complete_runs(context.warehouse, "embed", corpus.name)):
        if run.fingerprints["counting"] == key:
            counted_run, segments = run.summary["input"]["run"], run.summary["counts"]["segments"]
            if (
                len(segments) < _LONGEST_CHAIN
                and _changes(context, corpus, counted_run) <= corpus.summary["current"] / 2
            ):
                return counted_run, segments
            break
    return None, []


def _changes(context: Context, corpus: Dataset, since: str) -> int:
    later = corpus.snapshot.runs_after(since)
    runs = complete_runs(context.warehouse, "ingest corpus", corpus.name)
    return sum(run.summary["added"] + run.summary["retired"] for run in runs if run.run_id in later)


def _few_texts(context: Context, corpus: Dataset, since: str | None) -> pa.Table | None:
    """Return the rows of `_texts` as a table, if they are so few that this process should count them."""
    batches = corpus.snapshot.changed_batches(context.warehouse, ["text_hash", "text"], _TEXTS_A_BATCH, since)
    if (changes := context.if_small(batches, _CHANGES, TEXT_BYTES_A_SECOND)) is None:
        return None
    sums = changes.group_by("text_hash", use_threads=False).aggregate([("gain", "sum")])
    sums = sums.rename_columns({"gain_sum": "copies"}).filter(pc.field("copies") != 0)
    return sums.add_column(1, "text", changes["text"].take(pc.index_in(sums["text_hash"], changes["text_hash"])))


def _texts(context: Context, corpus: Dataset, since: str | None) -> DataFrame:
    """Return (text_hash, text, copies) rows that say how many copies of each text the corpus has gained or lost."""
    from pyspark.sql import functions as F

    return (
        corpus.snapshot.changes(context.warehouse, context.spark, since)
        .select("text_hash", "text", "gain")
        .repartition(context.partitions, "text_hash")
        .groupBy("text_hash")
        .agg(F.first("text").alias("text"), F.sum("gain").alias("copies"))
        .where(F.col("copies") != 0)
    )

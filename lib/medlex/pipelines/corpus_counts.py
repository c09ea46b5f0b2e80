"""A corpus's counts, as a chain of segments: each later one adds the new documents and subtracts the removed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from medlex.core.fingerprints import fingerprint
from medlex.distributed.combiner import weight_unit
from medlex.distributed.phrases import with_phrases
from medlex.embeddings.settings import EmbedSettings
from medlex.pipelines.context import Context
from medlex.pipelines.counting import with_tokens, write_counts
from medlex.pipelines.ingest import Dataset, stored_dataset
from medlex.storage.ledger import Run, Stage, complete_runs, find_stage

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_LONGEST_CHAIN = 30  # past this, reading the segments costs more than counting once more
_FEW = 200_000


def counting_key(settings: EmbedSettings) -> str:
    return fingerprint(settings.tokens.rules().key, settings.window, settings.phrases.passes and settings.phrases)


def count_corpus(context: Context, run: Run, corpus: Dataset, settings: EmbedSettings) -> Stage:
    """The stage's details list its `segments`, their weight `unit`, and how many `texts` it had to count."""
    key = counting_key(settings)

    def build(stage_id: int) -> dict[str, Any]:
        from pyspark.sql import functions as F

        earlier = None if settings.phrases.passes else _earlier_counts(context, corpus, key)
        with context.progress.step("Tokenising"):
            texts, segments, counted = _texts(context, corpus, 1), [], corpus.summary["kept"]
            if earlier:
                before = stored_dataset(context.warehouse, "corpus", earlier.details["name"], earlier.details["run"])
                assert before is not None
                changes = _changes(context, before, corpus)
                if len(changes) <= min(_FEW, counted // 2):
                    texts, segments, counted = (
                        _changed(context, corpus, changes),
                        earlier.details["segments"],
                        len(changes),
                    )
            if not segments:
                texts = (
                    texts.repartition(context.partitions, "text_hash")
                    .groupBy("text_hash")
                    .agg(F.first("text").alias("text"), F.sum("copies").alias("copies"))
                )
            tokens = with_tokens(context, texts, settings.tokens.rules(), few=bool(segments))
        if settings.phrases.passes:
            with context.progress.step("Finding phrases"):
                tokens = with_phrases(tokens, settings.phrases)
        write_counts(context, tokens, settings.window, stage_id)
        origin = {"name": corpus.name, "run": corpus.run_id}
        return {"segments": [*segments, stage_id], "unit": weight_unit(settings.window), "texts": counted, **origin}

    return run.stage("counts", (corpus.fingerprint, key), build)


def _earlier_counts(context: Context, corpus: Dataset, key: str) -> Stage | None:
    """The counts that this corpus's last embed with the same counting settings used."""
    for run in reversed(complete_runs(context.warehouse, "embed", corpus.name)):
        if run["fingerprints"]["counting"] == key:
            stage = find_stage(context.warehouse, run["summary"]["counts"]["stage_key"])
            return stage if stage and len(stage.details["segments"]) < _LONGEST_CHAIN else None
    return None


def _texts(context: Context, corpus: Dataset, copies: int) -> DataFrame:
    from pyspark.sql import functions as F

    documents = corpus.snapshot.frame(context.warehouse, context.spark)
    return documents.select("text_hash", "text", F.lit(copies).cast("long").alias("copies"))


def _changes(context: Context, before: Dataset, after: Dataset) -> list[tuple[str, int]]:
    """(text_hash, copies gained) where that is not zero. At most `_FEW` + 1 of them come to the driver."""
    from pyspark.sql import functions as F

    gained = (
        _texts(context, after, 1)
        .unionByName(_texts(context, before, -1))
        .groupBy("text_hash")
        .agg(F.sum("copies").alias("copies"))
        .where(F.col("copies") != 0)
    )
    return [(row.text_hash, row.copies) for row in gained.limit(_FEW + 1).collect()]


def _changed(context: Context, corpus: Dataset, changes: list[tuple[str, int]]) -> DataFrame:
    """(text_hash, copies, text). A removed text has no `text`, but its tokens were stored when it was counted."""
    from pyspark.sql import functions as F

    changed = context.spark.createDataFrame(changes, "text_hash string, copies long")
    current = _texts(context, corpus, 1).drop("copies").join(F.broadcast(changed), "text_hash", "left_semi")
    return changed.join(current.dropDuplicates(["text_hash"]), "text_hash", "left")

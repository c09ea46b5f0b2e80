"""Word and co-occurrence counts of (tokens, copies) rows. `copies` is negative for a text that is taken away."""

from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from medlex.distributed.combiner import PAIR_LISTS, combine, merge


def count_words(texts: DataFrame) -> DataFrame:
    """(word, word_key, count)."""
    return (
        texts.select(F.explode("tokens").alias("word"), "copies")
        .groupBy("word")
        .agg(F.sum("copies").alias("count"))
        .where(F.col("count") != 0)
        .select("word", F.xxhash64("word").alias("word_key"), "count")
    )


def count_pairs(texts: DataFrame, window: int | None, partitions: int) -> DataFrame:
    """(word_key, other_keys, weights), with each unordered pair once, under its smaller key."""
    keyed = texts.select(F.transform("tokens", lambda word: F.xxhash64(word)).alias("keys"), "copies")
    return (
        keyed.mapInArrow(partial(combine, window=window), PAIR_LISTS)
        .repartition(partitions, "word_key")
        .sortWithinPartitions("word_key")
        .mapInArrow(merge, PAIR_LISTS)
    )

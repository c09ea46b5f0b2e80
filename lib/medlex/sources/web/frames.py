"""The two things that executors do for a crawl: take a host's turn, and extract articles from stored pages."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from medlex.sources.web.fetching import Answer, Turn, take_turn
from medlex.sources.web.pages import extract
from medlex.sources.web.profile import Profile
from medlex.storage.schema import TEXT, TEXTS

_ARTICLES = pa.schema({"url": TEXT, "title": TEXT, "text": TEXT, "labels": TEXTS, "licence": TEXT})


def fetch_on_executor(spark: SparkSession, turn: Turn) -> list[Answer]:
    """A job of one task, which Spark's speculation leaves alone. Its answers are 16 MB and one page at most."""
    return spark.sparkContext.parallelize([turn], 1).flatMap(take_turn).collect()


def extract_articles(pages: DataFrame, profile: Profile) -> DataFrame:
    bodies = pages.select("url", "content_type", "body")
    return bodies.mapInArrow(partial(_articles, profile=profile), from_arrow_schema(_ARTICLES))


def _articles(batches: Iterable[pa.RecordBatch], profile: Profile) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        pages = (batch.slice(at, 1).to_pylist()[0] for at in range(batch.num_rows))
        rows = [{"url": page["url"], **asdict(extract(profile, **page))} for page in pages]
        yield pa.RecordBatch.from_pylist(rows, _ARTICLES)

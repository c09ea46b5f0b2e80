"""The two things that executors do for a crawl: take a host's turn, and extract articles from stored pages."""

from dataclasses import asdict
from typing import Any

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from medlex.inputs.scrape.fetching import FetchResult, HostTurn, take_turn
from medlex.inputs.scrape.pages import extract
from medlex.inputs.scrape.settings import Profile
from medlex.runtime.tasks import run_tasks

_ARTICLE = "title string, text string, labels array<string>, licence string"


def fetch_on_executor(spark: SparkSession, turn: HostTurn) -> list[FetchResult]:
    """Take a turn as a job of one task, which Spark's speculation leaves alone.

    At most 16 MB of answers and one more page come back.
    """
    return run_tasks(spark, lambda turn: list(take_turn(turn)), [turn])[0]


def extract_articles(pages: DataFrame, profile: Profile) -> DataFrame:
    def article(url: str, content_type: str, body: bytes) -> dict[str, Any]:
        return asdict(extract(profile, url, content_type, bytes(body)))

    # This avoids Arrow, whose batch of 10,000 pages could run to gigabytes.
    extracted = F.udf(article, _ARTICLE, useArrow=False).asNondeterministic()("url", "content_type", "body")
    return pages.select("url", extracted.alias("article")).select("url", "article.*")

"""The types of what `scrape --json` reports."""

from typing import TypedDict

from medlex.inputs.summary import IngestSummary


class ScrapeSummary(TypedDict):
    run: str
    name: str
    offline: bool
    crawl: int | None
    urls: int
    resumed: int
    requests: int
    downloaded: int
    unchanged: int
    cut_short: bool
    failures: dict[str, int]
    corpus: IngestSummary
    seconds: dict[str, float]


class SampleArticle(TypedDict):
    url: str
    title: str
    text: str
    labels: list[str]
    licence: str | None


class SampleSummary(TypedDict):
    sample: list[SampleArticle]
    failures: dict[str, int]

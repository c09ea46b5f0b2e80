"""Scraping a web site into a corpus."""

import shlex
from typing import Annotated, cast

import typer
from typer import Argument, Option

from medlex.api import scrape as api
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish, labelled
from medlex.inputs.scrape.summary import SampleSummary, ScrapeSummary

app = typer.Typer()


@app.command(epilog="Example: medlex scrape https://example.org/sitemap.xml --name site --contact you@example.org")
def scrape(
    urls: Annotated[
        list[str] | None,
        Argument(metavar="[URL]...", help="Start pages or sitemaps. With none, the last run's or the profile's."),
    ] = None,
    name: Annotated[str | None, Option(help="What embed will call the corpus. A killed crawl resumes by it.")] = None,
    profile: Annotated[
        str | None, Option(metavar="FILE.toml|radiopaedia", help="URL patterns and selectors. Default: the main text.")
    ] = None,
    sample: Annotated[int | None, Option(metavar="N", help="Show N articles as extracted, and store nothing.")] = None,
    offline: Annotated[bool, Option("--offline", help="Extract from the stored pages, with no request.")] = False,
    host: Annotated[list[str] | None, Option(help="A host to visit besides those of the start URLs.")] = None,
    rate: Annotated[float | None, Option(help="The most requests a second to one host. Default: 1.")] = None,
    contact: Annotated[str | None, Option(help="Your e-mail address or URL, for the User-Agent.")] = None,
    depth: Annotated[int | None, Option(help="The most links to follow from a start URL.")] = None,
    max_pages: Annotated[int | None, Option(help="The most URLs to visit. Default: 100,000.")] = None,
    append: flags.Append = False,
    allow_retire: flags.AllowRetire = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Crawl a web site politely into a corpus. The site's terms and licence are yours to check."""
    settings = {"rate": rate, "contact": contact, "depth": depth, "max_pages": max_pages}
    reading = {"append": append or None, "allow_retire": allow_retire or None}
    options = flags.options(warehouse, config, scrape=settings, input=reading)
    summary = api.scrape(urls or (), name, options, profile, host or (), offline, sample)
    if sample:
        finish(cast(SampleSummary, summary), sample_lines, json)
    else:
        finish(cast(ScrapeSummary, summary), scrape_lines, json)


def scrape_lines(summary: ScrapeSummary) -> Lines:
    if summary["resumed"]:
        yield f"Resumed a crawl that had fetched {summary['resumed']:,} URLs."
    if not summary["offline"]:
        yield (
            f"Made {summary['requests']:,} requests: {summary['downloaded']:,} pages were downloaded and "
            f"{summary['unchanged']:,} were unchanged."
        )
    if summary["failures"]:
        yield f"{_failures(summary)} The table web_failures lists them."
    if summary["cut_short"]:
        yield f"The crawl was cut short at {summary['urls']:,} URLs. Raise --max-pages for the rest."
    corpus = summary["corpus"]
    yield f"The corpus has {corpus['kept']:,} documents: {corpus['added']:,} added, {corpus['retired']:,} retired."
    yield f"Next: medlex embed --name {shlex.quote(summary['name'])} --out vectors"


def sample_lines(summary: SampleSummary) -> Lines:
    for article in summary["sample"]:
        words = len(article["text"].split())
        yield article["url"]
        yield labelled("Title", article["title"])
        yield labelled("Labels", "; ".join(article["labels"]))
        yield labelled("Licence", article["licence"])
        yield labelled("Text", f"{article['text']} ({words:,} words)" if words else None)
        yield ""
    if summary["failures"]:
        yield _failures(summary)


def _failures(summary: ScrapeSummary | SampleSummary) -> str:
    return f"Failed or left out: {', '.join(f'{count:,} {reason}' for reason, count in summary['failures'].items())}."

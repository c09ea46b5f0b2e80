"""Scraping a web site into a corpus."""

from collections.abc import Sequence
from pathlib import Path

from medlex.api.options import Options
from medlex.core.errors import InputError
from medlex.inputs.scrape.summary import SampleSummary, ScrapeSummary


def scrape(
    urls: str | Sequence[str],
    name: str | None,
    options: Options,
    profile: str | Path | None = None,
    hosts: str | Sequence[str] = (),
    offline: bool = False,
    sample: int | None = None,
) -> ScrapeSummary | SampleSummary:
    """Crawl from `urls`, pages or sitemaps, into the corpus `name`. With `sample`, only preview that many articles."""
    from medlex.inputs.scrape import job as pipeline

    if sample is not None and sample < 1:
        raise InputError(f"A sample cannot have {sample} articles.", "Give --sample 1 or more.")
    if name is None and (offline or not sample):
        raise InputError("The corpus has no name.", "Give --name, or preview the site with --sample 5.")
    config = options.load()
    context = options.context(config)
    urls, hosts = ([given] if isinstance(given, str) else given for given in (urls, hosts))
    site, settings = pipeline.plan(context.warehouse, name, urls, profile, hosts, config.scrape)
    if sample:
        return pipeline.preview(context, name, site, settings, offline, sample)
    with context.warehouse.writing(name):
        return pipeline.scrape(context, str(name), site, settings, offline, config.input)

"""What `ingest` and `scrape` print."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from medlex.cli.terminal import Lines, labelled

if TYPE_CHECKING:
    from medlex.inputs.scrape.summary import SampleSummary, ScrapeSummary
    from medlex.inputs.summary import DryRunSummary, IngestSummary, ShownItem, ShownPatient


def ingest_lines(summary: IngestSummary, versions: bool = True) -> Lines:
    """Say what was read. An audit leaves out the `versions` added and retired, because it counts edits itself."""
    stored = f" Versions added: {summary['added']:,}; retired: {summary['retired']:,}." if versions else ""
    yield (
        f"Read {summary['read']:,} rows: kept {summary['kept']:,}, rejected {summary['rejected']:,}, and "
        f"{summary['duplicates']:,} were duplicates.{stored}"
    )
    for reason, count in summary["reject_reasons"].items():
        more = f" (and {count - 1:,} more like it)" if count > 1 else ""
        yield f"  Rejected: {summary['first_rejects'][reason]} {reason}{more}."
    if summary["rejected"] and "run" in summary:
        yield f"  The table `rejects` lists them, under the run {summary['run']}."
    if summary["ignored_files"]:
        yield f"Files passed over for being in no format that medlex reads: {summary['ignored_files']:,}."


def dry_run_lines(summary: DryRunSummary) -> Lines:
    if summary["columns"]:
        yield "Columns:"
    yield from (f"  {role:<9}{', '.join(headers)}" for role, headers in summary["columns"].items())
    for item in summary["first_items"]:
        yield from _item_lines(item)
    yield from ingest_lines(summary)
    yield "This was a dry run: nothing was written."


def _item_lines(item: ShownItem) -> Lines:
    yield f"{item['source']}:"
    yield labelled("Id", item["id"] or "(none, so its content identifies it)")
    yield labelled("Stem" if item["patient"] else "Text", item["text"], most_words=200 if item["patient"] else 80)
    yield from (labelled(label, text) for label, text in item["options"].items())
    if item["patient"]:
        yield labelled("Key", item["key"])
        yield labelled("Patient", _patient(item["patient"]))
    if item["labels"]:
        yield labelled("Labels", "; ".join(item["labels"]))


def _patient(patient: ShownPatient) -> str:
    if patient["count"] != "one":
        return patient["count"]
    years = patient["age_years"]
    age = patient["age_band"] if years is None else f"{round(years, 2):g} years"
    return ", ".join(filter(None, (patient["gender"] or "gender unknown", age or "age unknown", patient["race"])))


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

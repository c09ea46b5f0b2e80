"""The tables of what `scrape` requested, received and extracted. The text and labels are in `documents`."""

import pyarrow as pa

from medlex.store.schema import INT, LONG, REAL, TEXT, TEXTS, TIME, table

_NAME = ("name", TEXT, "The corpus.")
_RUN = ("run_id", TEXT, "The scrape run, which need not be complete.")

WEB_REQUESTS = table(
    "web_requests",
    "Every request of every crawl, and each URL that robots.txt kept it from. A killed crawl resumes from these rows.",
    2,
    _NAME,
    ("number", LONG, "Their order."),
    _RUN,
    ("crawl", INT, "1 for the first crawl. A run that resumes a crawl keeps its number."),
    ("url", TEXT, "What was asked for."),
    ("host", TEXT, "Its host."),
    ("kind", TEXT, "What it was taken for: `page`, `sitemap` or `robots`."),
    ("at", TIME, "When."),
    ("status", INT, "The HTTP status, if there was one."),
    ("outcome", TEXT, "`page`, `sitemap`, `sitemap_index`, `robots`, `redirect`, `unchanged`, or why it failed."),
    ("detail", TEXT, "More on a failure or a redirect, or `noindex` for a page that asks not to be indexed."),
    ("page_id", TEXT, "The row of `web_pages` that it added."),
    ("digest", TEXT, "SHA-256 of the content type, any rules for robots, and the body."),
    ("etag", TEXT, "The ETag header, for the next conditional request."),
    ("last_modified", TEXT, "The Last-Modified header, likewise."),
    ("links", TEXTS, "Every link that it lets robots follow, or the target of its redirect."),
    ("not_before", TIME, "Until when the host is to be left alone, by Retry-After or before a retry."),
    ("crawl_delay", REAL, "The seconds between requests that the host's robots.txt asks for."),
)

WEB_PAGES = table(
    "web_pages",
    "Pages, sitemaps and robots.txt files as they were served. An unchanged page is not stored again.",
    2,
    _NAME,
    ("page_id", TEXT, "This copy."),
    ("url", TEXT, "Where it came from."),
    ("fetched_at", TIME, "When."),
    ("content_type", TEXT, "The Content-Type header."),
    ("body", pa.binary(), "Its bytes, decompressed."),
)

WEB_ARTICLES = table(
    "web_articles",
    "Where each document of a scraped corpus came from.",
    3,
    _NAME,
    ("run_id", TEXT, "The scrape run."),
    ("url", TEXT, "The page, which is also the document's id."),
    ("page_id", TEXT, "The copy in `web_pages` that the text was taken from."),
    ("fetched_at", TIME, "When that was downloaded."),
    ("title", TEXT, "Its title."),
    ("licence", TEXT, "The licence that the page states, or else the profile's."),
)

WEB_FAILURES = table(
    "web_failures",
    "The URLs that a run could not fetch, or took no document from.",
    3,
    _NAME,
    _RUN,
    ("url", TEXT, "The URL."),
    ("reason", TEXT, "One of those in [scrape.md](scrape.md#failures)."),
    ("detail", TEXT, "The status, the error or the other URL."),
    ("found_on", TEXT, "A page or sitemap that links to it."),
)

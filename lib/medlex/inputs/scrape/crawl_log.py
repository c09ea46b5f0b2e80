"""A crawl's answers in the warehouse, and the history that the next run reads from them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.errors import InputError
from medlex.inputs.scrape.crawler import TurnAnswers
from medlex.inputs.scrape.fetching import FetchResult
from medlex.inputs.scrape.frontier import CrawlHistory
from medlex.inputs.scrape.scope import host_of
from medlex.inputs.scrape.tables import WEB_PAGES, WEB_REQUESTS
from medlex.store.ledger import Run, latest_run
from medlex.store.warehouse import Warehouse

_FIELDS = ["url", "outcome", "detail", "at", "status", "page_id", "digest", "etag", "last_modified"]


def host_history(warehouse: Warehouse) -> CrawlHistory:
    """Return the pauses that hosts have asked for. They hold whichever corpus was being crawled."""
    history = CrawlHistory()
    rows = warehouse.read(WEB_REQUESTS, ["host", "at", "not_before", "crawl_delay"]).sort_by("at")
    hosts = rows.group_by("host", use_threads=False).aggregate([("not_before", "max"), ("crawl_delay", "last")])
    for row in hosts.to_pylist():
        history.not_before[row["host"]] = row["not_before_max"].timestamp()
        history.crawl_delays[row["host"]] = row["crawl_delay_last"]
    return history


class CrawlLog:
    """The stored requests and pages of the corpus with one name."""

    def __init__(self, warehouse: Warehouse, name: str) -> None:
        self.warehouse, self.name = warehouse, name
        finished = latest_run(warehouse, "crawl", name)
        self.crawl = finished.summary["crawl"] + 1 if finished else 1
        self._count = pc.max(warehouse.read(WEB_REQUESTS, ["number"], name=name)["number"]).as_py() or 0

    def history(self) -> CrawlHistory:
        """Read what earlier runs learnt. The driver holds each URL's last answer with its links, and no body."""
        history, numbers = host_history(self.warehouse), {}
        columns = ["number", "crawl", *_FIELDS]
        rows = self.warehouse.read(WEB_REQUESTS, columns, name=self.name, kind=["page", "sitemap"]).sort_by("number")
        for batch in rows.to_batches(10_000):
            for row in batch.to_pylist():
                number, crawl = row.pop("number"), row.pop("crawl")
                history.note(FetchResult(**row), crawl == self.crawl)
                if row["page_id"] or row["outcome"] == "redirect":
                    numbers[row["url"]] = number
        spellings: dict[str, str] = {}  # one string for a link that is on every page
        current = [numbers[url] for url in history.copies]
        for batch in self.warehouse.batches(WEB_REQUESTS, 256, name=self.name, number=current):
            for row in batch.select(["url", "links"]).to_pylist():
                history.copies[row["url"]].links = [spellings.setdefault(link, link) for link in row["links"]]
        return history

    def store(self, run_id: str, batch: TurnAnswers) -> None:
        """Store a turn's answers. The pages go first, because a request's row says that its page is there."""
        pages = [
            {"page_id": one.page_id, "url": one.url, "fetched_at": one.at, "content_type": one.content_type}
            | {"body": one.body}
            for _, one in batch
            if one.page_id
        ]
        if pages:
            self.warehouse.append(WEB_PAGES, pages, name=self.name)
        now = datetime.now(UTC)
        requests = [
            {name: getattr(answer, name) for name in (*_FIELDS, "links", "crawl_delay")}
            | {"number": number, "kind": visit.kind, "host": host_of(answer.url)}
            | {"not_before": now + timedelta(seconds=answer.wait)}
            for number, (visit, answer) in enumerate(batch, self._count + 1)
        ]
        self.warehouse.append(WEB_REQUESTS, requests, name=self.name, run_id=run_id, crawl=self.crawl)
        self._count += len(batch)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """End the crawl once its pages have been taken or found wanting. After a kill or a crash it is resumed."""
        run = Run(self.warehouse, "crawl", self.name, {})
        try:
            yield
        except InputError:
            run.complete({"crawl": self.crawl})
            raise
        run.complete({"crawl": self.crawl})

    def pages(self, page_ids: list[str | None]) -> pa.Table:
        return self.warehouse.read(WEB_PAGES, ["url", "content_type", "body"], name=self.name, page_id=page_ids)

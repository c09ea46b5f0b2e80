"""The walk from the start URLs: what earlier runs learnt, what is still to be fetched, and what has come of the rest.

Stored answers are walked as new ones are. So a resumed crawl finds its place again, and a changed profile gives the
corpus that a new crawl would.
"""

import sys
from collections import deque
from dataclasses import dataclass, field, replace
from functools import cache

from medlex.inputs.scrape.fetching import NOINDEX, READ, FetchResult, UrlKind
from medlex.inputs.scrape.scope import CrawlScope, host_of, is_sitemap
from medlex.inputs.scrape.settings import ScrapeSettings

MOST_REDIRECTS = 10
_WITHDRAWN = ("gone", "disallowed", "not_html", "off_host")


@dataclass
class CrawlHistory:
    """What earlier requests have shown of each URL and each host."""

    copies: dict[str, FetchResult] = field(default_factory=dict)
    """Each URL's last page or redirect, with no body. It outlives a failure that may pass."""
    fresh: set[str] = field(default_factory=set)
    """The URLs that have been fetched in this crawl, perhaps by a run that was killed."""
    failed: set[str] = field(default_factory=set)
    """The URLs that have failed in this crawl."""
    not_before: dict[str, float] = field(default_factory=dict)
    """The Unix time until which each host is to be left alone."""
    crawl_delays: dict[str, float] = field(default_factory=dict)

    def note(self, answer: FetchResult, in_this_crawl: bool = True) -> None:
        url = answer.url
        if answer.outcome == "unchanged" and url in self.copies:
            old = self.copies[url]
            etag, last_modified = answer.etag or old.etag, answer.last_modified or old.last_modified
            self.copies[url] = replace(old, etag=etag, last_modified=last_modified)
        elif answer.outcome in (*READ, "redirect"):
            self.copies[url] = replace(answer, body=None, links=list(map(sys.intern, answer.links)))
        else:
            if answer.outcome in _WITHDRAWN:
                self.copies.pop(url, None)
            if in_this_crawl:
                self.failed.add(url)
            return
        if in_this_crawl:
            self.fresh.add(url)


@dataclass(frozen=True)
class Visit:
    """A URL that is to be fetched, and the way by which it was reached."""

    url: str
    kind: UrlKind
    found_on: str | None = None
    """The page that links to it. For a robots.txt, the address that was first asked for."""
    depth: int = 0
    redirects: int = 0
    tries: int = 0


@dataclass(frozen=True)
class Failure:
    url: str
    reason: str
    detail: str
    found_on: str | None


class Frontier:
    """The URLs that a crawl has found, and what has become of each."""

    def __init__(
        self, scope: CrawlScope, settings: ScrapeSettings, history: CrawlHistory, offline: bool = False
    ) -> None:
        self.scope, self.settings, self.history, self.offline = scope, settings, history, offline
        self.seen: dict[str, int] = {}
        """Each URL, and the fewest links by which it has been reached."""
        self.articles: dict[str, FetchResult] = {}
        self.failures: dict[str, Failure] = {}
        self.settled: dict[str, Visit] = {}
        self.is_cut_short = False
        self._new: deque[Visit] = deque()
        self._link = cache(scope.link)
        self._follows_links = scope.follows_links
        for url in scope.start:
            self._add(Visit(url, "sitemap" if is_sitemap(url) else "page"))

    def due(self) -> list[Visit]:
        """Return the visits that have come up since the last call and need a request."""
        due = []
        while self._new:
            visit = self._new.popleft()
            if visit.url in self.settled or visit.url in (self.history.copies if self.offline else self.history.fresh):
                self._walk(visit)
            elif self.offline:
                self._fail(visit, "not_stored", "no copy has been downloaded")
                self._walk(visit)
            else:
                due.append(visit)
        return due

    def settle(self, visit: Visit, answer: FetchResult) -> None:
        """Take the last answer that a visit will get."""
        self.history.note(answer)
        if visit.url not in self.history.fresh:
            kept = "; the earlier copy is kept" if visit.url in self.history.copies else ""
            self._fail(visit, answer.outcome, answer.detail + kept)
        self._walk(visit)

    def _walk(self, visit: Visit) -> None:
        self.settled[visit.url] = visit = replace(visit, depth=self.seen[visit.url])
        copy = self.history.copies.get(visit.url)
        if copy is None:
            return
        if copy.outcome == "redirect":
            self._redirect(visit, copy.links[0])
        elif copy.outcome == "sitemap_index":
            for url in copy.links:
                if host_of(url) in self.scope.hosts:
                    self._add(Visit(url, "sitemap", visit.url, visit.depth))
            self._report_other_hosts(visit, copy)
        elif copy.outcome == "sitemap":
            self._add_links(copy, visit.depth)
            self._report_other_hosts(visit, copy)
        else:
            if self.scope.is_article(visit.url) and copy.detail == NOINDEX:
                self._fail(visit, NOINDEX, "the page asks robots not to index it")
            elif self.scope.is_article(visit.url):
                self.articles[visit.url] = copy
            is_deepest = self.settings.depth is not None and visit.depth >= self.settings.depth
            if (self._follows_links or visit.kind == "sitemap") and not is_deepest:
                self._add_links(copy, visit.depth + 1)

    def _add_links(self, copy: FetchResult, depth: int) -> None:
        for url in filter(None, map(self._link, copy.links)):
            if url not in self.seen or depth < self.seen[url]:
                self._add(Visit(url, "page", copy.url, depth))

    def _report_other_hosts(self, visit: Visit, sitemap: FetchResult) -> None:
        if others := sorted({host_of(url) for url in sitemap.links} - self.scope.hosts):
            self._fail(visit, "off_host", f"it lists URLs on {', '.join(others[:3])}, which --host can name")

    def _redirect(self, visit: Visit, target: str) -> None:
        if host_of(target) not in self.scope.hosts:
            self._fail(visit, "off_host", f"it redirects to {host_of(target)}, which --host can name")
        elif visit.redirects >= MOST_REDIRECTS or self._circles(target):
            self._fail(visit, "redirect_loop", f"to {target}")
        elif visit.kind == "page" and visit.found_on and not self.scope.wants(target):
            self._fail(visit, "off_profile", f"it redirects to {target}")
        else:
            self._add(replace(visit, url=target, redirects=visit.redirects + 1, tries=0))

    def _circles(self, url: str) -> bool:
        for _ in range(MOST_REDIRECTS):
            copy = self.history.copies.get(url)
            if not (copy and copy.outcome == "redirect" and (self.offline or url in self.history.fresh)):
                return False
            url = copy.links[0]
        return True

    def _add(self, visit: Visit) -> None:
        if visit.url in self.seen:
            # Articles, retries and several hosts take pages out of order, so a shorter way may be found later.
            if self.settings.depth is not None and visit.depth < self.seen[visit.url]:
                self.seen[visit.url] = visit.depth
                if visit.url in self.settled:
                    self._new.append(self.settled[visit.url])
            return
        if len(self.seen) >= self.settings.max_pages and not visit.redirects:
            self.is_cut_short = True
            return
        self.seen[visit.url] = visit.depth
        self._new.append(visit)

    def _fail(self, visit: Visit, reason: str, detail: str) -> None:
        self.failures[visit.url] = Failure(visit.url, reason, detail, visit.found_on)

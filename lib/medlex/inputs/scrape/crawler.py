"""The crawler hands out turns as robots.txt allows. A host has one turn at a time, which keeps its rate limit."""

import heapq
import itertools
import re
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from protego import Protego

from medlex.core.errors import MedlexError
from medlex.inputs.scrape.fetching import RETRIED, FetchResult, HostTurn, Request
from medlex.inputs.scrape.frontier import MOST_REDIRECTS, Frontier, Visit
from medlex.inputs.scrape.pages import PRODUCT
from medlex.inputs.scrape.scope import host_of, robots_url

_KEPT_SECONDS = 86_400
_AGENT = re.compile(r"(?<![^\r\n])[ \t]*user-agent[ \t]*:[ \t]*([a-z_-]+)[^\r\n]*", re.IGNORECASE)


Fetch = Callable[[HostTurn], list[FetchResult]]
TurnAnswers = list[tuple[Visit, FetchResult]]


def _whole_token(line: re.Match[str]) -> str:
    """Rewrite a User-agent line, as Protego alone would take `med` for our name and `medlex/1.0` for another's."""
    return f"User-agent: {PRODUCT if line[1].lower() == PRODUCT else 'other'}"


class Robots:
    """The rules of one robots.txt."""

    def __init__(self, answer: FetchResult) -> None:
        """Read the rules from the last answer, after any retries and redirects."""
        self._expires = time.monotonic() + _KEPT_SECONDS
        self._rules = Protego.parse(_AGENT.sub(_whole_token, (answer.body or b"").decode("utf-8-sig", "replace")))
        is_absent = 400 <= (answer.status or 0) < 500 and answer.status not in (408, 429)
        self._problem = None if answer.outcome == "robots" or is_absent else f"{answer.url}: {answer.detail}"

    @property
    def is_stale(self) -> bool:
        return time.monotonic() > self._expires

    @property
    def delay(self) -> float:
        """Return the seconds between requests that Crawl-delay or Request-rate asks for."""
        rate = self._rules.request_rate(PRODUCT)
        return max(self._rules.crawl_delay(PRODUCT) or 0, rate.seconds / rate.requests if rate else 0)

    def refusal(self, url: str) -> FetchResult | None:
        if self._problem:
            return FetchResult(url, "robots_unreachable", self._problem)
        return None if self._rules.can_fetch(url, PRODUCT) else FetchResult(url, "disallowed", "by robots.txt")


@dataclass
class _Host:
    name: str
    not_before: float
    crawl_delay: float
    queue: list[tuple[int, int, Visit]] = field(default_factory=list)
    is_busy: bool = False
    failures_in_a_row: int = 0
    stop: MedlexError | None = None


class Crawler:
    def __init__(self, frontier: Frontier, fetch: Fetch, workers: int, requests_a_turn: int = 500) -> None:
        self.frontier, self.fetch, self.workers, self.requests_a_turn = frontier, fetch, workers, requests_a_turn
        self.settings, self.history = frontier.settings, frontier.history
        self._hosts = {
            name: _Host(name, self.history.not_before.get(name, 0), self.history.crawl_delays.get(name, 0))
            for name in sorted(frontier.scope.hosts)
        }
        self._robots: dict[str, Robots] = {}
        self._awaiting_robots: dict[str, list[Visit]] = defaultdict(list)
        self._order = itertools.count()
        self._batch: TurnAnswers = []
        self._failed_earlier = frozenset(self.history.failed)

    def run(self) -> Generator[TurnAnswers, None, None]:
        """Yield each turn's answers. No turn starts while the caller stores them."""
        running: dict[Future[list[FetchResult]], tuple[_Host, list[Visit]]] = {}
        with ThreadPoolExecutor(self.workers) as pool:
            while True:
                for visit in self.frontier.due():
                    self._queue(visit)
                idle = self._idle_hosts()
                pause = idle[0].not_before - time.time() if idle and len(running) < self.workers else None
                if pause is not None and pause <= 0:
                    if visits := self._take(idle[0]):
                        idle[0].is_busy = True
                        running[pool.submit(self.fetch, self._turn(idle[0], visits))] = idle[0], visits
                elif running:
                    for done in wait(running, pause, FIRST_COMPLETED).done:
                        self._absorb(*running.pop(done), done.result())
                elif pause is not None:
                    time.sleep(pause)
                else:
                    break
                if self._batch:
                    yield self._batch
                    self._batch = []
        for host in self._hosts.values():
            if host.stop and host.queue:
                raise host.stop

    def _idle_hosts(self) -> list[_Host]:
        """Return the hosts that have work and no turn under way, in the order in which they may be asked."""
        for host in self._hosts.values():
            if host.not_before - time.time() > self.settings.longest_wait:
                until = f"{datetime.fromtimestamp(host.not_before, UTC):%Y-%m-%d %H:%M:%S} UTC"
                host.stop = MedlexError(
                    f"{host.name} has asked to be left alone until {until}.",
                    "Run the same command after that, and the crawl goes on from here.",
                )
        hosts = [host for host in self._hosts.values() if host.queue and not host.is_busy and not host.stop]
        return sorted(hosts, key=lambda host: host.not_before)

    def _queue(self, visit: Visit) -> None:
        # Articles come before the pages that list more, so that a faulty profile shows early.
        is_urgent = visit.kind == "robots" or visit.tries
        rank = 0 if is_urgent else 1 if visit.kind == "page" and self.frontier.scope.is_article(visit.url) else 2
        heapq.heappush(self._hosts[host_of(visit.url)].queue, (rank, next(self._order), visit))

    def _take(self, host: _Host) -> list[Visit]:
        """Take a host's next visits from its queue, setting aside those that robots.txt forbids or has yet to allow."""
        visits: list[Visit] = []
        size = min(self.requests_a_turn, int(self.settings.save_every / self._gap(host)) + 1)
        while host.queue and len(visits) < size:
            visit = heapq.heappop(host.queue)[-1]
            address = robots_url(visit.url)
            robots = self._robots.get(address)
            if visit.kind == "robots":
                visits.append(visit)
            elif robots is None or robots.is_stale:
                if address not in self._awaiting_robots:
                    self._queue(Visit(address, "robots", address))
                self._awaiting_robots[address].append(visit)
            elif refusal := robots.refusal(visit.url):
                self.frontier.settle(visit, refusal)
                self._keep(host, visit, refusal)
            else:
                visits.append(visit)
        return visits

    def _gap(self, host: _Host) -> float:
        return max(1 / self.settings.rate, host.crawl_delay)

    def _turn(self, host: _Host, visits: list[Visit]) -> HostTurn:
        requests = []
        for visit in visits:
            copy = self.history.copies.get(visit.url)
            if copy and copy.page_id and visit.kind != "robots":
                conditions = {"If-None-Match": copy.etag, "If-Modified-Since": copy.last_modified}
                headers = {name: value for name, value in conditions.items() if value and value.isascii()}
                requests.append(Request(visit.url, visit.kind, headers, copy.digest))
            else:
                requests.append(Request(visit.url, visit.kind, {}, None))
        return HostTurn(requests, self._gap(host), self.settings)

    def _absorb(self, host: _Host, visits: list[Visit], answers: list[FetchResult]) -> None:
        """Take in a turn's answers, and queue again what is to be retried or was not reached."""
        for visit, answer in zip(visits, answers, strict=False):
            if answer.outcome in RETRIED and visit.tries < self.settings.retries:
                backoff = min(self.settings.backoff * 2**visit.tries, self.settings.longest_wait)
                answer.wait = max(answer.wait, backoff)
                self._queue(replace(visit, tries=visit.tries + 1))
            elif visit.kind == "robots":
                self._learn_robots(visit, answer)
            else:
                self.frontier.settle(visit, answer)
                self._count(host, answer)
            self._keep(host, visit, answer)
        for visit in visits[len(answers) :]:
            self._queue(visit)
        host.is_busy, host.not_before = False, time.time() + answers[-1].wait

    def _keep(self, host: _Host, visit: Visit, answer: FetchResult) -> None:
        answer.crawl_delay = host.crawl_delay
        self._batch.append((visit, answer))

    def _learn_robots(self, visit: Visit, answer: FetchResult) -> None:
        address = visit.found_on or visit.url
        if answer.outcome == "redirect":
            target = answer.links[0]
            if host_of(target) not in self._hosts:
                answer.detail = f"it redirects to {host_of(target)}, which --host can name"
            elif visit.redirects < MOST_REDIRECTS:
                self._queue(replace(visit, url=target, redirects=visit.redirects + 1, tries=0))
                return
        self._robots[address] = Robots(answer)
        host = self._hosts[host_of(address)]
        delay = max(robots.delay for url, robots in self._robots.items() if host_of(url) == host.name)
        if delay > self.settings.longest_wait:
            host.stop = MedlexError(
                f"{address} asks for {delay:g} seconds between requests.",
                "Ask the site's owner for a faster rate, or raise scrape.longest_wait to crawl that slowly.",
            )
        else:
            host.crawl_delay = delay
        for waiting in self._awaiting_robots.pop(address):
            self._queue(waiting)

    def _count(self, host: _Host, answer: FetchResult) -> None:
        """Stop asking a host that is down or has shut us out. Pages known to fail must not stop each resume."""
        if answer.outcome not in (*RETRIED, "refused"):
            host.failures_in_a_row = 0
        elif answer.url not in self._failed_earlier:
            host.failures_in_a_row += 1
        if host.failures_in_a_row >= self.settings.failures_in_a_row:
            host.stop = MedlexError(
                f"{host.name} has failed {host.failures_in_a_row} pages in a row, the last with {answer.detail}.",
                "See whether the site is down or refuses crawlers. The same command goes on from here.",
            )

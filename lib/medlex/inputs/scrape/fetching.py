"""Fetching pages in turns. A turn is some requests to one host, one after another, and is what an executor runs."""

import asyncio
import gzip
import hashlib
import io
import time
import uuid
import zlib
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib import metadata
from typing import Literal

import httpx

from medlex.inputs.scrape.pages import PRODUCT, page_links, resolve_links, robots_rules, sitemap_links
from medlex.inputs.scrape.settings import ScrapeSettings

NOINDEX = "noindex"  # the detail of a page that asks not to be indexed
READ = ("page", "sitemap", "sitemap_index", "robots")  # the outcomes that have a body
RETRIED = ("throttled", "server_error", "timeout", "network")
_BYTES_A_TURN = 16 * 2**20
_SITEMAP_BYTES = 50 * 2**20  # the sitemap protocol's own limit
_ROBOTS_BYTES = 512 * 2**10  # RFC 9309 asks that 500 KiB be read
_LONGEST_RETRY_AFTER = 30 * 86_400
_HTML = ("text/html", "application/xhtml+xml", "")
_FAILURES = {404: "gone", 410: "gone", 401: "refused", 403: "refused", 408: "timeout", 429: "throttled"}

UrlKind = Literal["page", "sitemap", "robots"]


@dataclass
class FetchResult:
    """What became of one request. The table `web_requests` describes the fields."""

    url: str
    outcome: str
    detail: str = ""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    status: int | None = None
    page_id: str | None = None
    digest: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    links: list[str] = field(default_factory=list)
    wait: float = 0
    crawl_delay: float = 0
    content_type: str = ""
    body: bytes | None = None


@dataclass(frozen=True)
class Request:
    url: str
    kind: UrlKind
    headers: dict[str, str]
    digest: str | None
    """The digest of the stored copy, if there is one."""


@dataclass(frozen=True)
class HostTurn:
    """Some requests to one host, with `gap` seconds before each."""

    requests: list[Request]
    gap: float
    settings: ScrapeSettings


def take_turn(turn: HostTurn) -> list[FetchResult]:
    """Return the answers to the first few requests, at least one. The turn ends when they are due to be saved."""
    return asyncio.run(_take_turn(turn))


async def _take_turn(turn: HostTurn) -> list[FetchResult]:
    contact = f"; {turn.settings.contact}" if turn.settings.contact else ""
    agent = f"{PRODUCT}/{metadata.version('medlex')} (text corpus crawler{contact})"
    answers, size, started = [], 0, time.monotonic()
    async with httpx.AsyncClient(headers={"User-Agent": agent, "Accept-Encoding": "gzip"}, timeout=None) as client:
        for request in turn.requests:
            # The gap comes before each request, the first too. So it holds after another executor's turn, a task's
            # retry or a kill, and no two machines' clocks are compared.
            await asyncio.sleep(turn.gap)
            answer = await _ask(client, request, turn.settings)
            answers.append(answer)
            size += len(answer.body or b"") + sum(map(len, answer.links))
            is_due = size > _BYTES_A_TURN or time.monotonic() - started > turn.settings.save_every
            if is_due or answer.wait or answer.outcome in RETRIED or request.kind == "robots":
                break
    return answers


async def _ask(client: httpx.AsyncClient, request: Request, settings: ScrapeSettings) -> FetchResult:
    answer = FetchResult(request.url, "")
    cap = {"robots": _ROBOTS_BYTES, "sitemap": _SITEMAP_BYTES}.get(request.kind, int(settings.max_page_mb * 2**20))
    try:
        # httpx's own time-outs are for each read, so a server that drips would never meet them.
        async with (
            asyncio.timeout(settings.timeout),
            client.stream("GET", request.url, headers=request.headers) as response,
        ):
            _read_head(answer, request, response)
            if answer.outcome:
                return answer
            body = bytearray()
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > cap:
                    break
        _read_body(answer, request, bytes(body), cap, response.headers.get_list("x-robots-tag"))
    except TimeoutError:
        answer.outcome, answer.detail = "timeout", f"no whole answer in {settings.timeout:g} s"
    except httpx.HTTPError as error:
        answer.outcome, answer.detail = "network", f"{type(error).__name__}: {error}".rstrip(": ")
    except (httpx.InvalidURL, ValueError, gzip.BadGzipFile, EOFError, zlib.error) as error:
        answer.outcome, answer.detail = "unreadable", str(error)
    return answer


def _read_head(answer: FetchResult, request: Request, response: httpx.Response) -> None:
    """Set the outcome, unless the body is needed for it."""
    headers, status = response.headers, response.status_code
    answer.status, answer.wait = status, retry_after(headers)
    answer.content_type = headers.get("content-type", "")
    answer.etag, answer.last_modified = headers.get("etag"), headers.get("last-modified")
    media = answer.content_type.partition(";")[0].strip().lower()
    encoding = headers.get("content-encoding", "").lower()
    if status == 304 and request.digest:
        answer.outcome = "unchanged"
    elif response.has_redirect_location:
        answer.links = resolve_links(request.url, [headers["location"]])
        answer.outcome, answer.detail = "redirect" if answer.links else "off_host", f"to {headers['location'][:200]}"
    elif not response.is_success or status == 206:
        answer.outcome = _FAILURES.get(status, "server_error" if response.is_server_error else "http_error")
        answer.detail = f"HTTP {status}"
    elif (
        request.kind == "page"
        and media not in _HTML
        and not media.endswith(("/xml", "/rss+xml", "/atom+xml", "/rdf+xml"))
    ):
        answer.outcome, answer.detail = "not_html", media
    elif encoding not in ("", "identity", "gzip", "x-gzip"):
        answer.outcome, answer.detail = "unreadable", f"Content-Encoding: {encoding}"


def _read_body(answer: FetchResult, request: Request, body: bytes, cap: int, robots_tags: list[str]) -> None:
    for _ in ("for the transfer", "as a .gz file"):
        if body.startswith(b"\x1f\x8b") and len(body) <= cap:
            body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(cap + 1)  # httpx would decompress with no cap
    if len(body) > cap and request.kind != "robots":
        answer.outcome, answer.detail = "too_large", f"over {cap / 2**20:g} MB"
        return
    is_html = answer.content_type.partition(";")[0].strip().lower() in _HTML
    rules = robots_rules(robots_tags, answer.content_type, body) if is_html and request.kind != "robots" else []
    answer.digest = hashlib.sha256("".join([answer.content_type, *rules]).encode() + body).hexdigest()
    if answer.digest == request.digest:
        answer.outcome = "unchanged"
    elif request.kind == "robots":
        answer.outcome = "robots"
        body = body if len(body) <= cap else body[:cap].rpartition(b"\n")[0]  # half a rule would be another rule
    elif (request.kind == "sitemap" or not is_html) and (
        found := sitemap_links(request.url, answer.content_type, body)
    ):
        answer.outcome, answer.links = found
    elif is_html:
        answer.outcome, answer.links = (
            "page",
            [] if "nofollow" in rules else page_links(request.url, answer.content_type, body),
        )
        answer.detail = NOINDEX if NOINDEX in rules else ""
    else:
        answer.outcome, answer.detail = "not_html", f"{answer.content_type} that is not a well-formed sitemap"
    if answer.outcome in READ:
        answer.page_id, answer.body = uuid.uuid4().hex, body


def retry_after(headers: httpx.Headers) -> float:
    """Return the seconds that a Retry-After header asks for. A date is compared with the server's own clock."""
    value = headers.get("retry-after", "").strip()
    try:
        if value.replace(".", "", 1).isdigit():
            seconds = float(value)
        else:
            seconds = (
                _date(value) - (_date(headers["date"]) if "date" in headers else datetime.now(UTC))
            ).total_seconds()
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _date(text: str) -> datetime:
    moment = parsedate_to_datetime(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

"""Spelling each URL in one way, and deciding which URLs a crawl may visit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from w3lib.url import add_or_replace_parameters, safe_url_string, url_query_cleaner

from medlex.core.errors import InputError
from medlex.inputs.scrape.settings import Profile

_LONGEST_URL = 2_000
_SITEMAP = re.compile(r"(\.(xml|txt|rss|atom|rdf)(\.gz)?|sitemap[^/.]*/?|/(feed|rss2?|atom)/?)$", re.IGNORECASE)
_NOT_A_PAGE = re.compile(
    r"\.(jpe?g|png|gif|svg|webp|ico|tiff?|bmp|dcm|mp[34]|mov|avi|webm|wav|pdf|docx?|xlsx?|pptx?|zip|gz|tar|css|js)$",
    re.IGNORECASE,
)


def normalise_url(url: str) -> str | None:
    """Return the URL as it is requested and stored, or None unless it is HTTP or HTTPS with a host and no password."""
    try:
        parsed = httpx.URL(safe_url_string(url.strip().partition("#")[0]))
        if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
            return None
    except (ValueError, httpx.InvalidURL):
        return None
    text = f"{parsed.scheme}://{parsed.netloc.decode()}{parsed.raw_path.decode()}"
    return text if len(text) <= _LONGEST_URL else None


def host_of(url: str) -> str:
    """Return a URL's host, with its port unless that is the scheme's own, so that HTTP and HTTPS are one host."""
    return urlsplit(url).netloc


def robots_url(url: str) -> str:
    return f"{urlsplit(url).scheme}://{host_of(url)}/robots.txt"


def is_sitemap(url: str) -> bool:
    return bool(_SITEMAP.search(urlsplit(url).path))


@dataclass(frozen=True)
class CrawlScope:
    """The URLs that a crawl starts from and may visit."""

    profile: Profile
    start: tuple[str, ...]
    hosts: frozenset[str]

    @classmethod
    def of(cls, profile: Profile, urls: Sequence[str] = (), hosts: Sequence[str] = ()) -> "CrawlScope":
        """Build a scope in which `urls` replace the profile's `start`, and `hosts` add to those of the start URLs."""
        start = tuple(dict.fromkeys(map(_typed, urls or profile.start)))
        if not start:
            raise InputError("There is no URL to start from.", "Give a URL or a sitemap, or `start` in the profile.")
        named = [*start, *map(_typed, [*profile.hosts, *hosts])]
        return cls(profile, start, frozenset(map(host_of, named)))

    @property
    def follows_links(self) -> bool:
        """Say whether links are followed. Sitemaps alone are taken as the whole list of pages."""
        return bool(self.profile.follow) or not all(map(is_sitemap, self.start))

    def is_article(self, url: str) -> bool:
        return (not self.profile.articles or _matches(self.profile.articles, url)) and not self._excludes(url)

    def wants(self, url: str) -> bool:
        """Say whether a URL is an article, or a page that may lead to some."""
        if host_of(url) not in self.hosts or _NOT_A_PAGE.search(urlsplit(url).path) or self._excludes(url):
            return False
        return not self.profile.follow or _matches(self.profile.follow, url) or self.is_article(url)

    def link(self, url: str) -> str | None:
        """Return the URL to visit for a link, or None if it is not wanted."""
        if self.profile.drop_parameters:
            url = url_query_cleaner(url, self.profile.drop_parameters, remove=True, unique=False)
        if self.profile.set_parameters:
            url = add_or_replace_parameters(url, self.profile.set_parameters)
        return url if self.wants(url) else None

    def _excludes(self, url: str) -> bool:
        return _matches(self.profile.exclude, url)


def _matches(patterns: Sequence[str], url: str) -> bool:
    """Say whether any pattern fits the URL's path and query, or the whole URL."""
    path = url[url.index("/", len("https://")) :]
    return any(re.search(pattern, path) or re.search(pattern, url) for pattern in patterns)


def _typed(text: str) -> str:
    """Return the URL for an address or a host as people type it."""
    text = text.strip()
    url = normalise_url(text if "://" in text else f"https://{text}")
    if url is None or text.startswith((".", "/")) or Path(text).exists():
        shown = re.sub(r"[^/]*@", "", text)
        raise InputError(
            f"'{shown}' is not a web address that can be crawled.",
            "Write it as https://example.org/page, with no user name or password. For files, use `medlex ingest`.",
        )
    return url

"""Reading a downloaded page: its links, or its title, text, labels and licence."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from urllib.parse import urljoin

from lxml import etree, html
from lxml.cssselect import CSSSelector
from w3lib.encoding import html_to_unicode

from medlex.inputs.formats.markup import plain_text
from medlex.inputs.scrape.scope import normalise_url
from medlex.inputs.scrape.settings import Profile

PRODUCT = "medlex"  # the token by which robots.txt and pages address us
_RIGHTS = 'meta[name="dcterms.license"], meta[name="dc.rights"], meta[name="DC.rights"]'
_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)  # browsers read on after these, and the parser would not
_normal = lru_cache(maxsize=4096)(normalise_url)  # a site's menus come again on every page


@dataclass(frozen=True)
class Article:
    title: str
    text: str
    labels: list[str]
    licence: str | None


def resolve_links(base: str, references: Iterable[str]) -> list[str]:
    """Return the distinct web addresses that these references lead to from `base`."""
    urls = []
    for reference in references:
        with suppress(ValueError):
            urls.append(_normal(urljoin(base, reference.strip())))
    return list(dict.fromkeys(filter(None, urls)))


def page_links(url: str, content_type: str, body: bytes) -> list[str]:
    """Return the URLs that a page links to, except those that are marked `rel="nofollow"`."""
    page = _parse(content_type, body)
    base = next(iter(resolve_links(url, page.xpath("//base/@href"))), url)
    links = page.xpath("//a[@href] | //area[@href] | //link[@rel='next'][@href]")
    return resolve_links(
        base, (one.get("href") for one in links if "nofollow" not in re.split(r"[\s,]", one.get("rel", "").lower()))
    )


def robots_rules(headers: Iterable[str], content_type: str, body: bytes) -> list[str]:
    """Return which of `nofollow` and `noindex` a page's headers and meta tags ask of all robots or of medlex."""
    words: set[str] = set()
    for header in headers:
        is_ours = True
        for part in header.lower().split(","):
            name, colon, rest = (piece.strip() for piece in part.partition(":"))
            if colon and re.fullmatch(r"[a-z][\w.-]*", name) and not name.startswith(("max-", "unavailable_after")):
                is_ours, part = name in (PRODUCT, "robots"), rest  # a robot's name holds for the rules after it
            words.update(part.split() if is_ours else ())
    if re.search(rb"(?i)robots|medlex|\0", body):  # spares most pages a parse
        words |= _meta_rules(_parse(content_type, body))
    return [rule for rule in ("nofollow", "noindex") if words & {rule, "none"}]


def _meta_rules(page: html.HtmlElement) -> set[str]:
    ours = (meta for meta in page.iter("meta") if meta.get("name", "").strip().lower() in ("robots", PRODUCT))
    return {
        word for meta in ours for word in re.split(r"[\s,;]+", re.sub(r":\s+", ":", meta.get("content", "").lower()))
    }


def sitemap_links(url: str, content_type: str, body: bytes) -> tuple[str, list[str]] | None:
    """Return a sitemap's kind (`sitemap` or `sitemap_index`) and its URLs, or None if the body is no sitemap.

    An RSS or Atom feed counts as a sitemap.
    """
    try:
        root = etree.fromstring(body.lstrip(), etree.XMLParser(resolve_entities=False, no_network=True))
    except etree.XMLSyntaxError:
        lines = html_to_unicode(content_type, body)[1].split()
        is_list = lines and all(line.lower().startswith(("http://", "https://")) for line in lines)
        return ("sitemap", resolve_links(url, lines)) if is_list else None
    if root.xpath("local-name()") in ("rss", "RDF", "feed"):
        return "sitemap", resolve_links(url, filter(None, map(_entry_link, root.iter("{*}item", "{*}entry"))))
    kind = {"urlset": "sitemap", "sitemapindex": "sitemap_index"}.get(root.xpath("local-name()"))
    return (kind, resolve_links(url, (loc.text for loc in root.iterfind("*/{*}loc") if loc.text))) if kind else None


def _entry_link(entry: etree._Element) -> str | None:
    """Return the page of a feed's entry, and not its comments or an enclosure."""
    for link in entry.iterfind("{*}link"):
        if link.get("rel", "alternate") == "alternate" and "html" in link.get("type", "html"):
            with suppress(ValueError):
                if address := (link.get("href") or link.text or "").strip():
                    return urljoin(link.base or "", address)
    guid = entry.find("guid")
    return guid.text if guid is not None and guid.get("isPermaLink") != "false" and "://" in (guid.text or "") else None


def extract(profile: Profile, url: str, content_type: str, body: bytes) -> Article:
    """Return a page's article. Its text is empty if nothing matched, or if the page asks not to be indexed."""
    page = _parse(content_type, body)
    if _meta_rules(page) & {"noindex", "none"}:
        return Article("", "", profile.unlabelled, None)
    title = next(iter(_texts(page, (*profile.title, "title", "h1"))), "")
    labels = _labels(page, profile)
    licence = _licence(page, url) or profile.licence
    for selector in profile.remove:
        for element in _compiled(selector)(page):
            element.clear(keep_tail=True)
    if profile.text:
        etree.strip_attributes(page, "hidden")  # closed tabs and accordions are part of an article
        text = "\n".join(_texts(page, profile.text))
    else:
        import trafilatura

        text = trafilatura.extract(page, include_comments=False) or ""
    return Article(" ".join(title.split()), text, labels, licence)


def _parse(content_type: str, body: bytes) -> html.HtmlElement:
    # Without huge_tree the parser drops all that lies deeper than 256 elements, which unclosed tags soon reach.
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    page = etree.fromstring(_EARLY_END.sub("", html_to_unicode(content_type, body)[1]).encode() or b" ", parser)
    return html.Element("html") if page is None else page


@cache
def _compiled(selector: str) -> CSSSelector:
    return CSSSelector(selector, translator="html")


def _texts(page: html.HtmlElement, selectors: Sequence[str]) -> list[str]:
    """Return the texts of the first selector that finds any. A match inside another match is not taken twice."""
    for selector in selectors:
        found = _compiled(selector)(page)
        matched = set(found)
        outermost = [element for element in found if matched.isdisjoint(element.iterancestors())]
        texts = [one.get("content", "").strip() if one.tag == "meta" else plain_text(one) for one in outermost]
        if any(texts):
            return [str(text) for text in texts if text]
    return []


def _labels(page: html.HtmlElement, profile: Profile) -> list[str]:
    labels = []
    for text in _texts(page, profile.labels):
        text = re.sub(profile.label_prefix, "", text, count=1) if profile.label_prefix else text
        labels += (re.sub(profile.label_separator, "\n", text) if profile.label_separator else text).splitlines()
    return list(dict.fromkeys(filter(None, map(str.strip, labels)))) or profile.unlabelled


def _licence(page: html.HtmlElement, url: str) -> str | None:
    links = (link.get("href") for link in _compiled('link[rel~="license"][href], a[rel~="license"][href]')(page))
    return next(iter(resolve_links(url, links) or _texts(page, [_RIGHTS])), None)

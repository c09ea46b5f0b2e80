"""Documents in markup: HTML pages, PubMed's citations and PMC's JATS articles."""

import posixpath
from typing import Any

from medlex.sources import limits
from medlex.sources.files import File
from medlex.sources.markup import Element, bare, parse_html, plain_text, require_shallow
from medlex.sources.records import Layout
from medlex.sources.rows import Place, Plain, Reject, Rows
from medlex.sources.xml_files import Xml

_NOT_PROSE = frozenset(("reflist", "texmath", "label", "objectid", "permissions", "supplementarymaterial", "alttext"))


def read_html(file: File, layout: Layout) -> Rows:
    """A page is one document: its main text, without menus, footers and scripts."""
    import trafilatura

    html = file.read_text(layout.settings.encoding, limits.LARGEST_PAGE)
    page, text, title = parse_html(html), "", ""
    try:
        if page is not None:
            require_shallow(page)
            title = plain_text(page.find("head/title"))
            text = trafilatura.extract(html, include_comments=False) or plain_text(page)
        yield Place(file.label), layout.row({"title": title}, id=_name(file), text=text)
    except Reject as reject:
        yield Place(file.label), reject


def read_pubmed(xml: Xml) -> Rows:
    def citation(record: Element) -> dict[str, Any]:
        pmid = record.find(".//{*}PMID")
        version = "1" if pmid is None else pmid.get("Version", "1")
        title = _first(record, ".//ArticleTitle", ".//BookTitle")
        metadata = {
            "title": title,
            "journal": _first(record, ".//Journal/Title"),
            "year": _first(record, ".//PubDate/Year", ".//PubDate/MedlineDate")[:4],
            "doi": _first(record, "*/ArticleIdList/ArticleId[@IdType='doi']"),
        }
        return xml.layout.row(
            metadata,
            id=plain_text(pmid) + ("" if version == "1" else f".{version}"),
            text=_lines([title, *_all(record, ".//Abstract/AbstractText")]),
            labels=_all(record, ".//MeshHeading/DescriptorName"),
        )

    return (xml.row(record, citation) for record in xml.records("PubmedArticle", "PubmedBookArticle"))


def read_jats(xml: Xml) -> Rows:
    def article(record: Element) -> dict[str, Any]:
        def identifier(*kinds: str) -> str:
            return _first(record, *(f"front/article-meta/article-id[@pub-id-type='{kind}']" for kind in kinds))

        pmc, title = identifier("pmc", "pmcid"), _first(record, "front/article-meta/title-group/article-title")
        parts = (
            part for path in ("front/article-meta/abstract", "body", "floats-group") for part in _all(record, path)
        )
        metadata = {
            "title": title,
            "journal": _first(record, "front/journal-meta//journal-title"),
            "year": _first(record, "front/article-meta/pub-date/year"),
            "pubmed_id": identifier("pmid"),
            "doi": identifier("doi"),
            "licence": _first(record, "front/article-meta/permissions/license"),
        }
        own_name = _name(xml.file) if xml.root == "article" else None
        return xml.layout.row(
            metadata,
            id=f"PMC{pmc.removeprefix('PMC')}" if pmc else identifier("pmid", "doi") or own_name,
            text=_lines([title, *parts]),
            labels=_all(record, "front/article-meta/kwd-group/kwd"),
        )

    records = [xml.whole()] if xml.root == "article" else xml.records("article")
    return (xml.row(record, article) for record in records)


def _prose(element: Element) -> str | None:
    """Citation marks are dropped, as they would be glued to the word before them."""
    name = bare(element.tag)
    return "" if name in _NOT_PROSE or (name == "xref" and element.get("ref-type") in ("bibr", "fn")) else None


def _all(record: Element, path: str) -> list[str]:
    anywhere = "/".join(step if step in ("", ".", "*") else f"{{*}}{step}" for step in path.split("/"))
    return [text for found in record.iterfind(anywhere) if (text := plain_text(found, _prose))]


def _first(record: Element, *paths: str) -> str:
    return next((text for path in paths for text in _all(record, path)), "")


def _lines(texts: list[str]) -> Plain:
    return Plain("\n".join(filter(None, texts)))


def _name(file: File) -> str:
    return posixpath.splitext(file.name.removesuffix(".gz"))[0]

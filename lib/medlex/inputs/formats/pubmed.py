"""The XML of PubMed, with its update files, and JATS, the XML of PubMed Central's full texts."""

import posixpath
import re
from functools import partial
from typing import Any

from medlex.inputs.columns import Layout
from medlex.inputs.formats.files import File
from medlex.inputs.formats.markup import Element, bare_name, descendants, plain_text
from medlex.inputs.formats.xml_files import XmlFile
from medlex.inputs.rows import DELETED, Deletion, NotedRow, Place, PlainText, Revision, RowNotes, Rows

_FORMULAS = frozenset(("inlineformula", "dispformula", "chemstruct", "inlinegraphic", "graphic", "fn", "attrib"))
_NOT_PROSE = frozenset(("reflist", "texmath", "label", "objectid", "permissions", "supplementarymaterial", "alttext"))


def position_in(file: File, count: int) -> str:
    """Return a key that sorts records as PubMed means them to be loaded: by file name, in any folder, then in order."""
    name = re.sub(r"\d+", lambda digits: digits[0].zfill(12), posixpath.basename(file.name))
    return f"{name}\t{file.label}\t{count:012}"


def _prose(element: Element) -> str | None:
    """Return what stands in the text for a formula or a citation mark, or None for any other element.

    A formula is set apart by spaces. A citation mark is dropped, as it would be glued to the word before it.
    """
    name = bare_name(element.tag)
    if name == "math":
        symbols = (plain_text(one) for one in descendants(element, "mi", "mn", "mo", "mtext"))
        return f" {' '.join(symbols)} "
    if name in _FORMULAS:
        return f" {plain_text(element, _prose)} "
    if name in _NOT_PROSE or (name == "xref" and element.get("ref-type") in ("bibr", "fn")):
        return " " if (element.tail or "")[:1].isalnum() else ""
    return None


def all_texts(record: Element, path: str) -> list[str]:
    anywhere = "/".join(step if step in ("", ".", "*") else f"{{*}}{step}" for step in path.split("/"))
    return [text for found in record.iterfind(anywhere) if (text := plain_text(found, _prose))]


def first_text(record: Element, *paths: str) -> str:
    return next((text for path in paths for text in all_texts(record, path)), "")


def joined_lines(texts: list[str]) -> PlainText:
    return PlainText("\n".join(filter(None, texts)))


def read_pubmed(xml: XmlFile) -> Rows:
    records = xml.records("PubmedArticle", "PubmedBookArticle", "DeleteCitation", "DeleteDocument")
    for count, record in enumerate(records):
        position = position_in(xml.file, count)
        if not bare_name(record.tag).startswith("delete"):
            yield xml.row(record, partial(_citation, xml.layout, position))
        elif not (xml.layout.settings.ignore_ids or xml.layout.settings.id_column):
            for pmid in record.iterfind("{*}PMID"):
                yield (
                    Place(xml.file.label, pmid.sourceline),
                    Deletion(DELETED, id=_id(pmid), fault=False, position=position),
                )


def _citation(layout: Layout, position: str, record: Element) -> NotedRow:
    title = first_text(record, ".//ArticleTitle", ".//BookTitle")
    metadata = {
        "title": title,
        "journal": first_text(record, ".//Journal/Title"),
        "year": first_text(record, ".//PubDate/Year", ".//PubDate/MedlineDate")[:4],
        "doi": first_text(record, "*/ArticleIdList/ArticleId[@IdType='doi']"),
    }
    row = layout.row(
        metadata,
        id=_id(record.find(".//{*}PMID")),
        text=joined_lines([title, *all_texts(record, ".//Abstract/AbstractText")]),
        labels=all_texts(record, ".//MeshHeading/DescriptorName"),
    )
    revised = "".join((part.text or "").strip().zfill(2) for part in record.iterfind("*/{*}DateRevised/*"))
    return NotedRow(row, RowNotes(revision=None if layout.settings.id_column else Revision(revised, position)))


def _id(pmid: Element | None) -> str:
    version = "1" if pmid is None else pmid.get("Version", "1")
    return ("" if pmid is None else pmid.text or "").strip() + ("" if version == "1" else f".{version}")


def read_jats(xml: XmlFile) -> Rows:
    def article(record: Element) -> dict[str, Any]:
        def identifier(*kinds: str) -> str:
            return first_text(record, *(f"front/article-meta/article-id[@pub-id-type='{kind}']" for kind in kinds))

        pmc, title = identifier("pmc", "pmcid"), first_text(record, "front/article-meta/title-group/article-title")
        parts = (
            part for path in ("front/article-meta/abstract", "body", "floats-group") for part in all_texts(record, path)
        )
        metadata = {
            "title": title,
            "journal": first_text(record, "front/journal-meta//journal-title"),
            "year": first_text(record, "front/article-meta/pub-date/year"),
            "pubmed_id": identifier("pmid"),
            "doi": identifier("doi"),
            "licence": first_text(record, "front/article-meta/permissions/license"),
        }
        own_name = xml.file.name_without_suffix if xml.root == "article" else None
        return xml.layout.row(
            metadata,
            id=f"PMC{pmc.removeprefix('PMC')}" if pmc else identifier("pmid", "doi") or own_name,
            text=joined_lines([title, *parts]),
            labels=all_texts(record, "front/article-meta/kwd-group/kwd"),
        )

    records = [xml.whole()] if xml.root == "article" else xml.records("article")
    return (xml.row(record, article) for record in records)

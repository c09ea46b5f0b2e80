"""An XML file in which text is replaced where it stands. A serialiser would respell its quotes, entities and tags."""

import codecs
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lxml import etree

from medlex.inputs.editing.editor import TextCopy
from medlex.inputs.editing.passages import CDATA, XML, StoredText
from medlex.inputs.formats.files import File
from medlex.inputs.formats.markup import Element
from medlex.inputs.formats.xml_files import SAFE_PARSING, Xml

_NOT_A_TAG = r"<!--.*?-->|<\?.*?\?>|<!\[CDATA\[(?P<cdata>.*?)\]\]>"
_MARKUP = re.compile(rf"""{_NOT_A_TAG}|<!DOCTYPE[^\[>]*|(?P<tag><[^!](?:"[^"]*"|'[^']*'|[^"'>]+)*+>)""", re.DOTALL)
_TEXT = re.compile(rf"{_NOT_A_TAG}|(?P<text>[^<]+)", re.DOTALL)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.-]+)""")


class _Extent(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class XmlCopy:
    def __init__(self, xml: Xml) -> None:
        self._copy = TextCopy(xml.file, xml.encoding or _own_encoding(xml.file), "xmlcharrefreplace")
        parser = etree.XMLParser(encoding="utf-8", **SAFE_PARSING)
        self.root = etree.fromstring(self._copy.text.lstrip("\ufeff \t\r\n").encode(), parser)
        self._extents: dict[Element, _Extent] = {}
        elements = self.root.iter("*")
        opened: list[tuple[Element, re.Match[str]]] = []
        for tag in (markup for markup in _MARKUP.finditer(self._copy.text) if markup["tag"]):
            if tag[0].startswith("</"):
                element, first = opened.pop()
                self._extents[element] = _Extent(*first.span(), *tag.span())
            elif tag[0].endswith("/>"):
                self._extents[next(elements)] = _Extent(tag.start(), tag.end(), tag.end(), tag.end())
            else:
                opened.append((next(elements), tag))

    def passages(
        self, element: Element, instead: Callable[[Element], list[StoredText] | None] = lambda child: None
    ) -> list[StoredText]:
        """The text within an element, at any depth. `instead` may give other passages in the place of a child."""
        found: list[StoredText] = []
        at = self._extents[element].content_start
        for child in element.iterchildren("*"):
            found += self._between(at, self._extents[child].start)
            found += self.passages(child, instead) if (others := instead(child)) is None else others
            at = self._extents[child].end
        return [*found, *self._between(at, self._extents[element].content_end)]

    def save(self) -> dict[File, bytes]:
        return self._copy.save()

    def _between(self, start: int, end: int) -> Iterator[StoredText]:
        for piece in _TEXT.finditer(self._copy.text, start, end):
            if piece.lastgroup:
                yield self._copy.passage(*piece.span(piece.lastgroup), CDATA if piece.lastgroup == "cdata" else XML)


def _own_encoding(file: File) -> str:
    with file.binary() as stream:
        start = stream.read(512)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return declared[1].decode() if (declared := _DECLARED.match(start)) else "utf-8"

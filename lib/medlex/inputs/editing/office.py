"""Changing the runs of text in a part of a workbook or a Word document."""

from lxml import etree

from medlex.inputs.editing.passages import StoredText
from medlex.inputs.formats.markup import Element
from medlex.inputs.formats.xml_files import SAFE_PARSING

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


class OfficeText:
    def __init__(self) -> None:
        self._runs: dict[Element, StoredText] = {}

    def passage(self, run: Element) -> StoredText:
        return self._runs.setdefault(run, StoredText(run.text or ""))

    def store(self) -> bool:
        """Put the changes into their elements, and tell whether there were any."""
        changed = {run: passage for run, passage in self._runs.items() if passage.splices}
        for run, passage in changed.items():
            run.text = passage.edited()
            run.set(_SPACE, "preserve")  # or a space at either end is dropped
        return bool(changed)


def parse_part(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(**SAFE_PARSING))


def serialised(root: Element) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)

"""Streaming an XML file record by record. No DTD is loaded, and no entity is resolved."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from lxml import etree

from medlex.core.errors import InputError
from medlex.inputs.columns import Layout
from medlex.inputs.formats import limits
from medlex.inputs.formats.files import File
from medlex.inputs.formats.markup import Element, bare_name, require_shallow
from medlex.inputs.rows import Place, Reject

T = TypeVar("T")
# huge_tree lifts libxml2's own limits, which a picture embedded in a question can pass. Ours hold instead.
SAFE_PARSING = {"resolve_entities": False, "load_dtd": False, "no_network": True, "huge_tree": True}
_BAD_BYTES = (etree.ErrorTypes.ERR_INVALID_ENCODING, etree.ErrorTypes.ERR_UNSUPPORTED_ENCODING)


class MalformedXml(InputError):
    """Damage in an XML file. It rejects a file of one record, but stops the run if it hides how many are lost."""

    def __init__(self, place: Place, reason: str) -> None:
        super().__init__(f"{place} {reason}.", "Correct it there, or export it again.")
        self.place, self.reject = place, Reject(reason, self.remedy)


class XmlFile:
    """An XML file, which is read in the encoding that it declares unless the user has named one."""

    def __init__(self, file: File, layout: Layout) -> None:
        self.file, self.layout = file, layout
        self.encoding = layout.settings.encoding if "encoding" in layout.settings.model_fields_set else None
        self.root = self._root()

    def _root(self) -> str:
        """Return the name of the outermost element, as `bare_name` spells it."""
        with closing(self._events(512, events=("start",))) as events:
            element = next(events)
        declared = element.getroottree().docinfo.internalDTD
        if declared is not None and declared.entities():
            raise InputError(
                f"{self.file.label} declares XML entities, and those are never resolved.",
                "Write their text in their place, and remove the DOCTYPE.",
            )
        return bare_name(element.tag)

    def records(self, *names: str) -> Iterator[Element]:
        """Yield each whole element of these names, in any namespace. It is emptied once the next is asked for."""
        for element in self._events(2**16, tag=[f"{{*}}{name}" for name in names]):
            yield element
            element.clear(keep_tail=True)

    def whole(self) -> Element:
        *_, root = self._events(2**16, whole=True)
        return root

    def row(self, element: Element, read: Callable[[Element], T]) -> tuple[Place, T | Reject]:
        """Return an element's place, and what `read` makes of it or the reject that it raises."""
        place = Place(self.file.label, element.sourceline)
        try:
            require_shallow(element)
            return place, read(element)
        except Reject as reject:
            return place, reject

    def _events(self, step: int, whole: bool = False, **options: Any) -> Any:
        events = {"events": ()} if whole else {}
        parser = etree.XMLPullParser(encoding=self.encoding and "utf-8", **SAFE_PARSING, **events, **options)
        pending = 0
        for piece in self._pieces(step):
            if (pending := pending + len(piece)) > limits.LARGEST_ROW:
                raise limits.too_large(f"A record of {self.file.label}", limits.LARGEST_ROW)
            fault = None
            try:
                root = parser.feed(piece) if piece else parser.close()
            except etree.XMLSyntaxError as error:
                fault = error.code, error.lineno
            for _, element in parser.read_events():
                pending = 0
                yield element
            # Told not to resolve entities, lxml passes over an undeclared one, and loses the rest of the file.
            logged = [(entry.type, entry.line) for entry in parser.feed_error_log.filter_from_fatals()]
            if fault := next(iter(logged), fault):
                raise self._error(*fault)
        if whole:
            yield root

    def _pieces(self, size: int) -> Iterator[bytes]:
        """Yield the file's bytes from the first that is not a space, and then b"" for the end."""
        with self.file.text(self.encoding) if self.encoding else self.file.binary() as stream:
            for number, piece in enumerate(iter(partial(stream.read, size), stream.read(0))):
                data: Any = piece.encode() if isinstance(piece, str) else piece
                yield data if number else data.lstrip() or b" "
        yield b""

    def _error(self, code: int, line: int) -> InputError:
        place = Place(self.file.label, line)
        if code in _BAD_BYTES:
            remedy = "Save it as UTF-8, or name its encoding with --encoding (such as cp1252)."
            return InputError(f"{place} is not text in UTF-8 or in the encoding that the file declares.", remedy)
        if code == etree.ErrorTypes.ERR_UNDECLARED_ENTITY:
            return MalformedXml(place, "uses an XML entity, and those are never resolved")
        if code == etree.ErrorTypes.ERR_RESOURCE_LIMIT:
            return MalformedXml(place, f"is nested deeper than the limit of {limits.DEEPEST} levels")
        return MalformedXml(place, "is not well-formed XML")

"""What a format provides so that its files can be written back."""

import codecs
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from medlex.inputs.cells import parsed
from medlex.inputs.columns import Layout, unnested
from medlex.inputs.editing.passages import Splice, StoredText, Syntax, backslash_syntax, json_syntax, spliced
from medlex.inputs.formats.files import File
from medlex.inputs.records import Record
from medlex.inputs.rows import Place


@dataclass(frozen=True)
class FileItem:
    """An item as its format's reader gave it. `number` counts the rows of its file from 0, rejects included."""

    place: Place
    number: int
    row: Mapping[str, Any]
    record: Record


@dataclass(frozen=True)
class ItemPassages:
    """Where the parts of an item are stored, each in reading order."""

    stem: list[StoredText]
    options: list[StoredText]
    key: list[StoredText] = field(default_factory=list)
    metadata: Callable[[str], list[StoredText]] = lambda name: []


class Editor(Protocol):
    """A bank file that is open for changes. It is asked for passages, which are given splices, and is then saved."""

    def passages(self, item: FileItem) -> ItemPassages: ...

    def save(self) -> dict[File, bytes]:
        """The new content of the file, and of any that it links to, before compression."""


class TextCopy:
    """A text file with its own line ends, encoding and byte-order mark."""

    def __init__(self, file: File, encoding: str, errors: str = "replace") -> None:
        """A character that the encoding lacks is written by `errors`. Reading the copy back shows if it was lost."""
        self._errors = errors
        data = file.read_bytes()
        self._file, self._codec = file, _keeping_the_mark(encoding, data)
        self.text = data.decode(self._codec)
        self._passages: dict[tuple[int, int], tuple[StoredText, Callable[[str], str]]] = {}

    @property
    def as_read(self) -> str:
        """The text as a reader gets it, but with a space for each character that a reader drops, so places agree."""
        return self.text.replace("\ufeff", " ").replace("\r\n", " \n").replace("\r", "\n")

    def line_starts(self) -> list[int]:
        return [start.end() for start in re.finditer("(?:^|\r\n?|\n)\ufeff?", self.text)]

    def passage(self, start: int, end: int, *syntaxes: Syntax, finish: Callable[[str], str] = str) -> StoredText:
        """`finish` is applied to it if it has changed."""
        return self._passages.setdefault((start, end), (StoredText(self.text[start:end], syntaxes), finish))[0]

    def save(self) -> dict[File, bytes]:
        is_windows = self.text.count("\r\n") == self.text.count("\n") > 0
        splices = []
        for (start, end), (passage, finish) in self._passages.items():
            if passage.splices:
                text = finish(passage.edited())
                splices.append(Splice(start, end, re.sub("\r?\n", "\r\n", text) if is_windows else text))
        text = spliced(self.text, sorted(splices))
        return {self._file: text.encode(self._codec, self._errors)} if splices else {}


def table_passages(item: FileItem, layout: Layout, cell: Callable[[str], list[StoredText]]) -> ItemPassages:
    """The passages of a row of any table. `cell` gives those under one header."""
    columns = layout.columns(tuple(unnested(item.row)), item.place)

    def prose(*headers: str | None) -> list[StoredText]:
        return [_holding_a_list(one).holding_html() for header in filter(None, headers) for one in cell(header)]

    key = columns.roles.get("answer")
    kept_apart = {columns.metadata.get(name) for name in item.record.metadata}
    return ItemPassages(
        prose(*(header for header in columns.text if header not in kept_apart)),
        prose(columns.roles.get("options"), *columns.options.values()) or prose(key, *columns.wrong),
        prose(key),
        lambda name: prose(columns.metadata.get(name)),
    )


_JSON_LIST, _PYTHON_LIST = json_syntax(), backslash_syntax("'\"")


def _holding_a_list(passage: StoredText) -> StoredText:
    """A cell may hold its options as JSON or as Python prints them."""
    text = passage.text
    if not {_JSON_LIST, _PYTHON_LIST} & set(passage.syntaxes) and parsed(text) is not text:
        try:
            json.loads(text)
            passage.syntaxes += (_JSON_LIST,)
        except ValueError:
            passage.syntaxes += (_PYTHON_LIST,)
    return passage


def _keeping_the_mark(encoding: str, data: bytes) -> str:
    """The codec that takes a byte-order mark for a character, and so writes the same one again."""
    name = codecs.lookup(encoding).name.removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return f"{name}-be" if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else f"{name}-le"
    return name

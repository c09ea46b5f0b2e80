"""From a row of any file to a record: which column is which, and what its values mean."""

import ast
import json
import math
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import takewhile
from typing import Any, Literal

from pydantic import Field, field_validator

from medlex.core.config import Settings
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.sources.markup import without_tags
from medlex.sources.rows import Place, Plain, Reject

Kind = Literal["corpus", "items"]

# The first name of a role wins outright. Two of its other names in one file are ambiguous.
_ID = ("id", "item_id", "question_id", "qid", "doc_id", "document_id", "article_id", "pmid", "uid")
_LABELS = ("labels", "label", "tags", "categories")
USUAL_NAMES: dict[Kind, dict[str, tuple[str, ...]]] = {
    "corpus": {
        "text": ("text", "body", "content", "abstract", "document", "article", "report", "stem", "question"),
        "id": _ID,
        "labels": _LABELS,
    },
    "items": {
        "text": ("stem", "question", "text", "vignette", "item_stem", "question_stem", "question_text", "item_text"),
        "id": _ID,
        "labels": _LABELS,
        "options": ("options", "choices"),
        "answer": ("answer", "key", "correct_answer", "answer_key", "correct"),
    },
}
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_NUMPY_LIST = re.compile(rf"\[(?:(?:{_QUOTED})\s*)+\]")
# Spark NLP holds about 400 bytes for each token of a text, so a whole corpus in one text would exhaust the heap.
LONGEST_TEXT = 500_000
NO_TEXT = "has no text"
_OPTION_COLUMN = re.compile(r"(?:option_?|choice_?|answer_|op(?=[a-e]$))([a-z]|\d\d?)")
# Columns that hold the rest of a stem.
_VIGNETTE = ("vignette", "shared_vignette", "clinical_vignette", "case_text", "scenario", "passage", "stimulus")
_LEAD_IN = ("lead_in", "leadin")
_PROSE = re.compile(r"(?:\S+\s+){6}|\S+\s.*[.:]$|.*\?$")
_RIVALS = frozenset(name for roles in USUAL_NAMES.values() for role in ("text", "id") for name in roles[role])


class InputSettings(Settings):
    """How to read users' files. A column that is not named here is recognised by its usual names."""

    text_column: str | None = None
    id_column: str | None = None
    labels_column: str | None = None
    options_column: str | None = None
    answer_column: str | None = None
    ignore_ids: bool = Field(False, description="Identify rows by their content, not by a column.")
    encoding: str = "utf-8"
    sheet: str | None = Field(None, description="The sheet of a workbook. By default, each that has a column of text.")
    append: bool = Field(False, description="The input is a partial batch, and what it lacks is not retired.")
    allow_retire: bool = Field(False, description="Accept an export that lacks more than `max_retired` of its bank.")
    max_retired: float = Field(0.2, ge=0, le=1, description="The share of a named bank that one export may retire.")
    max_rejected: float = Field(0.1, ge=0, le=1, description="A run stops if a larger share of its rows is faulty.")

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError as error:
            raise ValueError(f"there is no encoding named {name}") from error
        return name


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Item ID`, `item-id` and `ItemID` are all `item_id`."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", "_", header)
    return re.sub(r"[\W_]+", "_", spaced.lower()).strip("_") or header.strip()


@dataclass(frozen=True)
class Columns:
    """What each header is for. `text` may be in parts, and `metadata` is by the name that it is kept under."""

    text: tuple[str, ...]
    roles: dict[str, str]
    options: dict[str, str]
    metadata: dict[str, str]


@dataclass(frozen=True)
class Layout:
    """The rules that make records of one kind."""

    kind: Kind
    settings: InputSettings
    _known: dict[tuple[str, ...], Columns] = field(default_factory=dict, compare=False, repr=False)

    def names(self, role: str) -> tuple[str, ...]:
        named = getattr(self.settings, f"{role}_column")
        return (column_name(named),) if named else USUAL_NAMES[self.kind][role]

    def has(self, role: str, headers: Iterable[str]) -> bool:
        return any(column_name(header) in self.names(role) for header in headers)

    def row(self, metadata: Mapping[str, str], **parts: Any) -> dict[str, Any]:
        """A row from a format that knows its own text and id. A flag may still name a field of its metadata."""
        row = {column_name(name): value for name, value in metadata.items()}
        for role, value in parts.items():
            if role not in USUAL_NAMES[self.kind]:
                row[role] = value
            elif role != "id" or not self.settings.ignore_ids:
                name = self.names(role)[0]
                row[name] = row.get(name, value) if getattr(self.settings, f"{role}_column") else value
        return row

    def header_score(self, cells: Iterable[str]) -> int:
        """How many roles these cells name. Zero unless the text's column is among them."""
        names = {column_name(cell) for cell in cells if len(cell) < 100}
        found = [role for role in USUAL_NAMES[self.kind] if names.intersection(self.names(role))]
        return len(found) if "text" in found else 0

    def roles(self, columns: Iterable[str], where: str) -> dict[str, str]:
        """The column of each role that is present, among names that `column_name` has tidied."""
        present = set(columns)
        roles: dict[str, str] = {}
        for role in USUAL_NAMES[self.kind]:
            usual = self.names(role)
            found = [name for name in usual if name in present and name not in roles.values()]
            if role == "id" and self.settings.ignore_ids:
                continue
            if role == "text" and len(found) > 1:  # a vignette beside a question is no rival, but its first part
                found = [name for name in found if name != "vignette"]
            if len(found) == 1 or usual[0] in found:
                roles[role] = found[0]
            elif found and role in ("text", "id"):
                raise InputError(
                    f"{where} has both '{found[0]}' and '{found[1]}', and either could be the {role}.",
                    f"Name the right one with --{role}-column.",
                )
        return roles

    def require(self, headers: Iterable[str], where: str) -> None:
        """Fail unless the text's column, and each one that the user named, is there."""
        headers = list(headers)
        roles = self.roles(map(column_name, headers), where)
        for role in USUAL_NAMES[self.kind]:
            named = getattr(self.settings, f"{role}_column")
            if role not in roles and (named or role == "text"):
                wanted = f"'{named}'" if named else f"for the text (such as {', '.join(self.names(role)[:3])})"
                # With no header row the cells are item text, which no message may quote.
                are_names = all(len(header) <= 40 and len(header.split()) <= 4 for header in headers)
                has = f"Its columns are: {', '.join(headers)}." if are_names else "It seems to have no header row."
                raise InputError(f"{where} has no column {wanted}. {has}", f"Name the right one with --{role}-column.")

    def columns(self, headers: tuple[str, ...], where: object) -> Columns:
        if headers not in self._known:
            if len(self._known) > 1000:
                self._known.clear()
            self._known[headers] = self._columns(headers, str(where))
        return self._known[headers]

    def record(self, row: Mapping[str, Any] | Reject, place: Place) -> dict[str, Any]:
        """The row as it is stored. Raises `Reject`."""
        if isinstance(row, Reject):
            raise row
        row = unnested(row)
        columns = self.columns(tuple(row), place)
        identity = None
        try:
            identity = as_text(row[columns.roles["id"]]) or None if "id" in columns.roles else None
            content = self._content(row, columns)
        except UnicodeError as error:  # binary cells, and JSON escapes of half a character
            raise Reject("holds text that is not valid Unicode", "Export it again as UTF-8.", identity) from error
        except Reject as reject:
            reject.id = identity
            raise
        text_hash = fingerprint(content["text"])
        content_hash = fingerprint(content | {"text": text_hash})
        hashes = {"content_hash": content_hash, "text_hash": text_hash}
        return {"id": identity or content_hash, **hashes, **content, "source": str(place)}

    def parts(self, record: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The record, or a very long document cut at line ends or spaces into `id#1`, `id#2` and so on."""
        text, start, number = record["text"], 0, 0
        if len(text) <= LONGEST_TEXT:
            yield record
            return
        while start < len(text):
            stop, number = start + LONGEST_TEXT, number + 1
            if stop < len(text):
                stop = next((at for gap in "\n " if (at := text.rfind(gap, start + 1, stop)) > 0), stop)
            text_hash = fingerprint(text[start:stop])
            content_hash = fingerprint(text_hash, record["labels"], record["metadata"])
            hashes = {"text_hash": text_hash, "content_hash": content_hash}
            yield record | hashes | {"id": f"{record['id']}#{number}", "text": text[start:stop]}
            start = stop

    def _columns(self, headers: tuple[str, ...], where: str) -> Columns:
        rest: dict[str, str] = {}
        for header in headers:
            if (name := column_name(header)) in rest:
                raise InputError(f"{where} has two columns named '{name}'.", "Rename or remove one of them.")
            rest[name] = header
        roles = {role: rest.pop(name) for role, name in self.roles(rest, where).items()}
        text = [roles.pop("text")] if "text" in roles else []
        options = {}
        if self.kind == "items":
            if text and not self.settings.text_column:
                after = _LEAD_IN if column_name(text[0]) not in ("stem", "item_stem") else (*_LEAD_IN, "question")
                text = [*(rest[n] for n in _VIGNETTE if n in rest), *text, *(rest[n] for n in after if n in rest)]
            matches = filter(None, map(_OPTION_COLUMN.fullmatch, rest))
            options = {one[1].upper(): rest[one[0]] for one in sorted(matches, key=lambda one: one[1].zfill(2))}
            if not options and "b" in rest:
                options = {
                    letter.upper(): rest[letter] for letter in takewhile(rest.__contains__, string.ascii_lowercase)
                }
        return Columns(tuple(text), roles, options, dict(sorted(rest.items())))

    def _content(self, row: Mapping[str, Any], columns: Columns) -> dict[str, Any]:
        if any(isinstance(row[header], Mapping) and header not in columns.metadata.values() for header in columns.text):
            raise Reject("has a nested object for its text", "Name a column of text with --text-column.")
        is_item = self.kind == "items"
        parts = {header: _paragraphs(row[header], is_item) for header in columns.text}
        if len(parts) > 1:
            parts = _joined(parts, columns)
        if not (text := "\n".join(parts.values())):
            raise Reject(NO_TEXT, "Check --text-column.")
        if is_item and len(text) > LONGEST_TEXT:
            reason = f"has a stem longer than the limit of {LONGEST_TEXT:,} characters"
            raise Reject(reason, "Give each item a row or a file of its own.")
        picked = {role: row[header] for role, header in columns.roles.items()}
        used, options = set(parts), _options(picked["options"]) if "options" in picked else {}
        if not options and columns.options:
            options = _options({label: row[header] for label, header in columns.options.items()})
            used.update(columns.options.values())
        rest = ((name, as_text(row[header])) for name, header in columns.metadata.items() if header not in used)
        return {
            "text": text,
            "labels": list(filter(None, _split(picked["labels"], "[;|]"))) if "labels" in picked else [],
            "options": options,
            "answer": as_text(picked.get("answer")) or None,
            "metadata": {name: cell for name, cell in rest if cell},
        }


def unnested(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """With the fields of a `metadata` object as columns of their own."""
    if not isinstance(inner := row.get("metadata"), dict):
        return row
    taken = _RIVALS.union(map(column_name, row))  # no field may be taken for the row's text or id
    fields = {column_name(str(key)): value for key, value in inner.items()}
    fields = {f"metadata_{name}" if name in taken else name: value for name, value in fields.items()}
    return {header: value for header, value in row.items() if header != "metadata"} | fields


def option_label(position: int) -> str:
    return string.ascii_uppercase[position] if position < 26 else str(position + 1)


def _joined(parts: dict[str, str], columns: Columns) -> dict[str, str]:
    """The parts of a stem that belong in it: not a vignette's mere number or title, nor one that it already holds."""
    stem = next(text for header, text in parts.items() if header not in columns.metadata.values())
    return {
        header: text
        for header, text in parts.items()
        if stem and (header not in columns.metadata.values() or (_PROSE.match(text) and text not in stem))
    }


def as_text(value: Any) -> str:
    """A cell as the text that a person would have typed; empty for a missing value."""
    if type(value) is str and value.isascii() and "\r" not in value:  # nearly every cell
        return value.strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | tuple | Mapping):
        return as_text(json.dumps(value, ensure_ascii=False, default=str)) if value else ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).replace("\r\n", "\n").replace("\r", "\n").strip()
    text.encode()  # fail here, where the row is known, on what Arrow would refuse later
    return text


def _paragraphs(value: Any, may_be_html: bool) -> str:
    if isinstance(value, bytes):
        value = value.decode()
    text = "\n".join(map(as_text, value)).strip() if isinstance(value, list) else as_text(value)
    return str(without_tags(text)) if may_be_html and not isinstance(value, Plain) else text


def _parsed(value: Any) -> Any:
    """A list or mapping that a flat file holds as JSON, or as Python or numpy prints it."""
    if isinstance(value, str) and (text := value.strip()).startswith(("[", "{")):
        if _NUMPY_LIST.fullmatch(text):  # with no commas, Python would read its strings as one
            text = f"[{','.join(re.findall(_QUOTED, text))}]"
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def _split(value: Any, separators: str) -> list[str]:
    value = _parsed(value)
    return list(map(as_text, value if isinstance(value, list | tuple) else re.split(separators, as_text(value))))


def _options(value: Any) -> dict[str, str]:
    value = _parsed(value)
    if isinstance(value, list) and value and all(isinstance(one, Mapping) and len(one) == 2 for one in value):
        value = {key: [one.get(key) for one in value] for key in value[0]}
    if isinstance(value, Mapping):
        # Hugging Face's data sets hold two lists side by side.
        pair = next((pair for pair in (("label", "text"), ("key", "value")) if set(value) == set(pair)), None)
        options = zip(*(_split(value[key], "[|]") for key in pair), strict=False) if pair else value.items()
    else:
        texts = _split(value, r"\||\n+")
        labels = string.ascii_uppercase if len(texts) <= 26 else map(str, range(1, len(texts) + 1))
        options = zip(labels, texts, strict=False)
    return {as_text(label): shown for label, text in options if (shown := _paragraphs(text, True))}

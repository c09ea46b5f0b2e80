"""From a row of any file to a record: which column is which, and what its values mean."""

import ast
import json
import math
import re
import string
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from pydantic import Field, field_validator

from medlex.core.config import Settings
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint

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
_OPTION_COLUMN = re.compile(r"(?:option|choice)_?([a-z]|\d\d?)")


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
class Layout:
    """The rules that make records of one kind."""

    kind: Kind
    settings: InputSettings

    def names(self, role: str) -> tuple[str, ...]:
        named = getattr(self.settings, f"{role}_column")
        return (column_name(named),) if named else USUAL_NAMES[self.kind][role]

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

    def record(self, row: Mapping[str, Any], where: str) -> dict[str, Any] | None:
        """The row as it is stored, or None if it has no text."""
        try:
            return self._record(row, where)
        except UnicodeError as error:  # binary cells, and JSON escapes of half a character
            raise InputError(f"{where} holds text that is not valid Unicode.", "Export it again as UTF-8.") from error

    def parts(self, record: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The record, or a very long document cut at line ends or spaces into `id#1`, `id#2` and so on."""
        text, start, number = record["text"], 0, 0
        if len(text) <= LONGEST_TEXT:
            yield record
            return
        if self.kind == "items":
            cause = f"The stem at {record['source']} has more than {LONGEST_TEXT:,} characters."
            raise InputError(cause, "Give each item a row or a file of its own.")
        while start < len(text):
            stop, number = start + LONGEST_TEXT, number + 1
            if stop < len(text):
                stop = next((at for gap in "\n " if (at := text.rfind(gap, start + 1, stop)) > 0), stop)
            text_hash = fingerprint(text[start:stop])
            content_hash = fingerprint(text_hash, record["labels"], record["metadata"])
            hashes = {"text_hash": text_hash, "content_hash": content_hash}
            yield record | hashes | {"id": f"{record['id']}#{number}", "text": text[start:stop]}
            start = stop

    def _record(self, row: Mapping[str, Any], where: str) -> dict[str, Any] | None:
        values: dict[str, Any] = {}
        for header, value in row.items():
            name = column_name(header)
            if name in values:
                raise InputError(f"{where} has two columns named '{name}'.", "Rename or remove one of them.")
            values[name] = value
        if isinstance(values.get("metadata"), Mapping):
            values = {column_name(key): value for key, value in values.pop("metadata").items()} | values
        picked = {role: values.pop(name) for role, name in self.roles(values, where).items()}
        if isinstance(picked.get("text"), Mapping):
            raise InputError(f"The text at {where} is a nested object.", "Name a column of text with --text-column.")
        text = _paragraphs(picked.get("text"))
        if not text:
            return None
        options = _options(picked.get("options"))
        if self.kind == "items" and not options:
            options = _option_columns(values)
        content = {
            "text": text,
            "labels": list(filter(None, _split(picked.get("labels"), "[;|]"))),
            "options": options,
            "answer": as_text(picked.get("answer")) or None,
            "metadata": {name: cell for name, value in sorted(values.items()) if (cell := as_text(value))},
        }
        text_hash = fingerprint(text)
        content_hash = fingerprint(content | {"text": text_hash})
        identity = {"id": as_text(picked.get("id")) or content_hash, "content_hash": content_hash}
        return identity | content | {"text_hash": text_hash, "source": where}


def as_text(value: Any) -> str:
    """A cell as the text that a person would have typed; empty for a missing value."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, list | tuple | Mapping):
        return as_text(json.dumps(value, ensure_ascii=False, default=str)) if value else ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    text = str(value).replace("\r\n", "\n").strip()
    text.encode()  # fail here, where the row is known, on what Arrow would refuse later
    return text


def _paragraphs(value: Any) -> str:
    if isinstance(value, bytes):
        return as_text(value.decode())
    return "\n".join(map(as_text, value)).strip() if isinstance(value, list) else as_text(value)


def _parsed(value: Any) -> Any:
    """A list or mapping that a flat file holds as JSON, or as Python or numpy prints it."""
    if isinstance(value, str) and (text := value.strip()).startswith(("[", "{")):
        if _NUMPY_LIST.fullmatch(text):  # with no commas, Python would read its strings as one
            text = f"[{','.join(re.findall(_QUOTED, text))}]"
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, SyntaxError, TypeError):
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
    return {as_text(label): as_text(text) for label, text in options if as_text(text)}


def _option_columns(values: dict[str, Any]) -> dict[str, str]:
    """Take columns such as `Option A` out of the metadata."""
    matches = [match for name in values if (match := _OPTION_COLUMN.fullmatch(name))]
    return _options({match[1].upper(): values.pop(match[0]) for match in matches})

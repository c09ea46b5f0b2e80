"""What a cell's value means: text or a list."""

import ast
import json
import math
import re
from collections.abc import Mapping
from typing import Any

from medlex.inputs.formats.markup import without_tags
from medlex.inputs.rows import PlainText

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+[eE][-+]?|[eE][-+])0{0,2}[0-4]")
_NUMPY_LIST = re.compile(rf"\[(?:(?:{_QUOTED})\s*)+\]")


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


def as_prose(value: Any, may_be_html: bool) -> str:
    if isinstance(value, bytes):
        value = value.decode()
    text = "\n".join(map(as_text, value)).strip() if isinstance(value, list) else as_text(value)
    return str(without_tags(text)) if may_be_html and not isinstance(value, PlainText) else text


def parsed(value: Any) -> Any:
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


def as_list(value: Any, separators: str) -> list[str]:
    value = parsed(value)
    return list(map(as_text, value if isinstance(value, list | tuple) else re.split(separators, as_text(value))))


def as_metadata(value: Any) -> str:
    """As `as_text`, with a number that a spreadsheet or a statistics package wrote as 3.0E+01 spelt out."""
    text = as_text(value)
    return f"{float(text.replace(',', '.')):.15g}" if _SCIENTIFIC.fullmatch(text) else text

"""Warnings that a file was read, but not as its owner meant. Each is worded to follow a place, and quotes no item."""

import re
from collections import Counter

from medlex.inputs.settings import Kind

NO_KEY = "has options and no key. Mark the key in the file, or name its column with --answer-column"
MANY_ITEMS = "looks like many items, but was read as one. Give each a row, or number them and letter their options"
MANY_DOCUMENTS = (
    "looks like many documents, but was read as one. Give the file the suffix of its format, such as .jsonl or .csv, "
    "or export it as MEDLINE, RIS or XML"
)

# A single document or item has at most one line of each of these kinds, so each kind is counted on its own.
_RECORD = (
    r"(?P<pmid>PMID[-:] *\d)|(?P<ris>TY +- )|(?P<json>\{\"[^\n]{1,40}\": )|(?P<tag><(?:DOC|doc|PubmedArticle)[ >])"
)
_KEY = r"(?P<key>(?i:(?:correct )?answer|ans|key) ?: ?\(?[A-Ha-h]\b)"
_IN_DOCUMENTS = re.compile(rf"\n(?:{_RECORD}|{_KEY}|(?P<smart>\.I \d))")
_IN_ITEMS = re.compile(
    rf"\n[ \t]*(?:{_RECORD}|{_KEY}|(?P<gift>::[^\n:]*::)|(?P<option>\*?\(?[Bb][.)] )"
    r"|(?P<number>(?i:question|item|q) ?\d+\b|\d+[.)] [^\n]*\?[ \t]*(?=\n|$)))"
)
_PATIENT_OR_QUESTION = re.compile(r"(?P<patient>\bAn? \d{1,3}[- ](?:year|month|week|day)s?[- ]old\b)|\?")
_PATIENT_LINE = re.compile(r"\n[ \t]*(?:\S{1,12}[.):,;\t] ?)?\"?An? \d{1,3}[- ](?:year|month|week|day)s?[- ]old\b")


def looks_like_many(text: str, kind: Kind) -> bool:
    """Say whether a text that was read as one item or document seems to hold several."""
    if "\n" in text:
        lines = Counter(
            line.lastgroup for line in (_IN_ITEMS if kind == "items" else _IN_DOCUMENTS).finditer(f"\n{text}")
        )
        if max(lines.values(), default=0) >= (2 if kind == "items" else 3):
            return True
    if kind != "items":
        return False
    if "\t" in text and sum("\tincorrect" in line for line in text.lower().split("\n")) > 1:  # Blackboard's rows
        return True
    if text.count("?") > 1:  # a patient and a question, and then another patient and another question
        order = "".join("p" if one.lastgroup else "?" for one in _PATIENT_OR_QUESTION.finditer(text))
        if order.count("p?") > 1:
            return True
    return text.count("\n") > 1 and len(_PATIENT_LINE.findall(f"\n{text}")) > 2

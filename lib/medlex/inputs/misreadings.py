"""Signs that a file was read, but not as its owner meant, and the rule by which too many of them refuse it.

Each warning is worded to follow a place, and quotes no item.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from medlex.core.errors import InputError
from medlex.inputs.columns import Layout, unnested
from medlex.inputs.rows import NotedRow, Reject, Rows, notes_of
from medlex.inputs.settings import Kind

NO_KEY = "has options and no key. Mark the key in the file, or name its column with --answer-column"
MANY_ITEMS = "looks like many items, but was read as one. Give each a row, or number them and letter their options"
MANY_DOCUMENTS = (
    "looks like many documents, but was read as one. Give the file the suffix of its format, such as .jsonl or .csv, "
    "or export it as MEDLINE, RIS or XML"
)
STRAY_KEY = "has a key that is none of its options. Correct the key, or check --options-column and --answer-column"
ONE_OPTION = "has only one option. Give each option a column or a line of its own, or put | between them"
MERGED_OPTIONS = "has an option that seems to hold another. Give each option a column or a line of its own"
SAME_STEM = "has no options, and the stem of the row above. If each row is an option, give each item one row"
ANSWER_IN_STEM = "has a line of its key or feedback in its stem. Move that below the options, or to a column of its own"
OUT_OF_SEQUENCE = "breaks the numbering of the questions. Check that no question there was lost or split"
NO_ID = "has no id, though most questions of its file have one. Check that each id went to the right question"
UNREAD_TEXT = (
    "is beside text that is in no item, as is much of its file. "
    "If that text holds questions, number them and letter their options"
)
SPARE_KEYS = "is the last question, but the list of keys has numbers that no question has. Check that none was lost"

# An item with one of these is not the item that its author wrote.
_GRAVE = (MANY_ITEMS, STRAY_KEY, ONE_OPTION, MERGED_OPTIONS, SAME_STEM)
_MOST_GRAVE = 0.5
_MOST_UNREAD, _FEW_WORDS = 0.2, 25
_OF_AN_OPTION = re.compile(r"answer|option|choice|response|reply|distract|alternative|correct|^key$", re.IGNORECASE)
_KEY_PARTS = re.compile(r"[,;|&/+\n]| and | or ")
_KEY_LABEL = re.compile(r"(?:(?:option|choice|answer|opt|op|ans)[ _]?)?\(?([a-z]|\d\d?)(?:[.):].*| [-–] .*)?")
_LABEL_WITHIN = re.compile(r"\S(\s+)\*?\(?([A-Ha-h])[.)]\s")
_NUMBER_WITHIN = re.compile(r"\S(?:\t|  )\s*\*?\(?(\d)[.)]\s")
_ANSWER_LINE = re.compile(r"\n(?:[~@] [A-Z]|(?i:(?:correct )?answer|ans) ?: ?\(?[A-Ha-h][.)]?(?:\n|$))")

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


class Tally(NamedTuple):
    """What is known of one question of a typed exam. `check_typed_exam` adds to its `warnings`."""

    number: int
    """This is 0 if the question has none."""
    has_id: bool
    unread_words: int
    """The number of words beside the question that are in no item."""
    warnings: list[str]


def item_warnings(stem: str, options: Mapping[str, str], key: str | None) -> tuple[str, ...]:
    """Return the warnings for an item, in any format, whose parts do not fit together."""
    signs = {
        ONE_OPTION: len(options) == 1,
        NO_KEY: options and not key,
        STRAY_KEY: options and key and not _names_options(key, options),
        MERGED_OPTIONS: _are_merged(options),
        ANSWER_IN_STEM: _ANSWER_LINE.search(stem),
        MANY_ITEMS: looks_like_many(stem, "items"),
    }
    return tuple(warning for warning, is_seen in signs.items() if is_seen)


def check_typed_exam(questions: Sequence[Tally], words: int, has_spare_keys: bool) -> None:
    """Warn of gaps in an exam's numbers or ids, of text that no item took, and of keys that no question took."""
    has_numbers = 2 * sum(bool(one.number) for one in questions) >= len(questions)
    for above, one in zip([0, *(one.number for one in questions)], questions, strict=False):
        # A file may start from any number, and each of its sections from 1.
        if has_numbers and (not one.number or (above and one.number not in (1, above + 1))):
            one.warnings.append(OUT_OF_SEQUENCE)
    has_ids = 2 * sum(one.has_id for one in questions) > len(questions)
    is_much_unread = sum(one.unread_words for one in questions) > _MOST_UNREAD * words
    for one in questions:
        if has_ids and not one.has_id:
            one.warnings.append(NO_ID)
        if is_much_unread and one.unread_words > _FEW_WORDS:
            one.warnings.append(UNREAD_TEXT)
    if has_spare_keys and questions:
        questions[-1].warnings.append(SPARE_KEYS)


def noting_repeated_stems(rows: Rows, layout: Layout) -> Rows:
    """Yield a table's rows, with a warning on each that has no options and gives the stem above another answer."""
    above: dict[str, Any] = {}
    for place, row in rows:
        if isinstance(row, Reject):
            yield place, row
            continue
        columns, notes = layout.columns(tuple(cells := unnested(row)), place), notes_of(row)
        has_options = columns.options or columns.wrong or "options" in columns.roles
        is_repeat = not has_options and all(cells[name] and cells[name] == above.get(name) for name in columns.text)
        differs = is_repeat and any(_OF_AN_OPTION.search(name) and cells[name] != above.get(name) for name in cells)
        yield place, NotedRow(row, replace(notes, warnings=(*notes.warnings, SAME_STEM))) if differs else row
        above = dict(cells)


def refusal(
    warnings: Mapping[str, tuple[int, str]], items: int, max_rejected: float, override: str = "give --max-rejected 1"
) -> InputError | None:
    """Refuse a bank in which most items have the same grave sign, since then it is the reading that is wrong.

    `warnings` gives the number of items with each warning, and the place of the first. One item with a wrong key is a
    slip, even in a file of its own.
    """
    for warning in _GRAVE:
        count, place = warnings.get(warning, (0, ""))
        if count > max(_MOST_GRAVE, max_rejected) * items and (count > 1 or warning == MANY_ITEMS):
            what, _, remedy = warning.partition(". ")
            return InputError(
                f"{count:,} of {items:,} items seem to be misread: {place} {what}. Nothing was changed.",
                f"{remedy}. If they are right as they are, {override}.",
            )
    return None


def _names_options(key: str, options: Mapping[str, str]) -> bool:
    """Say whether a key names one or more of the options, by label or by text, in any usual spelling."""
    if key in options or key in options.values():
        return True
    labels = {label.casefold() for label in options}
    texts = {_plain(text) for text in options.values()}

    def is_option(part: str) -> bool:
        part = _plain(part)
        label = _KEY_LABEL.fullmatch(part)
        is_run = len(part) <= len(labels) + part.count(" ") and set(part.replace(" ", "")) <= labels  # such as "AC"
        is_truth = part in ("t", "f") and {"true", "false"} <= texts
        return part in labels or part in texts or is_run or is_truth or bool(label and label[1] in labels)

    # A matching question's key is pairs such as "lung: A; gut: B", whose first halves may hold anything.
    is_matching = ": " in key and is_option(key.rpartition(": ")[2])
    return is_option(key) or is_matching or all(map(is_option, _KEY_PARTS.split(key)))


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).strip("[]'\"*. ")


def _are_merged(options: Mapping[str, str]) -> bool:
    """Say whether the options hold the labels that would come after their own. One alone may be "E. coli"."""
    following = chr(ord("A") + len(options))
    within = {one[2].upper(): one[1] for text in options.values() for one in _LABEL_WITHIN.finditer(text)}
    if any(str(len(options) + 1) in _NUMBER_WITHIN.findall(text) for text in options.values()):
        return True
    is_first = min(within, default="") == following  # else the options letter parts of their own
    return is_first and (within[following] not in (" ", "\n") or chr(ord(following) + 1) in within)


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
    if text.count("?") > 1 and text.count("old") > 1:  # a patient and a question, and then another of each
        order = "".join("p" if one.lastgroup else "?" for one in _PATIENT_OR_QUESTION.finditer(text))
        if order.count("p?") > 1:
            return True
    return text.count("\n") > 1 and len(_PATIENT_LINE.findall(f"\n{text}")) > 2

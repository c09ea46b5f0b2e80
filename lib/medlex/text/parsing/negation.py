"""Which tokens of a stem are not affirmed: cue words, in the manner of NegEx, whose scope ends with their phrase."""

from collections.abc import Iterator
from typing import NamedTuple

from medlex.text import grammar
from medlex.text.lemmas import Lemmatiser
from medlex.text.parsing.scopes import ParsedStem
from medlex.text.phrases import Lists, listed_phrases
from medlex.text.tokens import END, Text

_CUE_LISTS = ("negations", "negations_after", "false_negations", "scope_ends", "hypotheticals")
_NEGATIVE_ANSWERS = grammar.words(
    "no none never nil negative neg deny not non n nope absent unknown 0 false ø nonsmoker"
)
_BARE_ANSWERS = grammar.words("no none never nil negative neg denied absent")
_ENDS_ITEM = grammar.words(", ; . ) |")
_MINUS = grammar.words("- – − ‐")
_LEADS_ANSWER = _MINUS | {"(", ",", "…"}
_EMPTY_BOXES = grammar.words("☐ □ ø ∅")
_MARKS = _BARE_ANSWERS | _MINUS | _EMPTY_BOXES | {"]"}


class NegatedTokens(NamedTuple):
    """`denied` has token positions. `unaffirmed` is true for each token that is denied or only supposed."""

    denied: set[int]
    unaffirmed: list[bool]


class Negation:
    def __init__(self, lists: Lists, lemmatise: Lemmatiser) -> None:
        self._cues = listed_phrases(lists, _CUE_LISTS, lemmatise)

    def find(self, stem: ParsedStem) -> NegatedTokens:
        """Find what is not affirmed. A cue is outside every scope, so "denies" is still something the stem says."""
        text = stem.text
        found = list(self._cues.find(text))
        ends = {start for start, _, role in found if role == "scope_ends"}
        false = {at for start, end, role in found if role == "false_negations" for at in range(start, end)}
        cues = {start for start, _, role in found if role == "negations"}
        scopes = [*_answered_no(stem, ends), *_marked_absent(text)]
        supposed: set[int] = set()
        for start, end, role in found:
            if role == "hypotheticals" and start not in false:
                supposed.update(_scope_after(stem, start, end, ends))
            elif role == "negations" and start not in false:
                scopes.append(_scope_after(stem, start, end, ends))
            elif role == "negations_after" and end - 1 not in false and _looks_back(text, start, end):
                scopes.append(_scope_before(stem, start, ends))
        denied = set[int]().union(*scopes) - cues
        unaffirmed = [False] * len(text.words)
        for at in denied | (supposed - cues):
            unaffirmed[at] = True
        return NegatedTokens(denied, unaffirmed)


def _scope_after(stem: ParsedStem, cue: int, start: int, ends: set[int]) -> range:
    text = stem.text
    word = text.words[cue]
    if word == "non":
        return range(start, min(start + 1, len(text.words)))
    if text.word(start) in (",", ")", "|") or (stem.opens_field(start) and not text.word(cue - 1).isalpha()):
        return range(0)  # the cue is a whole answer
    if word in ("neither", "none", "nobody") or (word, text.word(start)) == ("no", "one"):
        clause = stem.clauses.at(cue)
        if cue == clause.subject and clause.verbs:  # "Neither he nor his wife smokes"
            return range(start, stem.scope_end(clause.verbs[0], ends))
    # A cue may head a list: "Denies: tobacco, alcohol", or the same with a line for each.
    if text.word(start) == ":":
        return stem.lines_below(start) or range(start, stem.scope_end(start + 1, ends))
    return range(start, stem.scope_end(start, ends))


def _looks_back(text: Text, start: int, end: int) -> bool:
    """Not so in "is negative for cocaine", "Lungs: no wheeze" or "with free fluid"."""
    if text.words[start] == "free":
        return text.gap_before(start) in ("-", "‐", "‑")
    if text.words[start] == ":":
        return text.word(end) in _ENDS_ITEM
    return text.word(end) != "for"


def _scope_before(stem: ParsedStem, cue: int, ends: set[int]) -> range:
    """The subject of "is negative": the whole of it for "are", else its last part."""
    text = stem.text
    if text.words[cue] == "free":
        return range(max(cue - 1, 0), cue)
    is_plural = text.words[cue] in ("are", "were")
    first = max(stem.clauses.at(cue - 1).subject if cue else 0, text.sentence_start(cue))
    at = cue
    while at > first and at - 1 not in ends and not stem.clauses.is_finite(at - 1):
        if text.words[at - 1] in (";", ":") or (text.words[at - 1] in (",", "and") and not is_plural):
            break
        at -= 1
    return range(at, cue)


def _answered_no(stem: ParsedStem, ends: set[int]) -> Iterator[range]:
    """The labels of fields whose value is a denial, unless it goes on to an exception: "none except wine"."""
    text = stem.text
    for label, value in stem.fields:
        start = value.start + (text.word(value.start) in ("(", "[", "currently", "patient", "pt", "he", "she"))
        start += text.word(start) in ("lifelong", "lifetime", "-")
        start += text.word(start) in grammar.AUXILIARIES and text.word(start + 1) in ("not", "never")
        if not value or start >= value.stop or ends.intersection(range(start, min(start + 3, value.stop))):
            continue
        word = text.lemmas[start]
        is_number = word == "0" and (text.word(start + 1) in _MINUS | {"to"} or text.word(start + 1).isdigit())
        is_bare_minus = word in _MINUS and text.word(start + 1) in _ENDS_ITEM
        if (word in _NEGATIVE_ANSWERS and not is_number) or is_bare_minus:
            yield label


def _marked_absent(text: Text) -> Iterator[range]:
    """Items of a checklist that are marked as absent: "tobacco none", "tobacco (-)", "(-) tobacco", "[ ] tobacco"."""
    for at, word in enumerate(text.words):
        if word not in _MARKS:
            continue
        if word in _BARE_ANSWERS:
            end = at
            while at - end < 3 and text.word(end - 1) in _LEADS_ANSWER:
                end -= 1
            item = _item(text, end - 1, -1)
            if text.word(at + 1) in _ENDS_ITEM and text.word(item.start - 1) in _ENDS_ITEM | {":"}:
                yield item
        elif word in _MINUS and text.word(at - 1) in ("(", "[") and text.word(at + 1) in (")", "]"):
            is_first = text.word(at - 2) in _ENDS_ITEM | {":"} or "\n" in text.gap_before(at - 1)
            yield _item(text, at + 2, 1) if is_first else _item(text, at - 2, -1)
        elif word in _MINUS and text.word(at + 1) == "ve":
            yield _item(text, at + 2 + (text.word(at + 2) == "for"), 1) or _item(text, at - 1, -1)
        elif word in _EMPTY_BOXES or (word == "]" and text.word(at - 1) == "["):
            yield _item(text, at + 1, 1)


def _item(text: Text, at: int, step: int) -> range:
    """Up to four words from a position, forwards or backwards."""
    end = at
    while abs(end - at) < 4 and text.word(end) != END and text.word(end).isalpha():
        if text.words[end] in grammar.AUXILIARIES or text.words[end] in grammar.SUBJECTS:
            break
        end += step
    return range(at, end) if step > 0 else range(end + 1, at + 1)

"""A text's tokens, with a mark on those that it denies and on those that it says of somebody other than the patient.

"No effusion. Her father had gout." gives `no:effusion`, `father` and `other:gout`. The marks come from the reading
that the audit uses. A text is cut into passages, which are mostly single sentences. Only those that have a cue are
parsed, and one that comes again is not parsed again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple

import numpy as np
from pydantic import Field

from medlex.core.arrays import Longs
from medlex.core.memo import Memo
from medlex.text.mark_runs import IS_DENIED, IS_OF_OTHERS
from medlex.text.parsing.negation import DENYING_SIGN
from medlex.text.phrases import Lists
from medlex.text.reading import Reader, ReaderSettings
from medlex.text.sentences import blanked, words_of
from medlex.text.token_rules import TokenSettings

DENIED, OF_OTHERS = "no:", "other:"
"""The marks, which go before a token. A token with both has them in this order. No token holds a colon of its own."""

_PREFIXES = ("", DENIED, OF_OTHERS, DENIED + OF_OTHERS)  # by the bits of a run's marks

StoredLists = dict[str, list[str]]
_Cut = tuple[tuple[int, ...], tuple[str, ...]]  # the marks and the text of each of a passage's runs

# A text is cut only where a sentence surely ends. The reading finds the other ends within each piece.
_SENTENCE_END = re.compile(r"\.(?:(?<=\w\w\w\.)(?<!approx\.)(?<![Mm]rs\.)|(?<=[)%]\.))\s+")
# A heading, which is a short line or one that ends in a colon, is read together with the lines below it.
_SECTION = re.compile(r"^([^\n.]{1,49}|.*:[ \t\r]*)(\n(?:[^\r\n].*\n?){1,40})", re.MULTILINE)
# No heading governs more than this of a paragraph, so the reading would gain nothing from having the rest with it.
_START_OF_PARAGRAPH = re.compile(r"^.{800}", re.MULTILINE)
# Any text that has a heading matches one of these, which are far quicker to search for.
_SHORT_LINE, _COLON_ENDS_LINE = re.compile(r"\n[^\n.]{1,49}+\n"), re.compile(r":[ \t\r]*+\n")
_SENTENCES_KEPT = _SURE_TOKENS_KEPT = 20_000
_LONGEST_KEPT = 400
_MAY_DENY, _NAMES_OTHER = 1, 2
_DENIES = 4  # what the words that do the denying have in place of marks


class MarkSettings(ReaderSettings):
    marks: bool = Field(False, description="Give denied findings, and other people's, vectors of their own.")

    def rules(self) -> MarkRules | None:
        return MarkRules(self.lists()) if self.marks else None


@dataclass(frozen=True)
class MarkRules:
    """The word lists by which a model reads a text. They are stored whole, so it does not change when medlex's do."""

    lists: Lists

    def stored(self) -> StoredLists:
        return {name: sorted(entries) for name, entries in self.lists.items()}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Sequence[str]] | None) -> MarkRules | None:
        return None if stored is None else cls({name: frozenset(entries) for name, entries in stored.items()})


class RunsOfTexts(NamedTuple):
    """Stretches of text with the `marks` of each. Those of text `i` are from `bounds[i]` to `bounds[i + 1]`."""

    stretches: list[str]
    marks: Longs
    bounds: Longs


class Marker:
    """Marks the tokens that `tokenise` gives. The words that deny are dropped, as the mark stands for them."""

    def __init__(self, rules: MarkRules, tokenise: Callable[[str], list[str]]) -> None:
        self._reader, self._tokenise = Reader(stored=rules.lists), tokenise
        self._cues_of_word = Memo(self._cues_in_word)
        self._sure_tokens: set[str] = set()
        self._remembered = lru_cache(_SENTENCES_KEPT)(self._tokens_of_passage)

    def tokens(self, text: str) -> list[str]:
        return [_PREFIXES[marks] + token for marks, tokens in self.tokens_by_run(text) for token in tokens]

    def tokens_by_run(self, text: str) -> list[tuple[int, list[str]]]:
        """Return the marks and the tokens of each of a text's runs."""
        runs: list[tuple[int, list[str]]] = []
        for passage in _passages(text):
            runs += self._remembered(passage) if len(passage) <= _LONGEST_KEPT else self._tokens_of_passage(passage)
        return runs

    def runs(self, texts: Sequence[str]) -> RunsOfTexts:
        """Return the runs of one or more texts, not yet tokenised. For many texts it is far quicker than `tokens`."""
        passages: list[str] = []
        bounds = [0]
        for text in texts:
            passages += _passages(text)
            bounds.append(len(passages))
        cues = self._cues_of_each(passages)
        places = np.flatnonzero(cues).tolist()
        cued = dict(zip(map(passages.__getitem__, places), cues[places].tolist(), strict=True))
        read = {passage: self._read(passage, kinds) for passage, kinds in cued.items()}
        stretches: list[str] = []
        marks: list[int] = []
        sizes, done = np.ones(len(passages), np.int64), 0
        for at in places:
            own_marks, own = read[passages[at]]
            stretches += passages[done:at]
            stretches += own
            marks += [0] * (at - done)
            marks += own_marks
            sizes[at], done = len(own), at + 1
        stretches += passages[done:]
        marks += [0] * (len(passages) - done)
        return RunsOfTexts(stretches, np.array(marks, np.int64), np.append(0, sizes.cumsum())[bounds])

    def _tokens_of_passage(self, passage: str) -> list[tuple[int, list[str]]]:
        cues = _MAY_DENY if DENYING_SIGN.search(passage) else 0
        for more in set(map(self._cues_of_word.__getitem__, words_of(passage.lower()))):
            cues |= more
        if not cues:
            return [(0, self._tokenise(passage))]
        marks, stretches = self._read(passage, cues)
        return list(zip(marks, map(self._tokenise, stretches), strict=True))

    def _cues_of_each(self, passages: list[str]) -> Longs:
        from medlex.text.chunks import chunks_of, joined

        chunks, ids, bounds = chunks_of(joined(passages), lambda encoded: blanked(encoded.lower()))
        of_chunks = np.fromiter(map(self._cues_of_word.__getitem__, chunks), np.int8, len(chunks))[ids]
        places, cues = np.flatnonzero(of_chunks), np.zeros(len(passages), np.int64)
        np.bitwise_or.at(cues, np.searchsorted(bounds, places, side="right") - 1, of_chunks[places])
        cues[list(compress(count(), map(DENYING_SIGN.search, passages)))] |= _MAY_DENY
        return cues

    def _cues_in_word(self, chunk: str) -> int:
        """Tell whether a word may deny, or name another person. Beyond ASCII, a chunk may hold several words."""
        reader, cues = self._reader, 0
        for word in [chunk] if chunk.isascii() else words_of(chunk.lower()):
            lemma = reader.lemmatise(word)
            if lemma in reader.negation.key_lemmas or word == "cannot":
                cues |= _MAY_DENY
            elif lemma in reader.ownership.key_lemmas:
                cues |= _NAMES_OTHER
        return cues

    def _read(self, passage: str, cues: int) -> _Cut:
        """Return the marks and the text of a passage's runs, given the kinds of cue that it has."""
        reading = self._reader.read(passage)
        spans = reading.text.spans
        marks = [0] * len(spans)
        if cues & _NAMES_OTHER and self._reader.ownership.has_cue(reading.text):
            for at in compress(count(), reading.of_others):
                marks[at] = IS_OF_OTHERS
        # A cue that denies nothing is a word like any other.
        if cues & _MAY_DENY and (denied := reading.negation.denied - reading.negation.cues):
            for at in denied:
                marks[at] |= IS_DENIED
            for at in reading.negation.cues:
                marks[at] = _DENIES
        if any(marks):
            firsts = [0, *compress(count(1), map(ne, marks, marks[1:]))]
            starts = [0, *(spans[first][0] for first in firsts[1:]), len(passage)]
            runs = zip(map(marks.__getitem__, firsts), pairwise(starts), strict=True)
            kept = [(mark, passage[start:end]) for mark, (start, end) in runs if mark != _DENIES]
            if any(self._has_token(stretch) for _, stretch in kept):  # "Not this" denies only a stop word.
                return tuple(mark for mark, _ in kept), tuple(stretch for _, stretch in kept)
        return (0,), (passage,)

    def _has_token(self, stretch: str) -> bool:
        """Tell whether text gives a token. Words that were tokens before settle it, which is far quicker."""
        chunks = stretch.split()
        if not self._sure_tokens.isdisjoint(chunks):
            return True
        tokens = self._tokenise(stretch)
        if len(self._sure_tokens) < _SURE_TOKENS_KEPT:
            self._sure_tokens.update(word for word in tokens if word.islower() and word in chunks)
        return bool(tokens)


def _passages(text: str) -> list[str]:
    if "\n" not in text or not (_SHORT_LINE.search(f"\n{text}") or _COLON_ENDS_LINE.search(text)):
        return _SENTENCE_END.split(text)
    passages: list[str] = []
    done = 0
    while section := _SECTION.search(text, done):
        *before, heading = _SENTENCE_END.split(section[1])
        stop = section.end()
        paragraph = _START_OF_PARAGRAPH.search(text, section.start(2), stop)
        if cut := paragraph and _SENTENCE_END.search(text, paragraph.end(), stop):
            stop = cut.end()
        passages += (
            *_SENTENCE_END.split(text[done : section.start()]),
            *before,
            heading + text[section.start(2) : stop],
        )
        done = stop
    return passages + _SENTENCE_END.split(text[done:])


def split_mark(token: str) -> tuple[str, str]:
    """Return a token's marks, which may be empty, and the token without them."""
    marks, colon, word = token.rpartition(":")
    return marks + colon, word


def marked_tokens(text: str) -> list[str]:
    """Return a text's marked tokens by the packaged word lists and the clinical token rules. It needs no model."""
    return _packaged_marker().tokens(text)


@lru_cache(1)
def _packaged_marker() -> Marker:
    rules = TokenSettings(clinical=True, keep_numerals=True).rules()
    return Marker(MarkRules(ReaderSettings().lists()), rules.tokenise)

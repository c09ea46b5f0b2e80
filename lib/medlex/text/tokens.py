"""The one tokeniser of stems. Unlike the bulk token rules, it keeps punctuation and offsets."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Set
from itertools import compress, count
from operator import itemgetter
from typing import NamedTuple

import regex

from medlex.text.lemmas import Lemmatiser
from medlex.text.sentences import PLACEHOLDER, plain_text

END = "."
"""The token for whatever ends a sentence."""

BLANK = "_"
"""The token for a placeholder in a de-identified note."""
LOOKAHEAD = 60
"""No rule looks further than this many tokens, so that the time to read a sentence is linear in its length."""

_WORD = r"[\p{L}\p{M}\p{N}]"
# A hyphen inside a compound is no token, so that "rock-climbing" and "rock climbing" read alike.
_TOKEN = regex.compile(
    r"[A-Za-z]++(?=[ ,.])|"  # most tokens, by the quickest test
    rf"\d++(?:[.,]\d+)+{_WORD}*|[wW]/(?:[oO](?:ut|UT)?(?!{_WORD}))?|{_WORD}+|{PLACEHOLDER}|(?<={_WORD})['’](?i:s|t|d|ll|ve|re|m)(?!{_WORD})"
    rf"|\n(?=\s*+[^\p{{Ll}}])|[^\s\p{{Cf}}\-‐‑–]|(?<!{_WORD})[\-‐‑–]|[\-‐‑–](?!{_WORD})"
)
# One match that captures every token takes a third of the time of a match for each.
_ALL_TOKENS = regex.compile(rf"(?: ?+(?:({_TOKEN.pattern})|[\s\S]))*+")
_SPELLINGS = {"'t": "not", "’t": "not", "’s": "'s", "cannot": "not", "\n": END, "?": END, "!": END, "’": "'"}
_SPELLINGS |= {"w/o": "without", "w/out": "without", "w/": "with"}
_MARGIN = [END] * LOOKAHEAD


class Text:
    """A text's tokens. `ends` has the positions of those that end a sentence.

    `word(at)` and `lemma(at)` also take positions up to `LOOKAHEAD` beyond either end, where they give a sentence end.
    """

    __slots__ = ("ends", "lemma", "lemmas", "source", "spans", "word", "words")

    def __init__(
        self, source: str, words: list[str], lemmas: list[str], spans: list[tuple[int, int]], ends: list[int]
    ) -> None:
        self.source, self.words, self.lemmas, self.spans, self.ends = source, words, lemmas, spans, ends
        # The rules call these more than anything else. A negative position wraps round into the margin.
        self.word: Callable[[int], str] = (words + _MARGIN).__getitem__
        self.lemma: Callable[[int], str] = (lemmas + _MARGIN).__getitem__

    def sentence(self, at: int) -> range:
        """Return the tokens of the sentence around a position, without its end."""
        number = bisect_left(self.ends, at)
        start = self.ends[number - 1] + 1 if number else 0
        return range(start, self.ends[number] if number < len(self.ends) else len(self.words))

    def rest_of_sentence(self, start: int) -> range:
        return range(start, min(self.sentence(start).stop, start + LOOKAHEAD))

    def sentence_start(self, at: int) -> int:
        return max(self.sentence(at).start, at - LOOKAHEAD)

    def places_of(self, words: Set[str]) -> Iterator[int]:
        """Yield the positions of these words. It is several times as quick as a loop over every token."""
        return compress(count(), map(words.__contains__, self.words))

    def token_at(self, offset: int) -> int:
        """Return the position of the token at an offset of the source, or of the next token."""
        return bisect_right(self.spans, offset, key=itemgetter(1))

    def written(self, at: int) -> str:
        """Return a token as the stem has it: an end may be a full stop, a question mark or a line break."""
        return self.source[slice(*self.spans[at])] if 0 <= at < len(self.words) else ""

    def gap_before(self, at: int) -> str:
        """Return the spaces or the hyphen between a token and the one before."""
        return self.source[self.spans[at - 1][1] : self.spans[at][0]] if 0 < at < len(self.words) else ""


class Compound(NamedTuple):
    word: str
    start: int
    end: int


def split(text: str) -> list[str]:
    """Return the words of a list entry, as `tokenise` would see them in a stem."""
    if text.isalpha() and text not in _SPELLINGS:
        return [text.lower()]
    return [_SPELLINGS.get(word, word) for word in _TOKEN.findall(text.lower())]


def tokenise(source: str, lemmatise: Lemmatiser) -> Text:
    tokens = _ALL_TOKENS.match(source)
    assert tokens is not None
    spans = tokens.spans(1)
    # Tokens are lowered one by one because lowering can change a string's length, and so the offsets.
    words = list(map(str.lower, tokens.captures(1)))
    ends: list[int] = []
    sentence_ends = set(plain_text(source).sentence_ends if "." in words or "\n" in words else ())
    dropped = 0
    for place in [place for place, word in enumerate(words) if not word.isalnum() or word == "cannot"]:
        at = place - dropped
        word = words[at]
        if word in (".", "\n") and spans[at][0] not in sentence_ends:
            del words[at], spans[at]
            dropped += 1
            continue
        words[at] = BLANK if word[0] in "_*[<{" and len(word) > 1 else _SPELLINGS.get(word, word)
        if words[at] == END:
            ends.append(at)
    return Text(source, words, lemmatise.each(words), spans, ends)


def compounds(plain: str, start: int = 0, stop: int | None = None) -> list[Compound]:
    """Return the tokens between two offsets, joining those that only a hyphen or a stop parts: "45-year-old"."""
    found: list[Compound] = []
    for token in _TOKEN.finditer(plain, start, stop):
        first, end = token.span()
        is_joined = first > 1 and plain[first - 1] in "-." and plain[first - 2].isalnum() and plain[first].isalnum()
        if is_joined and first - 2 >= start:
            if found[-1].word == ".":
                found.pop()
            first = found.pop().start
        if token[0] != "\n":
            found.append(Compound(plain[first:end], first, end))
    return found

"""A stem as tokens, each with its offsets. Unlike the bulk token rules, this keeps punctuation."""

from bisect import bisect_left
from dataclasses import dataclass

import regex

from medlex.audit.wording.lemmas import Lemmatiser
from medlex.text.patients.language import PLACEHOLDER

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
_TITLES = frozenset(["mr", "mrs", "ms", "dr", "st", "vs", "approx"])


@dataclass(frozen=True, slots=True)
class Text:
    source: str
    words: list[str]
    lemmas: list[str]
    spans: list[tuple[int, int]]
    ends: list[int]
    """The positions of the tokens that end a sentence."""

    def word(self, at: int) -> str:
        """The word at a position; beyond either end lies a sentence end."""
        return self.words[at] if 0 <= at < len(self.words) else END

    def lemma(self, at: int) -> str:
        return self.lemmas[at] if 0 <= at < len(self.lemmas) else END

    def sentence(self, at: int) -> range:
        """The tokens of the sentence around a position, without its end."""
        number = bisect_left(self.ends, at)
        start = self.ends[number - 1] + 1 if number else 0
        return range(start, self.ends[number] if number < len(self.ends) else len(self.words))

    def rest_of_sentence(self, start: int) -> range:
        return range(start, min(self.sentence(start).stop, start + LOOKAHEAD))

    def sentence_start(self, at: int) -> int:
        return max(self.sentence(at).start, at - LOOKAHEAD)

    def written(self, at: int) -> str:
        """A token as the stem has it: an end may be a full stop, a question mark or a line break."""
        return self.source[slice(*self.spans[at])] if 0 <= at < len(self.words) else ""

    def gap_before(self, at: int) -> str:
        """The spaces or the hyphen between a token and the one before."""
        return self.source[self.spans[at - 1][1] : self.spans[at][0]] if 0 < at < len(self.words) else ""


def split(text: str) -> list[str]:
    """The words of a list entry, as `read` would see them in a stem."""
    if text.isalpha() and text not in _SPELLINGS:
        return [text.lower()]
    return [_SPELLINGS.get(word, word) for word in _TOKEN.findall(text.lower())]


def read(source: str, lemmatise: Lemmatiser) -> Text:
    tokens = _ALL_TOKENS.match(source)
    assert tokens is not None
    spans = tokens.spans(1)
    # Tokens are lowered one by one because lowering can change a string's length, and so the offsets.
    words = list(map(str.lower, tokens.captures(1)))
    ends: list[int] = []
    dropped = 0
    for place in [place for place, word in enumerate(words) if not word.isalnum() or word == "cannot"]:
        at = place - dropped
        word, (_, end) = words[at], spans[at]
        if word == "." and at and _abbreviates(words[at - 1], source[end : end + 2]):
            del words[at], spans[at]
            dropped += 1
            continue
        words[at] = BLANK if word[0] in "_*[<{" and len(word) > 1 else _SPELLINGS.get(word, word)
        if words[at] == END:
            ends.append(at)
    return Text(source, words, lemmatise.each(words), spans, ends)


def _abbreviates(word: str, following: str) -> bool:
    """Whether the full stop is that of "Mrs. Lee" or "S. aureus", rather than of "hepatitis B. She"."""
    if word in _TITLES:
        return word != "ms" or following[1:].islower() or following[1:] in ("_", "[")
    return len(word) == 1 and word.isalpha() and following.lstrip()[:1].islower()

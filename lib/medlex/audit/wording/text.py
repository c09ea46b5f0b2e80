"""A stem as a row of tokens that remember their place. Unlike the bulk token rules, this keeps punctuation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import regex

END = "."
"""The token for whatever ends a sentence."""

_WORD = r"[\p{L}\p{M}\p{N}]"
# A hyphen inside a compound is no token, so that "rock-climbing" and "rock climbing" read alike.
_TOKEN = regex.compile(
    rf"\d+(?:[.,]\d+)+{_WORD}*|{_WORD}+|(?<={_WORD})['’](?i:s|t|d|ll|ve|re|m)(?!{_WORD})"
    rf"|\n(?=\s*+[^\p{{Ll}}])|[^\s\p{{Cf}}\-‐‑–]|(?<!{_WORD})[\-‐‑–]|[\-‐‑–](?!{_WORD})"
)
_SPELLINGS = {"'t": "not", "’t": "not", "’s": "'s", "cannot": "not", "\n": END, "?": END, "!": END, "’": "'"}
_TITLES = frozenset(["mr", "mrs", "ms", "dr", "st", "vs", "approx"])


@dataclass(frozen=True, slots=True)
class Text:
    source: str
    words: list[str]
    lemmas: list[str]
    spans: list[tuple[int, int]]

    def word(self, at: int) -> str:
        """The word at a position; beyond either end lies a sentence end."""
        return self.words[at] if 0 <= at < len(self.words) else END

    def lemma(self, at: int) -> str:
        return self.lemmas[at] if 0 <= at < len(self.lemmas) else END

    def rest_of_sentence(self, start: int) -> Iterator[int]:
        while self.word(start) != END:
            yield start
            start += 1

    def sentence_start(self, at: int) -> int:
        while self.word(at - 1) != END:
            at -= 1
        return at


def split(text: str) -> list[str]:
    """The words of a list entry, as `read` would see them in a stem."""
    if text.isalpha() and text not in _SPELLINGS:
        return [text.lower()]
    return [_SPELLINGS.get(word, word) for word in _TOKEN.findall(text.lower())]


def read(source: str, lemmatise: Callable[[str], str]) -> Text:
    words: list[str] = []
    spans: list[tuple[int, int]] = []
    for match in _TOKEN.finditer(source):
        # Tokens are lowered one by one because lowering can change a string's length, and so the offsets.
        word = match[0].lower()
        if word == "." and words and _abbreviates(words[-1], source[match.end() : match.end() + 2]):
            continue
        words.append(_SPELLINGS.get(word, word))
        spans.append(match.span())
    return Text(source, words, list(map(lemmatise, words)), spans)


def _abbreviates(word: str, following: str) -> bool:
    """Whether the full stop is that of "Mrs. Lee" or "S. aureus", rather than of "hepatitis B. She"."""
    if word in _TITLES:
        return word != "ms" or following[1:].islower()
    return len(word) == 1 and word.isalpha() and following.lstrip()[:1].islower()

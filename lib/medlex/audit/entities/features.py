"""What the trained tagger sees of each token: its spelling, its neighbours, and its other uses in the text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

# Part of a tagger's file. Its weights belong to these features, so new ones are a new version, and these must stay.
VERSION = 1

_TOKEN = regex.compile(r"[\p{L}\p{M}\p{N}]+|\S")
_SENTENCE_END = regex.compile(r"\n|(?<=\S[.?!])\s+(?=\p{Lu})")
_NEARBY = 10  # sentences, about an abstract: IOB files seldom mark where documents end
_REACH = 4
_LONG_WORD = 7

Span = tuple[int, int]


class _Word(NamedTuple):
    plain: str
    shape: str
    spelling: tuple[str, ...]
    look: tuple[str, ...]


def split_sentences(text: str) -> list[list[Span]]:
    """The places of each sentence's tokens. A token is a run of letters and digits, or one other character."""
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    found = ([token.span() for token in _TOKEN.finditer(text, *cuts[at : at + 2])] for at in range(len(cuts) - 1))
    return [sentence for sentence in found if sentence]


def token_features(text: str, spans: Sequence[Sequence[Span]]) -> Iterator[list[str]]:
    sentences = [[text[start:end] for start, end in sentence] for sentence in spans]
    definitions = [dict(abbreviations(tokens)) for tokens in sentences]
    uses = [_uses(tokens) for tokens in sentences]
    for number, tokens in enumerate(sentences):
        nearby = slice(max(0, number - _NEARBY), number + _NEARBY + 1)
        long_forms = {short: words for defined in definitions[nearby] for short, words in defined.items()}
        padded = [_word(token) for token in ("^",) * _REACH + (*tokens,) + ("$",) * _REACH]
        for at, token in enumerate(tokens):
            features = _in_place(padded[at : at + 2 * _REACH + 1])
            if token in long_forms:
                # An abbreviation is spelt like the last word that it stands for, and shares that word's weights.
                *_, head = words = [_word(word) for word in long_forms[token]]
                features += ["short", f"for head {head.plain}", f"for end {head.plain[-3:]}", *head.spelling]
                features += [f"for {word.plain}" for word in words]
            if token in uses[number]:
                features += dict.fromkeys(use for sentence in uses[nearby] for use in sentence.get(token, ()))
            yield features


def abbreviations(tokens: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Short forms in brackets, each with the words before it that hold its letters in order (Schwartz and Hearst)."""
    for at, token in enumerate(tokens):
        if token != "(" or ")" not in tokens[at + 2 : at + 6]:
            continue
        short = tokens[at + 1 : tokens.index(")", at + 2)]
        letters = [letter for letter in "".join(short).lower() if letter.isalnum()]
        if not 2 <= len(letters) <= 10 or short[0] == short[0].lower():
            continue
        words = tokens[max(0, at - len(letters) - 5) : at]
        for first in reversed(range(len(words))):
            rest = iter(" ".join(words[first:]).lower())
            if next(rest) == letters[0] and all(letter in rest for letter in letters[1:]):
                yield short[0], words[first:]
                break


def _in_place(window: list[_Word]) -> list[str]:
    word, before, after = window[_REACH], window[_REACH - 1 :: -1], window[_REACH + 1 :]
    features = ["bias", *word.look, *word.spelling, f"shapes {before[0].shape} {word.shape} {after[0].shape}"]
    for side, (near, far, *_) in (("<", before), (">", after)):
        features += (
            f"{side}word {near.plain}",
            f"{side}shape {near.shape}",
            f"{side}far word {far.plain}",
            f"{side}far shape {far.shape}",
            f"{side}start {near.plain[:4]}",
            f"{side}end {near.plain[-4:]}",
            f"{side}ending {near.plain[-3:]}",
            f"{side}pair {near.plain} {word.plain}",
            f"{side}word, shape {near.plain} {word.shape}",
            f"{side}shape, word {near.shape} {word.plain}",
            f"{side}words {near.plain} {far.plain}",
            f"{side}shapes {near.shape} {far.shape} {word.shape}",
        )
    features += [f"<any {other.plain}" for other in before if other.plain.isalpha()]
    return features + [f">any {other.plain}" for other in after if other.plain.isalpha()]


def _uses(tokens: list[str]) -> dict[str, list[str]]:
    """The neighbours of each token that could be a name. Its other mentions nearby get them too."""
    plain = [_word(token).plain for token in ("^", *tokens, "$", "$")]
    uses: dict[str, list[str]] = defaultdict(list)
    for at, token in enumerate(tokens):
        ordinary = ("a", "0") if at else ("a", "0", "Aa")
        if len(token) >= _LONG_WORD or (token.isalnum() and _word(token).shape not in ordinary):
            uses[token] += [f"<use {plain[at]}", f">use {plain[at + 2]}"]
            if not plain[at + 2].isalpha():
                uses[token].append(f">uses {plain[at + 2]} {plain[at + 3]}")
    return uses


@lru_cache(maxsize=2**16)
def _word(token: str) -> _Word:
    lower = token.lower()
    plain = regex.sub(r"\d+", "0", lower)
    plain = plain.removesuffix("s") if len(plain) > 3 else plain
    outline = "".join("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in token)
    shape, edged = regex.sub(r"(.)\1+", r"\1", outline), f"<{lower}>"
    parts = dict.fromkeys(f"part {edged[at : at + n]}" for n in (3, 4, 5) for at in range(len(edged) - n + 1))
    spelling = (f"lower {lower}", f"plain {plain}", *parts, f"start {token[:2]}", f"end {token[-2:]}")
    return _Word(
        plain, shape, spelling, (f"word {token}", f"outline {outline[:8]}", f"shape {shape}", f"last {token[-1]}")
    )

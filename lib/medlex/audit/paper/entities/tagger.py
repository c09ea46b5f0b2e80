"""The tagger that `medlex entities train` fits: its features, and its file, which holds only arrays and JSON."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, count, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex
from scipy import sparse

from medlex.audit.paper.entities import crf
from medlex.audit.paper.entities.settings import TaggerSettings
from medlex.audit.paper.entities.spans import Document, Entity, type_key
from medlex.core.arrays import read_arrays
from medlex.core.errors import InputError
from medlex.core.files import replacing, require_file
from medlex.core.progress import Advance

# A tagger's file records this version of the features. Its weights depend on them, so they must never change.
VERSION = 1

_TOKEN = regex.compile(r"[\p{L}\p{M}\p{N}]+|\S")
_SENTENCE_END = regex.compile(r"\n|(?<=\S[.?!])\s+(?=\p{Lu})")
_NEARBY = 10  # sentences, about an abstract: IOB files seldom mark where documents end
_REACH = 4
_LONG_WORD = 7

Span = tuple[int, int]
_MIN_COUNT = 2
_MOST_TYPES = 100  # the time for a token grows with the square of their number


class _Word(NamedTuple):
    plain: str
    shape: str
    spelling: tuple[str, ...]
    look: tuple[str, ...]


def split_sentences(text: str) -> list[list[Span]]:
    """Return the spans of each sentence's tokens. A token is a run of letters and digits, or one other character."""
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(text)), len(text)]
    found = ([token.span() for token in _TOKEN.finditer(text, *cuts[at : at + 2])] for at in range(len(cuts) - 1))
    return [sentence for sentence in found if sentence]


def token_features(text: str, spans: Sequence[Sequence[Span]]) -> Iterator[list[str]]:
    """Yield the names of each token's features."""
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
    """Yield each short form in brackets with the earlier words that hold its letters in order (Schwartz and Hearst)."""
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
    """Return the neighbours of each token that could be a name, as features for all of its mentions nearby."""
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


@dataclass(frozen=True, eq=False)
class Tagger:
    types: list[str]
    rows: dict[str, int]
    """Each feature's row of the weights."""
    field: crf.Field

    def tag(self, text: str) -> list[Entity]:
        sentences = split_sentences(text)
        matrix = _matrix(token_features(text, sentences), self.rows.get, self.rows)
        found, opened = [], 0
        for (start, end), state in zip(chain(*sentences), self.field.best(matrix, _starts(sentences)), strict=True):
            if state:
                kind, place = crf.kind_and_place(state)
                opened = start if place in (crf.BEGIN, crf.SINGLE) else opened
                if place in (crf.END, crf.SINGLE):
                    found.append(Entity(opened, end, self.types[kind]))
        return found

    def save(self, path: Path) -> None:
        names = json.dumps({"version": VERSION, "types": self.types, "features": list(self.rows)}).encode()
        with replacing(path) as draft, draft.open("wb") as stream:
            weights = self.field.weights.astype(np.float16)
            np.savez_compressed(stream, names=np.frombuffer(names, np.uint8), weights=weights, moves=self.field.moves)


def load_tagger(path: Path) -> Tagger:
    require_file(path)
    try:
        with path.open("rb") as stream:
            stored = read_arrays(stream)
        names = json.loads(stored["names"].tobytes())
        weights, moves = (stored[name].astype(np.float32) for name in ("weights", "moves"))
        if names["version"] != VERSION:
            raise InputError(f"The tagger {path} is of another release.", "Run `medlex entities train` again.")
        types, rows = list(map(str, names["types"])), dict(zip(names["features"], count()))
        states = crf.state(len(types), 0)
        # The compiled code trusts these sizes.
        if weights.shape != (len(rows), crf.columns(len(types))) or moves.shape != (states, states):
            raise ValueError("the arrays do not fit the names")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole tagger.", "Give a file that `medlex entities train` wrote.") from error
    return Tagger(types, rows, crf.Field(weights, moves))


def train_tagger(documents: Sequence[Document], settings: TaggerSettings, advance: Advance) -> Tagger:
    """Train a tagger. The documents are tokenised afresh, as any text will be, so the files' convention is free."""
    spellings = {type_key(entity.type): entity.type for document in documents for entity in document.entities}
    if len(spellings) > _MOST_TYPES:
        raise InputError(f"The files have {len(spellings):,} entity types.", f"Merge them into {_MOST_TYPES} or fewer.")
    kinds = dict(zip(sorted(spellings), count()))
    split = [(document, split_sentences(document.text)) for document in documents]
    rows: dict[str, int] = defaultdict(count().__next__)
    described = chain.from_iterable(token_features(document.text, spans) for document, spans in split)
    matrix = _matrix(described, rows.__getitem__, rows)
    common = np.bincount(matrix.indices) >= _MIN_COUNT
    gold = np.array([state for document, spans in split for state in _states(document, spans, kinds)])
    starts = _starts([sentence for _, spans in split for sentence in spans])
    field = crf.fit(matrix[:, common], starts, gold, len(kinds), settings, advance)
    return Tagger([spellings[kind] for kind in kinds], dict(zip(compress(rows, common), count())), field)


def _states(document: Document, sentences: list[list[Span]], kinds: dict[str, int]) -> Iterable[int]:
    covering = {at: entity for entity in document.entities for at in range(entity.start, entity.end)}
    for sentence in sentences:
        for entity, tokens in groupby(sentence, lambda span: covering.get(span[0])):
            length = len(list(tokens))
            places = [crf.SINGLE] if length == 1 else [crf.BEGIN, *[crf.INSIDE] * (length - 2), crf.END]
            yield from (crf.state(kinds[type_key(entity.type)], place) if entity else 0 for place in places)


def _matrix(tokens: Iterable[list[str]], row_of: Callable[[str], int | None], rows: dict[str, int]) -> sparse.csr_array:
    indices, bounds = array("i"), [0]
    for names in tokens:
        indices.extend([row for row in map(row_of, names) if row is not None])
        bounds.append(len(indices))
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, bounds), (len(bounds) - 1, len(rows)))


def _starts(sentences: Sequence[Sequence[Span]]) -> crf.Longs:
    return np.cumsum([0, *map(len, sentences)])

"""Texts as rows of sparse matrices, in which a rewrite has much the same terms as its original.

A text is split by Arrow, and only the distinct words pass through Python, so `check` can read a whole bank at once.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from medlex.core.arrays import Bools, Floats, Ints
from medlex.core.arrow import NumberedTokens, number_tokens, release_memory
from medlex.core.machine import in_threads
from medlex.core.memo import Memo
from medlex.core.wordlists import load_list

_TEXTS_AT_ONCE = 20_000
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|[^\W\d_][^\W_]*")
_ENDING = re.compile(r"(?<=\w{3})(?:i?al|ie[sd]|ings?|ism|ics?|ity|ness|ly|ions?|e[sdr]?|ers|y|ia|a|us|um|is|(?<!s)s)$")
# "Vitamin D" and "type I" differ from their neighbours by what is elsewhere a stop word.
_NO_STOP_WORDS = frozenset(["not", "no", "non", "without", "d", "i", "m", "s", "t", "y", "up", "down"])


@dataclass(frozen=True, eq=False)
class Tokens:
    """The tokens of some texts, in reading order.

    `row` has the text of each token, and `word` its place in `words`. `term_row` and `term` are the same for the terms,
    which leave out stop words and endings, and are equal for wordings that mean the same.
    """

    texts: int
    words: list[str]
    row: Ints
    word: Ints
    terms: dict[str, int]
    term_row: Ints
    term: Ints

    @property
    def is_number(self) -> Bools:
        return np.array([bool(_NUMBER.fullmatch(term)) for term in self.terms], bool)

    def term_matrix(self) -> sparse.csr_array:
        return presence(self.term_row, self.term, (self.texts, len(self.terms)))


def presence(rows: Ints, columns: Ints, shape: tuple[int, int]) -> sparse.csr_array:
    """Return a matrix that has 1 in each of these cells, however often it is named."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape=shape).astype(np.float32)


def shared(left: sparse.csr_array, right: sparse.csr_array, one: Ints, other: Ints) -> Floats:
    """Return the dot product of `left[one[i]]` and `right[other[i]]` for each i, in bounded memory."""
    parts = (slice(first, first + 20_000) for first in range(0, len(one), 20_000))
    sums = in_threads(lambda part: left[one[part]].multiply(right[other[part]]).sum(axis=1), parts)
    return np.concatenate([np.zeros(0, np.float32), *sums])


@cache
def _stop_words() -> frozenset[str]:
    return load_list("medlex.text", "stop_words") - _NO_STOP_WORDS


def root(word: str) -> str:
    return word if word[0].isdigit() else _ENDING.sub("", word)


@cache
def _same_meanings() -> dict[tuple[str, ...], str]:
    """Return the term that stands for each listed wording, by the roots of its words."""
    lines = resources.files(__package__).joinpath("lists/same_meaning.txt").read_text("utf-8").splitlines()
    meanings: dict[tuple[str, ...], str] = {}
    for line in (line for line in lines if not line.startswith("#")):
        wordings = [tuple(root(one) for one in text.split() if one not in _stop_words()) for text in line.split(",")]
        meanings |= dict.fromkeys(wordings, " ".join(wordings[0]))
    return meanings


def term_of(word: str) -> str:
    return _same_meanings().get((root(word),), root(word))


def _numbered_words(texts: Sequence[str]) -> NumberedTokens:
    """Number the texts' tokens, some texts at a time, since splitting them takes ten times their size."""
    tokens_of, parts = Memo[str, list[str]](lambda chunk: _TOKEN.findall(chunk.replace(",0", "0"))), []
    for first in range(0, len(texts) or 1, _TEXTS_AT_ONCE):
        some = pa.array(texts[first : first + _TEXTS_AT_ONCE], pa.string())
        chunks, chunk_row, chunk = number_tokens(pc.utf8_split_whitespace(pc.utf8_lower(some)))
        words, of_chunk, word = number_tokens(
            pa.array([tokens_of[one] for one in chunks], pa.list_(pa.string())), chunk
        )
        parts.append(NumberedTokens(words, chunk_row[of_chunk] + first, word))
    release_memory()
    place = {word: at for at, word in enumerate(sorted({word for words, _, _ in parts for word in words}))}
    numbers = [np.array([place[one] for one in words], np.int32)[word] for words, _, word in parts]
    return NumberedTokens(list(place), np.concatenate([row for _, row, _ in parts]), np.concatenate(numbers))


def read_tokens(texts: Sequence[str]) -> Tokens:
    words, row, word = _numbered_words(texts)
    roots, terms = dict[str, int](), dict[str, int]()
    root_of = np.array([roots.setdefault(root(one), len(roots)) for one in words], np.int32)
    says_something = np.array([one not in _stop_words() for one in words], bool)[word]
    term_row, rooted = row[says_something], root_of[word[says_something]]
    meanings = _same_meanings()
    term = np.array([terms.setdefault(meanings.get((one,), one), len(terms)) for one in roots], np.int32)[rooted]

    listed = {
        roots[wording[0]] * len(roots) + roots[wording[1]]: terms.setdefault(meaning, len(terms))
        for wording, meaning in meanings.items()
        if len(wording) == 2 and all(map(roots.__contains__, wording))
    }
    may_start = np.isin(np.arange(len(roots)), [pair // len(roots) for pair in listed])
    starts = np.flatnonzero(may_start[rooted[:-1]] & (term_row[:-1] == term_row[1:]))
    neighbours = rooted[starts].astype(np.int64) * len(roots) + rooted[starts + 1]
    is_listed = np.isin(neighbours, list(listed))
    term[starts[is_listed]] = term[starts[is_listed] + 1] = [listed[pair] for pair in neighbours[is_listed].tolist()]
    return Tokens(len(texts), words, row, word, terms, term_row, term)

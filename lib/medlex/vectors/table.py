"""This holds words and their vectors in memory."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class WordVectors:
    """This has one float32 row for each word. `counts` holds corpus frequencies where they are known."""

    words: list[str]
    matrix: NDArray[np.float32]
    counts: NDArray[np.int64] | None = None

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @cached_property
    def unit(self) -> NDArray[np.float32]:
        return unit_rows(self.matrix)

    @cached_property
    def _spellings(self) -> dict[str, list[int]]:
        """Return the rows of the words that `fold` changes, by their folded form. A lower-case vocabulary has none."""
        rows: dict[str, list[int]] = {}
        for row, word in enumerate(self.words):
            if (folded := fold(word)) != word:
                rows.setdefault(folded, []).append(row)
        return rows

    def rows_of(self, term: str) -> list[int]:
        """Return the rows that spell `term` in any letter case, with the earliest (so most frequent) first.

        A term of several words matches the phrase token, which is those words joined by `_`.
        """
        folded = fold(term)
        for key in (folded, re.sub(r"(?<=\w)[-/](?=\w)", "_", folded)):
            rows = self._spellings.get(key, []) + ([self.index[key]] if key in self.index else [])
            if rows:
                return sorted(rows)
        return []


def fold(term: str) -> str:
    """Return the form in which terms are compared: in lower case, with composed accents and `_` for spaces."""
    return "_".join(unicodedata.normalize("NFC", term.lower()).split())


def unit_rows(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the rows scaled to length 1. A row of zeros stays as it is."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    lengths[lengths == 0] = 1
    return matrix / lengths

"""TF-IDF of words and of pieces of words, in the whole text and in its first words."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product, repeat
from typing import Self

import numpy as np
from scipy import sparse

from medlex.core.arrays import Floats
from medlex.evaluation.classification.texts import Texts

_BLOCK_WEIGHTS = (0.7, 0.7, 0.35, 0.35)  # the text's words and pieces, then the lead's


@dataclass(frozen=True, eq=False)
class Terms:
    """Four blocks of columns, each scaled to a fixed length. A term that training did not see has no column.

    Pieces let "hepatocellular" learn from "hepatoma", and "oesophagus" from "esophagus".
    """

    terms: list[list[str]]
    idf: list[Floats]
    lead_words: int
    gram: int

    @classmethod
    def fit(cls, texts: Texts, lead_words: int, gram: int) -> Self:
        terms, idf = [], []
        for part in (texts, texts.leads(lead_words)):
            counts = part.counts()
            for spelt, least in zip(_spellings(tuple(texts.words), gram), (1, 2), strict=True):
                frequency = np.bincount((counts @ spelt.counts()).indices, minlength=len(spelt.words))
                kept = sorted(np.flatnonzero(frequency >= least), key=spelt.words.__getitem__)
                terms.append([spelt.words[at] for at in kept])
                idf.append((np.log((1 + len(texts)) / (1 + frequency[kept])) + 1).astype(np.float32))
        return cls(terms, idf, lead_words, gram)

    def features(self, texts: Texts) -> sparse.csr_array:
        counts = texts.counts(), texts.leads(self.lead_words).counts()
        blocks = product(counts, _spellings(tuple(texts.words), self.gram))
        return sparse.hstack([self._block(at, *block) for at, block in enumerate(blocks)], format="csr")

    @cached_property
    def _columns(self) -> list[dict[str, int]]:
        return [{term: column for column, term in enumerate(terms)} for terms in self.terms]

    def _block(self, at: int, counts: sparse.csr_array, spelt: Texts) -> sparse.csr_array:
        ids = np.fromiter(map(self._columns[at].get, spelt.words, repeat(-1)), np.int32, len(spelt.words))[spelt.ids]
        offsets = np.append(0, np.cumsum(ids >= 0))[spelt.offsets]
        block = counts @ Texts(self.terms[at], ids[ids >= 0], offsets).counts()
        block.sort_indices()
        block.data = (1 + np.log(block.data)) * self.idf[at][block.indices]
        lengths = np.sqrt(block.power(2).sum(axis=1))
        block.data *= _BLOCK_WEIGHTS[at] / np.repeat(lengths, np.diff(block.indptr))
        return block


@lru_cache(maxsize=1)
def _spellings(words: tuple[str, ...], gram: int) -> tuple[Texts, Texts]:
    """Each word as itself, and as its pieces. Every fold of a corpus has the same words."""
    whole = Texts(list(words), np.arange(len(words), dtype=np.int32), np.arange(len(words) + 1))
    return whole, Texts.of(_pieces(word, gram) for word in words)


def _pieces(word: str, length: int) -> list[str]:
    marked = f" {word} "
    return [marked[start : start + length] for start in range(max(len(marked) - length, 0) + 1)]

"""From a document's tokens to the mean of their vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from medlex.core.arrays import Floats
from medlex.core.fingerprints import fingerprint
from medlex.distributed.phrases import join_phrases
from medlex.evaluation.classification.texts import Texts
from medlex.vectors.table import WordVectors

_PHRASE_PASSES = 3  # the most that `embed` makes


@dataclass(frozen=True, eq=False)
class Bag:
    """Word vectors, and the normal distribution from which an unknown word's vector is drawn."""

    words: list[str]
    matrix: Floats
    mean: Floats
    deviation: Floats
    seed: int

    @classmethod
    def of(cls, vectors: WordVectors, seed: int) -> Self:
        matrix = vectors.matrix
        mean, deviation = (np.asarray(moment(matrix, 0, np.float64), np.float32) for moment in (np.mean, np.std))
        return cls(vectors.words, matrix, mean, deviation, seed)

    def embed(self, texts: Texts) -> tuple[Texts, Floats]:
        """The texts with the vectors' phrases joined, and a vector for each of their words."""
        if self._phrases:
            texts = Texts.of(map(self._joined, texts))
        table = np.empty((len(texts.words), len(self.mean)), np.float32)
        for at, word in enumerate(texts.words):
            rows = self._vectors.rows_of(word)
            table[at] = self.matrix[rows[0]] if rows else self._drawn(word)
        return texts, table

    def pool(self, texts: Texts) -> Floats:
        """What torch's EmbeddingBag gives in training, without the seconds that torch takes to load."""
        texts, table = self.embed(texts)
        return (texts.counts() @ table / texts.lengths.clip(1)[:, None]).astype(np.float32)

    def coverage(self, texts: Texts) -> float:
        """The share of tokens that have a vector."""
        known = np.array([bool(self._vectors.rows_of(word)) for word in texts.words])
        return float(known[texts.ids].sum() / max(len(texts.ids), 1))

    @cached_property
    def _vectors(self) -> WordVectors:
        return WordVectors(self.words, self.matrix)

    @cached_property
    def _phrases(self) -> frozenset[tuple[str, str]]:
        split = (word.lower().split("_") for word in self.words if "_" in word)
        return frozenset(("_".join(one[:at]), "_".join(one[at:])) for one in split for at in range(1, len(one)))

    def _joined(self, tokens: list[str]) -> list[str]:
        for _ in range(_PHRASE_PASSES):
            tokens, before = join_phrases(tokens, self._phrases), len(tokens)
            if len(tokens) == before:
                break
        return tokens

    def _drawn(self, word: str) -> Floats:
        """Seeded by the word, so that it has the same vector in training and in any later text."""
        rng = np.random.default_rng(int(fingerprint(self.seed, word), 16))
        return self.mean + self.deviation * rng.standard_normal(len(self.mean), np.float32)

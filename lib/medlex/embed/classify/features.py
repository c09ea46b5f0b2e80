"""This turns documents into tokens and features: the mean of their vectors, and TF-IDF of words and their pieces."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import compress, pairwise, product, repeat
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse

from medlex.core.arrays import Floats
from medlex.core.fingerprints import fingerprint
from medlex.counting.phrases import join_phrases
from medlex.text.identifiers.masking import mask
from medlex.text.marks import Marker, MarkRules, split_mark
from medlex.text.token_rules import TokenRules
from medlex.vectors.table import WordVectors

_PHRASE_PASSES = 3  # `embed` joins phrases in no more passes than this.
# The blocks are the text's words, its pieces, and then those of its first words.
_BLOCK_WEIGHTS = (0.7, 0.7, 0.35, 0.35)


def read_tokens(documents: Iterable[str], rules: TokenRules, marks: MarkRules | None, masks: bool) -> list[list[str]]:
    """Return the tokens that a classifier sees. With `masks`, identifiers are masked first, as a corpus's are."""
    tokenise = Marker(marks, rules.tokenise).tokens if marks else rules.tokenise
    return [tokenise(mask(document).text if masks else document) for document in documents]


def read_token_lists(documents: Iterable[str], rules: TokenRules, marks: MarkRules | None, masks: bool) -> pa.Array:
    """Return `read_tokens` as Arrow's lists, which another process sends back far sooner than Python's."""
    return pa.array(read_tokens(documents, rules, marks, masks), pa.list_(pa.string()))


@dataclass(frozen=True, eq=False)
class TokenisedTexts:
    """This holds tokenised documents. Document `i` is `ids[offsets[i] : offsets[i + 1]]`, as indexes into `words`."""

    words: list[str]
    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, documents: Iterable[Sequence[str]]) -> Self:
        index: dict[str, int] = {}
        parts = [np.array([index.setdefault(word, len(index)) for word in one], np.int32) for one in documents]
        return cls._joined(list(index), parts)

    @classmethod
    def of_lists(cls, documents: pa.ChunkedArray) -> Self:
        """Build the texts from Arrow lists of tokens."""
        encoded = pc.list_flatten(documents).dictionary_encode().combine_chunks()
        offsets = np.append(0, np.cumsum(pc.list_value_length(documents).to_numpy()))
        return cls(encoded.dictionary.to_pylist(), encoded.indices.to_numpy().copy(), offsets)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[list[str]]:
        return ([self.words[at] for at in self.ids[start:stop].tolist()] for start, stop in pairwise(self.offsets))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def take(self, rows: Iterable[int]) -> Self:
        return self._joined(self.words, [self.ids[self.offsets[row] : self.offsets[row + 1]] for row in rows])

    def keeping(self, keeps: Callable[[str], bool]) -> Self:
        """Return the texts with only the words that `keeps` accepts."""
        kept = np.fromiter(map(keeps, self.words), bool, len(self.words))
        places, used = (np.cumsum(kept) - 1).astype(np.int32), kept[self.ids]
        offsets = np.append(0, np.cumsum(used))[self.offsets]
        return type(self)(list(compress(self.words, kept)), places[self.ids[used]], offsets)

    def leads(self, length: int) -> Self:
        return self._joined(self.words, [self.ids[start:stop][:length] for start, stop in pairwise(self.offsets)])

    def counts(self) -> sparse.csr_array:
        """Count the words, with a row for each document. The indices have 32 bits, as liblinear needs."""
        parts = (np.ones(len(self.ids), np.float32), self.ids, self.offsets.astype(np.int32))
        counts = sparse.csr_array(parts, shape=(len(self), len(self.words)), copy=True)
        counts.sum_duplicates()
        return counts

    @classmethod
    def _joined(cls, words: list[str], parts: list[NDArray[np.int32]]) -> Self:
        return cls(words, np.concatenate([np.empty(0, np.int32), *parts]), np.cumsum([0, *map(len, parts)]))


@dataclass(frozen=True, eq=False)
class Bag:
    """A bag averages word vectors. An unknown word's vector is drawn from a normal distribution like theirs.

    A marked word such as `no:effusion` is left out, so the mean is of what the text affirms of the patient.
    """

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

    def embed(self, texts: TokenisedTexts) -> tuple[TokenisedTexts, Floats]:
        """Return the texts' unmarked words with the vectors' phrases joined, and a vector for each word."""
        texts = texts.keeping(lambda word: not split_mark(word)[0])
        if self._phrases:
            texts = TokenisedTexts.of(map(self._joined, texts))
        table = np.empty((len(texts.words), len(self.mean)), np.float32)
        for at, word in enumerate(texts.words):
            rows = self._vectors.rows_of(word)
            table[at] = self.matrix[rows[0]] if rows else self._drawn(word)
        return texts, table

    def pool(self, texts: TokenisedTexts) -> Floats:
        """Return each text's mean vector, as torch's EmbeddingBag does, without waiting for torch to load."""
        texts, table = self.embed(texts)
        return (texts.counts() @ table / texts.lengths.clip(1)[:, None]).astype(np.float32)

    def coverage(self, texts: TokenisedTexts) -> float:
        """Return the share of tokens that have a vector, whatever their marks."""
        known = np.array([bool(self._vectors.rows_of(split_mark(word)[1])) for word in texts.words])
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
        """Draw an unknown word's vector. The word is the seed, so it gets the same one in any later text."""
        rng = np.random.default_rng(int(fingerprint(self.seed, word), 16))
        return self.mean + self.deviation * rng.standard_normal(len(self.mean), np.float32)


@dataclass(frozen=True, eq=False)
class Terms:
    """This gives TF-IDF features of words and of their pieces, in four blocks that are each scaled to a fixed length.

    A term that training did not see has no column. Pieces let "hepatocellular" learn from "hepatoma", and "oesophagus"
    from "esophagus".
    """

    terms: list[list[str]]
    idf: list[Floats]
    lead_words: int
    gram: int

    @classmethod
    def fit(cls, texts: TokenisedTexts, lead_words: int, gram: int) -> Self:
        terms, idf = [], []
        for part in (texts, texts.leads(lead_words)):
            counts = part.counts()
            for spelt, least in zip(_spellings(tuple(texts.words), gram), (1, 2), strict=True):
                frequency = np.bincount((counts @ spelt.counts()).indices, minlength=len(spelt.words))
                kept = sorted(np.flatnonzero(frequency >= least), key=spelt.words.__getitem__)
                terms.append([spelt.words[at] for at in kept])
                idf.append((np.log((1 + len(texts)) / (1 + frequency[kept])) + 1).astype(np.float32))
        return cls(terms, idf, lead_words, gram)

    def features(self, texts: TokenisedTexts) -> sparse.csr_array:
        counts = texts.counts(), texts.leads(self.lead_words).counts()
        blocks = product(counts, _spellings(tuple(texts.words), self.gram))
        return sparse.hstack([self._block(at, *block) for at, block in enumerate(blocks)], format="csr")

    @cached_property
    def _columns(self) -> list[dict[str, int]]:
        return [{term: column for column, term in enumerate(terms)} for terms in self.terms]

    def _block(self, at: int, counts: sparse.csr_array, spelt: TokenisedTexts) -> sparse.csr_array:
        ids = np.fromiter(map(self._columns[at].get, spelt.words, repeat(-1)), np.int32, len(spelt.words))[spelt.ids]
        offsets = np.append(0, np.cumsum(ids >= 0))[spelt.offsets]
        block = counts @ TokenisedTexts(self.terms[at], ids[ids >= 0], offsets).counts()
        block.sort_indices()
        block.data = (1 + np.log(block.data)) * self.idf[at][block.indices]
        lengths = np.sqrt(block.power(2).sum(axis=1))
        block.data *= _BLOCK_WEIGHTS[at] / np.repeat(lengths, np.diff(block.indptr))
        return block


@lru_cache(maxsize=1)
def _spellings(words: tuple[str, ...], gram: int) -> tuple[TokenisedTexts, TokenisedTexts]:
    """Return each word as itself, and as its pieces. It is cached because every fold has the same words."""
    whole = TokenisedTexts(list(words), np.arange(len(words), dtype=np.int32), np.arange(len(words) + 1))
    return whole, TokenisedTexts.of(_pieces(word, gram) for word in words)


def _pieces(word: str, length: int) -> list[str]:
    """Return a word's pieces. A marked word has none, since they would be those of the affirmed word."""
    if split_mark(word)[0]:
        return []
    padded = f" {word} "
    return [padded[start : start + length] for start in range(max(len(padded) - length, 0) + 1)]

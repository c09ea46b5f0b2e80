"""Tokenised documents as flat arrays, four bytes a token, which are cheap to send to every task."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Texts:
    """Document `i` is `ids[offsets[i] : offsets[i + 1]]`, each a place in `words`."""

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
        """The same as `of`, from Arrow."""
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
        """Documents by words. The indices have 32 bits, as liblinear requires."""
        parts = (np.ones(len(self.ids), np.float32), self.ids, self.offsets.astype(np.int32))
        counts = sparse.csr_array(parts, shape=(len(self), len(self.words)), copy=True)
        counts.sum_duplicates()
        return counts

    @classmethod
    def _joined(cls, words: list[str], parts: list[NDArray[np.int32]]) -> Self:
        return cls(words, np.concatenate([np.empty(0, np.int32), *parts]), np.cumsum([0, *map(len, parts)]))

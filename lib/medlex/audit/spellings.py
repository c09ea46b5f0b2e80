"""How a term is worded. A large bank has millions of mentions, so each distinct text is cut from its stem only once."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from medlex.core.arrays import Ints

_STEMS_AT_ONCE = 5000


class Spellings:
    """The mentions' `item`, `start` and `end` are in reading order."""

    def __init__(self, stems: Sequence[str], item: Ints, start: Ints, end: Ints) -> None:
        self._stems, self._spans, self._hashes = stems, (item, start, end), np.empty(len(item), np.uint32)
        for first in range(0, len(stems), _STEMS_AT_ONCE):
            some = stems[first : first + _STEMS_AT_ONCE]
            letters = np.frombuffer("".join(some).encode("utf-32-le"), np.uint32)
            own = slice(*item.searchsorted(np.array([first, first + len(some)], item.dtype)))
            offset = np.cumsum([0, *map(len, some)])[item[own] - first]
            _hash_spans(letters, offset + start[own], offset + end[own], self._hashes[own])

    def among(self, places: Ints) -> dict[str, int]:
        """The texts of these mentions in lower case, commonest first, and the number of items that have each."""
        _, first, written = np.unique(self._hashes[places], return_index=True, return_inverse=True)
        spans = zip(*(part[places[first]].tolist() for part in self._spans), strict=True)
        texts = [" ".join(self._stems[item][start:end].lower().split()) for item, start, end in spans]
        number = {text: at for at, text in enumerate(dict.fromkeys(texts))}
        spelling = np.array([number[text] for text in texts], np.int64)[written]
        pairs = np.sort(self._spans[0][places].astype(np.int64) * len(number) + spelling, kind="stable")
        items = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] % len(number))
        return dict(sorted(zip(number, items.tolist(), strict=True), key=lambda pair: (-pair[1], pair[0])))


@njit(cache=True)
def _hash_spans(letters: Ints, starts: Ints, ends: Ints, hashes: Ints) -> None:
    """FNV-1a."""
    for at in range(len(starts)):
        value = 2166136261
        for letter in letters[starts[at] : ends[at]]:
            value = (value ^ letter) * 16777619 & 0xFFFFFFFF
        hashes[at] = value

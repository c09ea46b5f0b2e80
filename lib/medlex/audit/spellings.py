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
        written, spans = _as_written(self._hashes, *self._spans, places)
        texts = [" ".join(self._stems[item][start:end].lower().split()) for item, start, end in spans]
        number: dict[str, int] = {}
        spelling = np.array([number.setdefault(text, len(number)) for text in texts], np.int64)
        items = _count_items(self._spans[0], places, written, spelling).tolist()
        return dict(sorted(zip(number, items, strict=False), key=lambda pair: (-pair[1], pair[0])))


@njit(cache=True)
def _as_written(hashes: Ints, item: Ints, start: Ints, end: Ints, places: Ints) -> tuple[Ints, list[tuple[int, ...]]]:
    """Each mention's text as a number, and a span for each number."""
    written, seen = np.empty(len(places), np.int32), np.empty(len(places), np.uint32)
    spans: list[tuple[int, ...]] = []
    for at, place in enumerate(places):
        number, seen[len(spans)] = 0, hashes[place]
        while seen[number] != hashes[place]:
            number += 1
        if number == len(spans):
            spans.append((item[place], start[place], end[place]))
        written[at] = number
    return written, spans


@njit(cache=True)
def _count_items(item: Ints, places: Ints, written: Ints, spelling: Ints) -> Ints:
    items, last = np.zeros(len(spelling), np.int64), np.full(len(spelling), -1)
    for at, place in enumerate(places):
        own = spelling[written[at]]
        items[own] += last[own] != item[place]
        last[own] = item[place]
    return items


@njit(cache=True)
def _hash_spans(letters: Ints, starts: Ints, ends: Ints, hashes: Ints) -> None:
    """FNV-1a."""
    for at in range(len(starts)):
        value = 2166136261
        for letter in letters[starts[at] : ends[at]]:
            value = (value ^ letter) * 16777619 & 0xFFFFFFFF
        hashes[at] = value

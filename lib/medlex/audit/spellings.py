"""How a bank's stems spell their terms. Mentions are told apart by a hash, so each spelling is read only once."""

from collections.abc import Sequence

import numpy as np

from medlex.core.arrays import Ints
from medlex.core.kernels import compiled

_STEMS_AT_ONCE = 2048
_ODD = 0x9E3779B97F4A7C15  # a multiplier that spreads each character over the hash's bits


class Spellings:
    """Counts the spellings of mentions, which `item`, `start` and `end` describe as they do in `Mentions`."""

    def __init__(self, stems: Sequence[str], item: Ints, start: Ints, end: Ints) -> None:
        self._stems, self._item, self._start, self._end = stems, item, start, end
        self._hashes = np.empty(len(item), np.uint64)
        for first in range(0, len(stems), _STEMS_AT_ONCE):
            some = stems[first : first + _STEMS_AT_ONCE]
            text = np.frombuffer("".join(some).encode("utf-32-le", "surrogatepass"), "<u4")
            own = slice(*item.searchsorted(np.array([first, first + len(some)], item.dtype)))
            bounds = np.cumsum([0, *map(len, some)])
            self._hashes[own] = _hash_spans(text, bounds, item[own] - first, start[own], end[own])

    def at(self, places: Ints) -> dict[str, int]:
        """Return the spellings at ascending places in lower case, commonest first, each with its number of items."""
        form, spans, counts = _forms(self._hashes, self._item, self._start, self._end, places)
        texts = [" ".join(self._stems[item][start:end].lower().split()) for item, start, end in spans.tolist()]
        if len(number := {text: at for at, text in enumerate(dict.fromkeys(texts))}) < len(texts):
            spelling = np.array([number[text] for text in texts])[form]
            counts = _count_items(self._item, places, spelling, len(number))
        return dict(sorted(zip(number, counts.tolist(), strict=True), key=lambda pair: (-pair[1], pair[0])))


@compiled
def _hash_spans(text: Ints, bounds: Ints, stem: Ints, start: Ints, end: Ints) -> Ints:
    """Return 64 bits for each span. `text` has the stems' code points, and `bounds` says where each stem starts."""
    hashes = np.empty(len(stem), np.uint64)
    for at in range(len(stem)):
        value, first = np.uint64(1), bounds[stem[at]]
        for place in range(first + start[at], min(first + end[at], bounds[stem[at] + 1])):
            value = (value ^ (value >> np.uint64(32)) ^ text[np.uint64(place)]) * np.uint64(_ODD)
        hashes[at] = value
    return hashes


@compiled
def _forms(hashes: Ints, item: Ints, start: Ints, end: Ints, places: Ints) -> tuple[Ints, Ints, Ints]:
    """Number the distinct texts at the places.

    Return each place's number, the item, start and end of each text's first mention, and each text's count of items.
    """
    form, spans = np.empty(len(places), np.int64), np.empty((len(places), 3), np.int64)
    seen, count = np.empty(len(places), np.uint64), 0
    for at, place in enumerate(places):
        value, number = hashes[place], 0
        while number < count and seen[number] != value:  # A term has few texts.
            number += 1
        if number == count:
            spans[count, 0], spans[count, 1], spans[count, 2] = item[place], start[place], end[place]
            seen[count], count = value, count + 1
        form[at] = number
    return form, spans[:count], _count_items(item, places, form, count)


@compiled
def _count_items(item: Ints, places: Ints, label: Ints, labels: int) -> Ints:
    """Count the items that have a mention with each label. `label` has one for each of the places."""
    counts, last = np.zeros(labels, np.int64), np.full(labels, -1)
    for at, place in enumerate(places):
        counts[label[at]] += last[label[at]] != item[place]
        last[label[at]] = item[place]
    return counts

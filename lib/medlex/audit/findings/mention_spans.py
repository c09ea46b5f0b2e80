"""Which mentions overlap, or lie near, which others."""

import numpy as np
from numba import njit

from medlex.audit.bank import Mentions
from medlex.core.arrays import Ints, Longs


class MentionSpans:
    """The places of some mentions, given in reading order, for asking which other mentions overlap them."""

    def __init__(self, mentioned: Ints, mentions: Mentions) -> None:
        self._mentions = mentions
        # As offsets into the whole bank, with 2**32 characters for each item.
        item = mentions.item[mentioned].astype(np.int64) << 32
        self._starts = item + mentions.start[mentioned]
        self._furthest = np.append(-(2**62), np.maximum.accumulate(item + mentions.end[mentioned]))

    def touch(self, places: Ints, enough: int, reach: int = 0) -> bool:
        """Do these overlap, or come within `reach` characters of, `enough` of the mentions in `places`?"""
        return _touch(self._starts, self._furthest, *self._mentions.spans, places, enough, reach)


@njit(cache=True)
def _touch(
    starts: Longs, furthest: Longs, item: Ints, start: Ints, end: Ints, places: Ints, enough: int, reach: int
) -> bool:
    spare = len(places) - enough
    for place in places:
        if enough <= 0 or spare < 0:
            break
        offset = np.int64(item[place]) << 32
        if furthest[np.searchsorted(starts, offset + end[place] + reach)] + reach > offset + start[place]:
            enough -= 1
        else:
            spare -= 1
    return enough <= 0

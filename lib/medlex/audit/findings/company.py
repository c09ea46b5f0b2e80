"""The company that a term keeps in a bank: the wording beside it, and what its items have in common."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse
from scipy.special import bdtrc

from medlex.audit.bank import Bank
from medlex.audit.count_kernels import column_counts
from medlex.audit.term_counts import count_terms
from medlex.core.arrays import Bools, Doubles, Ints
from medlex.core.memo import Memo

# Two words are one phrase if no more than this parts them, as in "rib hump" and "curvature of the spine".
_JOINT = re.compile(r"[\s-]*(?:of\s+(?:(?:the|an?|his|her|their)\s+)?)?", re.IGNORECASE)
_LONGEST_JOINT = 16  # characters
_KEY_WORD = re.compile(r"[^\W\d_]{3,}")
_LOOKED_AT = 200  # the most mentions of a term whose neighbours are read
_AROUND = 8  # the mentions on either side among which a neighbour is sought; pairs and concepts count too
# A trait is typical of some items if they have it at four times the group's rate, and chance cannot explain that.
_LIFT, _BY_CHANCE = 4, 1e-5
_STAGE_YEARS = 5  # the length of a stage of life that an age band hides, such as the years at college
_STAGES_KEPT = 256


class _Words:
    """The words of each item's stem or key, which are the columns of `matrix`."""

    def __init__(self, matrix: sparse.csc_array) -> None:
        self._by_word, self._by_item = matrix, matrix.tocsr()

    def having(self, word: int) -> Ints:
        """Return the items that have a word."""
        matrix = self._by_word
        return matrix.indices[matrix.indptr[word] : matrix.indptr[word + 1]]

    def counts(self, items: Ints) -> Ints:
        """Count how many of the items have each word."""
        matrix = self._by_item
        return column_counts(matrix.indptr, matrix.indices, items.astype(np.int64), matrix.shape[1])


class Traits:
    """What a bank's items may have in common, under any attribute: their stems' and keys' words, and their ages."""

    def __init__(self, bank: Bank) -> None:
        self.bank, self.word_terms = bank, bank.mentions.presence.starting_with("word:")

    @cached_property
    def keys(self) -> _Words:
        return _Words(
            sparse.csc_array(count_terms([_key_words(item.answer) for item in self.bank.items]).counts, dtype=bool)
        )

    @cached_property
    def stems(self) -> _Words:
        return _Words(self.bank.mentions.presence.matrix[:, self.word_terms])

    @cached_property
    def ages(self) -> Doubles:
        return np.array([patient.age_years for patient in self.bank.patients], float)


class Company:
    """Describes the mentions or the `items` that a term has within one group. `members` marks a group's items.

    A trait is typical of the items only if at least the part `share` of them have it. A mapping such as `is_medical`
    answers for a term by its number.
    """

    def __init__(self, traits: Traits, members: Callable[[str], Bools]) -> None:
        self._traits, self._mentions, self._members = traits, traits.bank.mentions, members
        self._rates = Memo(self._rates_in)
        self._of_stage = lru_cache(_STAGES_KEPT)(self._items_of_stage)
        self._sorted_ages = Memo[str, Doubles](lambda group: np.sort(traits.ages[members(group)]))

    def share_beside(self, places: Ints, is_sought: Mapping[int, bool]) -> float:
        """Return the share of the mentions at `places` that form a phrase with a term that `is_sought`."""
        mentions, some = self._mentions, places[:: 1 + len(places) // _LOOKED_AT, None]
        others = (some + np.arange(-_AROUND, _AROUND + 1)).clip(0, len(mentions.item) - 1)
        ends, starts = mentions.end[np.minimum(some, others)], mentions.start[np.maximum(some, others)]
        near = (mentions.item[others] == mentions.item[some]) & (ends <= starts) & (starts - ends <= _LONGEST_JOINT)
        columns = (
            np.nonzero(near)[0],
            mentions.item[others[near]],
            mentions.term[others[near]],
            ends[near],
            starts[near],
        )
        stems = self._traits.bank.stems
        joined = {
            at
            for at, item, term, end, start in zip(*(column.tolist() for column in columns), strict=True)
            if is_sought[term] and _JOINT.fullmatch(stems[item], end, start)
        }
        return len(joined) / max(len(some), 1)

    def subjects(self, items: Ints, group: str, share: float, is_medical: Mapping[int, bool]) -> Iterator[Ints]:
        """Yield, for each medical word and each word of a key that is typical of the items, all items that have it."""
        traits = self._traits
        for word in self._typical_words(traits.stems, items, group, share):
            if is_medical[traits.word_terms.start + word]:
                yield traits.stems.having(word)
        yield from map(traits.keys.having, self._typical_words(traits.keys, items, group, share))

    def stages(self, items: Ints, group: str, share: float) -> Iterator[Ints]:
        """Yield, for each span of a few years that is typical of the items' patients, all items of that age."""
        own, all_ages = np.sort(self._traits.ages.take(items)), self._sorted_ages[group]
        firsts = np.unique(own[~np.isnan(own)])
        having, of_all = (
            ages.searchsorted(firsts + _STAGE_YEARS) - ages.searchsorted(firsts) for ages in (own, all_ages)
        )
        for first in firsts[_typical(having, len(items), of_all / len(all_ages), share)]:
            yield self._of_stage(first)

    def _items_of_stage(self, first: float) -> Ints:
        return np.flatnonzero((self._traits.ages >= first) & (self._traits.ages < first + _STAGE_YEARS)).astype(
            np.int32
        )

    def _typical_words(self, words: _Words, items: Ints, group: str, share: float) -> list[int]:
        return _typical(words.counts(items), len(items), self._rates[words, group], share).tolist()

    def _rates_in(self, words_and_group: tuple[_Words, str]) -> Doubles:
        words, group = words_and_group
        items = np.flatnonzero(self._members(group))
        return words.counts(items) / len(items)


def _key_words(answer: str) -> list[str]:
    return _KEY_WORD.findall(answer.lower())


def _typical(having: Ints, items: int, rates: Doubles, share: float) -> Ints:
    """Return the traits that are typical of some items, given how many have each, and each one's rate in the group."""
    common = np.flatnonzero(having >= share * items)
    having, rates = having[common], rates[common]
    return common[(having >= _LIFT * rates * items) & (bdtrc(having - 1, items, rates) < _BY_CHANCE)]

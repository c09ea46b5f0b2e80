"""This finds known words to stand in for an unknown one: its correction if it is a typo, or words spelled like it.

Costs are negative log probabilities. Leaving a letter out or swapping two can happen in one way, and typing a wrong
letter in 25, so those are cheaper. The costs are set by that argument, and are not fitted to a list of misspellings.
Many real words are one slip from another, so a correction is made only if the word does not look like a real one.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from medlex.core.arrays import Bools, Doubles, Int32s, Longs
from medlex.core.kernels import count_bits, python_or_compiled
from medlex.vectors.unknown_words import Correction
from medlex.vectors.word_shapes import LetterModel, WordContrasts, is_same_word

_OMITTED = _SWAPPED = _DOUBLED = 5.0
_LIKELY_LETTER, _ANY_LETTER = 6.5, 8.0
_AT_THE_START = 2.0
_FREQUENCY_WEIGHT = 0.7  # This is below 1, since the corpus is not the text in which the slip was made.
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_SOUND_ALIKE = ("aeiouy", "ck", "cs", "sz", "mn", "dt")
_LONGEST = 40
_MOST_OTHER_LETTERS = 4  # Two wrong letters make two words' sets of letters differ by this many.
_GRAM_SIZES = (4, 5)
_COMMONEST_GRAM = 1000  # An n-gram in more words than this, such as "tion", says nothing and is slow.
_ALIKE_WORDS = 10
_COST_OF_A_LETTER, _SPARE_COST = (
    2.2,
    4.0,
)  # These bound the search: a costlier correction is never the likelier reading.
# These give the log odds of a typo. They are a rounded logistic regression of the even rows of Fivez et al.'s
# misspellings against real words hidden from vocabularies of 200 to 26,000 words. The constant is then
# lowered, since most unknown words in running text are real.
_ODDS, _ODDS_PER_COST, _ODDS_PER_ODDNESS, _ODDS_PER_LETTER = -3.7, -0.54, 0.31, 0.39
_IF_TOLD_APART = 0.2  # This rules out a correction, though the known word may still be a neighbour.
_SECONDS_A_PAIR, _SECONDS_A_GRAM = 3e-7, 5e-5  # In Python, for a typed word with a known one, and for a typed n-gram.


class TypoIndex:
    """This finds the word of a vocabulary that a misspelt word most likely stands for."""

    def __init__(self, words: Sequence[str], counts: Longs) -> None:
        rows = np.array([row for row, word in enumerate(words) if word.isalpha() and len(word) <= _LONGEST], np.int64)
        self._rows = rows[np.argsort([len(words[row]) for row in rows], kind="stable")]
        self._letters, self._starts = code_points([words[row].lower() for row in self._rows])
        self._first_of_length = np.searchsorted(np.diff(self._starts), np.arange(_LONGEST + 5))
        self._letter_sets = _letter_sets(self._letters, self._starts)
        self._rarity = _FREQUENCY_WEIGHT * np.log(counts.max() / counts[self._rows])
        self._confusable = _confusable()

    def correct(self, typed: Sequence[str], limits: Doubles) -> tuple[Longs, Doubles]:
        """Return the row and the cost of each word's likeliest correction. The cost is infinite if over its limit."""
        letters, starts = code_points(typed)
        rows, costs = np.zeros(len(typed), np.int64), limits.copy()
        known = (self._rows, self._letters, self._starts, self._letter_sets, self._first_of_length, self._rarity)
        helpers = _with_like_letters, count_bits, _slips_cost, _letter_cost
        search = python_or_compiled(_search, *helpers, seconds=_SECONDS_A_PAIR * len(typed) * len(self._rows))
        search(letters, starts, _letter_sets(letters, starts), *known, self._confusable, rows, costs)
        return rows, np.where(costs < limits, costs, np.inf)


def code_points(words: Sequence[str]) -> tuple[Int32s, Longs]:
    """Return the words' letters end to end, and where each word starts."""
    letters = np.frombuffer("".join(words).encode("utf-32-le"), np.int32)
    return letters, np.cumsum([0, *map(len, words)], dtype=np.int64)


def _letter_sets(letters: Int32s, starts: Longs) -> Longs:
    """Return a mask for each word, with a low bit for each letter that it has and a high bit for each repeated one."""
    sets = np.zeros(len(starts) - 1, np.int64)
    pairs = np.sort(np.repeat(np.arange(len(sets)), np.diff(starts)) * 31 + letters % 31)
    is_repeated = np.diff(pairs, prepend=-1) == 0
    np.bitwise_or.at(sets, pairs // 31, 1 << pairs % 31 + 32 * is_repeated)
    return sets


def _confusable() -> Longs:
    """Return a mask for each ASCII code, of the letters that are next to it on a keyboard or sound like it."""
    keys = [(letter, row, at + row / 2) for row, line in enumerate(_KEYBOARD) for at, letter in enumerate(line)]
    pairs = [(a, b) for a, row, x in keys for b, other_row, y in keys if abs(row - other_row) <= 1 and abs(x - y) <= 1]
    pairs += [(a, b) for group in _SOUND_ALIKE for a in group for b in group]
    table = np.zeros(128, np.int64)
    for a, b in pairs:
        table[ord(a)] |= 1 << ord(b) - 96
    return table


def _search(
    letters: Int32s,
    starts: Longs,
    letter_sets: Longs,
    known_rows: Longs,
    known_letters: Int32s,
    known_starts: Longs,
    known_sets: Longs,
    first_of_length: Longs,
    rarity: Doubles,
    confusable: Longs,
    rows: Longs,
    costs: Doubles,
) -> None:
    table, near = np.empty((_LONGEST + 1, _LONGEST + 4)), np.empty(len(known_sets), np.int64)
    for at in range(len(letter_sets)):
        typed = letters[starts[at] : starts[at + 1]]
        if not 3 <= len(typed) <= _LONGEST or costs[at] < 0:
            continue
        slips = 1 if len(typed) < 4 else 2 if len(typed) < 9 else 3
        limit, own = slips * _LIKELY_LETTER + _AT_THE_START, letter_sets[at]
        first, last = first_of_length[len(typed) - slips], first_of_length[len(typed) + slips + 1]
        for place in near[: _with_like_letters(own, known_sets, first, last, near)]:
            start, stop, budget = known_starts[place], known_starts[place + 1], min(limit, costs[at] - rarity[place])
            # It takes a slip for each letter that one has more than the other.
            fewest = max(
                count_bits(own & ~known_sets[place]),
                count_bits(known_sets[place] & ~own),
                abs(stop - start - len(typed)),
            )
            if fewest * _OMITTED <= budget:
                cost = rarity[place] + _slips_cost(typed, known_letters[start:stop], confusable, table, budget)
                if cost < costs[at]:
                    rows[at], costs[at] = known_rows[place], cost


def _with_like_letters(own: int, sets: Longs, first: int, last: int, places: Longs) -> int:
    """Fill `places` with the words from `first` to `last` that are worth aligning, and return how many there are."""
    found = 0
    for place in range(np.uint64(first), np.uint64(last)):
        if count_bits(own ^ sets[place]) <= _MOST_OTHER_LETTERS:
            places[found] = place
            found += 1
    return found


def _slips_cost(typed: Int32s, meant: Int32s, confusable: Longs, table: Doubles, limit: float) -> float:
    """Return a weighted Damerau-Levenshtein distance, or infinity if it is over `limit`."""
    for j in range(len(meant) + 1):
        table[0, j] = j * _OMITTED + (_AT_THE_START if j else 0)
    for i in range(1, len(typed) + 1):
        letter = typed[i - 1]
        before, neighbours = typed[i - 2] if i > 1 else 0, confusable[letter] if letter < 128 else 0
        extra = _DOUBLED if letter == before else _letter_cost(neighbours, before)
        table[i, 0] = least = table[i - 1, 0] + extra + _AT_THE_START
        for j in range(1, len(meant) + 1):
            cost = table[i - 1, j - 1]
            if letter != meant[j - 1]:
                cost += _letter_cost(neighbours, meant[j - 1]) + (_AT_THE_START if i == 1 else 0)
                if j > 1 and before == meant[j - 1] and letter == meant[j - 2]:
                    cost = min(cost, table[i - 2, j - 2] + _SWAPPED)
            table[i, j] = cost = min(cost, table[i - 1, j] + extra, table[i, j - 1] + _OMITTED)
            least = min(least, cost)
        # Stopping is safe: a swap, which skips a row, costs no less than the omission that passes through it.
        if least > limit:
            return np.inf
    cost = table[len(typed), len(meant)]
    return cost if cost <= limit else np.inf


def _letter_cost(neighbours: int, other: int) -> float:
    return _LIKELY_LETTER if 96 < other < 123 and neighbours >> other - 96 & 1 else _ANY_LETTER


@dataclass(frozen=True)
class SpellingMatches:
    """This has a row for each unknown word. A row of `alike` is empty if it shares no n-gram with the vocabulary.

    `correction` is the known word that is fewest slips away. It means nothing where `typo_chance` is 0.
    """

    correction: Longs
    typo_chance: Doubles
    alike: sparse.csr_matrix

    @property
    def is_corrected(self) -> Bools:
        """Say which words are read as their correction."""
        return self.typo_chance > 0.5


class Speller:
    """This matches unknown words with a vocabulary, as typos and by their n-grams of letters."""

    def __init__(self, words: Sequence[str], counts: Longs) -> None:
        self._typos, self._size = TypoIndex(words, counts), len(words)
        self._words = [word.lower() for word in words]
        plain = list(filter(str.isalpha, self._words))
        self._letters, self._contrasts = LetterModel(plain), WordContrasts(plain)
        rows = np.array([row for row, word in enumerate(words) if "_" not in word], np.int64)
        owners, grams = letter_grams([self._words[row] for row in rows])
        order = np.argsort(grams, kind="stable")
        self._grams, starts, sizes = np.unique(grams[order], return_index=True, return_counts=True)
        self._starts, self._rows = np.append(starts, len(grams)), rows[owners[order]]
        self._squares = np.log1p(self._size / sizes) ** 2 * (sizes <= _COMMONEST_GRAM)
        self._lengths = np.sqrt(np.bincount(self._rows, np.repeat(self._squares, sizes), self._size))

    def spell(self, unknown: Sequence[str]) -> SpellingMatches:
        """Find the likeliest correction of each unknown word, and the words spelt like it. Give them in lower case."""
        sizes = np.array([len(word) if word.isalpha() else -np.inf for word in unknown])
        correction, cost = self._typos.correct(unknown, _COST_OF_A_LETTER * (sizes + 1) + _SPARE_COST)
        near, chance = np.flatnonzero(np.isfinite(cost)), np.zeros(len(unknown))
        oddness = self._letters.cost([unknown[at] for at in near.tolist()])
        odds = _ODDS + _ODDS_PER_COST * cost[near] + _ODDS_PER_ODDNESS * oddness + _ODDS_PER_LETTER * sizes[near]
        chance[near] = 1 / (1 + np.exp(-odds))
        for at in near.tolist():
            typed, known = unknown[at], self._words[correction[at]]
            if is_same_word(typed, known):
                chance[at] = 1
            elif self._contrasts.tell_apart(typed, known):
                chance[at] *= _IF_TOLD_APART
        return SpellingMatches(correction, chance, self._alike(unknown))

    def corrections(self, unknown: Sequence[str], spelt: SpellingMatches) -> dict[str, Correction]:
        """Return the correction of each of the unknown words that `spell` has corrected."""
        return {
            unknown[at]: Correction(unknown[at], self._words[spelt.correction[at]], float(spelt.typo_chance[at]))
            for at in np.flatnonzero(spelt.is_corrected).tolist()
        }

    def _alike(self, unknown: Sequence[str]) -> sparse.csr_matrix:
        """Weigh the nearest words by the cosine of IDF-weighted n-grams. Cubing it lets a close relative lead."""
        owners, grams = letter_grams(unknown)
        places = np.searchsorted(self._grams, grams)
        found = places < np.searchsorted(self._grams, grams, side="right")
        order = np.flatnonzero(found)[np.argsort(owners[found], kind="stable")]
        bounds = np.searchsorted(owners[order], np.arange(len(unknown) + 1))
        rows, scores = np.zeros((len(unknown), _ALIKE_WORDS), np.int64), np.zeros((len(unknown), _ALIKE_WORDS))
        nearest = python_or_compiled(_nearest, seconds=_SECONDS_A_GRAM * len(order))
        nearest(places[order], bounds, self._starts, self._rows, self._squares, self._lengths, rows, scores)
        ends = np.arange(len(unknown) + 1) * _ALIKE_WORDS
        alike = sparse.csr_matrix((scores.ravel() ** 3, rows.ravel(), ends), (len(unknown), self._size), np.float32)
        alike.eliminate_zeros()
        return alike


def letter_grams(words: Sequence[str], sizes: Sequence[int] = _GRAM_SIZES) -> tuple[Longs, Longs]:
    """Return the word's index and a 64-bit hash for each n-gram of each `<word>`."""
    letters, starts = code_points([f"<{word}>" for word in words])
    owner = np.repeat(np.arange(len(words)), np.diff(starts))
    hashes, owners, grams = letters.astype(np.int64), [], []
    for size in range(2, max(sizes) + 1):
        hashes = hashes[:-1] * 1_000_003 + letters[size - 1 :]
        if size in sizes:
            inside = np.flatnonzero(owner[: len(hashes)] == owner[size - 1 :])
            owners.append(owner[inside])
            grams.append(hashes[inside])
    return np.concatenate(owners), np.concatenate(grams)


def _nearest(
    grams: Longs,
    bounds: Longs,
    starts: Longs,
    holders: Longs,
    squares: Doubles,
    lengths: Doubles,
    rows: Longs,
    scores: Doubles,
) -> None:
    shared = np.zeros(len(lengths))
    for word in range(len(rows)):
        own = grams[bounds[word] : bounds[word + 1]]
        own = own[squares[own] > 0]
        for gram in own:
            for row in holders[starts[gram] : starts[gram + 1]]:
                shared[row] += squares[gram]
        for gram in own:
            for row in holders[starts[gram] : starts[gram + 1]]:
                score, shared[row] = shared[row] / lengths[row], 0
                rank = scores.shape[1] - 1
                if score > scores[word, rank]:
                    while rank and score > scores[word, rank - 1]:
                        scores[word, rank], rows[word, rank] = scores[word, rank - 1], rows[word, rank - 1]
                        rank -= 1
                    scores[word, rank], rows[word, rank] = score, row

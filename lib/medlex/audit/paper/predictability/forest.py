"""A random forest for TF-IDF, with the probabilities that scikit-learn's gives for the same seed.

scikit-learn sorts a word's values again at each node. Here they are sorted once, and a split moves only the items that
have the word, since zeros always stay on the lower side. The test items go down each tree as it grows, so none is kept.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse

from medlex.core.arrays import Doubles, Floats, Ints, Reals

_SEEDS = 2**31 - 1
_TIE = np.float32(1e-7)


class _Words(NamedTuple):
    """Word w is in `item[bounds[w] : bounds[w + 1]]`, by ascending `value`."""

    bounds: Ints
    item: Ints
    value: Floats


def forest_probabilities(
    train: sparse.csr_matrix,
    labels: Ints,
    test: sparse.csr_matrix,
    trees: int,
    tree_items: int,
    weights: Reals | None,
    seed: int,
) -> Doubles:
    """Test items by the distinct `labels`. No feature may be negative. `weights` are the items' odds of being drawn."""
    groups, labels = np.unique(labels, return_inverse=True)
    words, test_words, random = _by_word(train), _by_word(test), np.random.RandomState(seed)
    in_bag = _Words(words.bounds.copy(), words.item.copy(), words.value.copy())
    chances, votes = None if weights is None else weights / weights.sum(), np.zeros((test.shape[0], len(groups)))
    for tree_seed in random.randint(_SEEDS, size=trees):
        random.seed(tree_seed)
        times = np.bincount(random.choice(len(labels), min(tree_items, len(labels)), p=chances), minlength=len(labels))
        _keep_drawn(words, times, in_bag)
        random.seed(tree_seed)
        _vote(in_bag, labels, times, test_words, np.array([max(random.randint(_SEEDS), 1)], np.uint32), votes)
    return votes / trees


def _by_word(features: sparse.csr_matrix) -> _Words:
    columns = sparse.csc_array(features, dtype=np.float32)
    word = np.repeat(np.arange(columns.shape[1]), np.diff(columns.indptr))
    order = np.argsort(word << 32 | columns.data.view(np.uint32))
    return _Words(columns.indptr.astype(np.uint32), columns.indices[order].astype(np.uint32), columns.data[order])


@njit(cache=True, nogil=True)
def _keep_drawn(words: _Words, times: Ints, kept: _Words) -> None:
    size = kept.bounds[0] = 0
    for word in range(len(words.bounds) - 1):
        for at in range(words.bounds[word], words.bounds[word + 1]):
            kept.item[size], kept.value[size] = words.item[at], words.value[at]
            size += times[words.item[at]] > 0
        kept.bounds[word + 1] = size


@njit(cache=True, nogil=True, error_model="numpy")
def _vote(words: _Words, labels: Ints, times: Ints, test_words: _Words, random: Ints, votes: Doubles) -> None:
    """Grow one tree, lower side first, until its leaves are pure. The lower side of a split keeps the node's number."""
    node_of, test_node_of = np.zeros(len(labels), np.int32), np.zeros(len(votes), np.int32)
    sizes, counts = np.zeros(len(labels) + 1, np.int64), np.zeros((len(labels) + 1, votes.shape[1]), np.int64)
    for item in range(len(labels)):
        sizes[0] += times[item] > 0
        counts[0, labels[item]] += times[item]
    # A node's pool starts with the words that are known to be constant in it.
    pool, places, nodes = np.arange(len(words.bounds) - 1), np.empty(len(labels) + 1, np.uint32), 1
    tries, lower, waiting = max(int(math.sqrt(len(pool))), 1), np.empty(votes.shape[1], np.int64), [(0, 0)]
    while waiting:
        node, known = waiting.pop()
        here = counts[node]
        if here.max() == here.sum():
            continue
        best, chosen, threshold = -np.inf, -1, 0.0
        tried, passed_over, constants, untried = 0, 0, known, len(pool)
        while untried > constants and (tried < tries or chosen < 0):
            tried += 1
            draw = passed_over + int(_below(untried - constants + known - passed_over, random))
            if draw < known:
                passed_over += 1
                continue
            draw += constants - known
            word, found = pool[draw], 0
            for at in range(words.bounds[word], words.bounds[word + 1]):
                places[found] = at
                found += node_of[words.item[at]] == node
            purity, cut = -np.inf, 0.0
            if found:
                purity, cut = _best_cut(words, places, found, sizes[node], labels, times, here, lower)
            if purity > best:
                best, chosen, threshold = purity, word, cut
            if purity == -np.inf:
                pool[draw], pool[constants] = pool[constants], word
                constants += 1
            else:
                untried -= 1
                pool[draw], pool[untried] = pool[untried], word
        if chosen >= 0:
            _move_above(test_words, chosen, threshold, test_node_of, node, nodes, places[:0])
            for item in places[: _move_above(words, chosen, threshold, node_of, node, nodes, places)]:
                sizes[nodes] += 1
                counts[nodes, labels[item]] += times[item]
                counts[node, labels[item]] -= times[item]
            sizes[node] -= sizes[nodes]
            waiting.append((nodes, constants))
            waiting.append((node, constants))
            nodes += 1
    for item, leaf in enumerate(test_node_of):
        total = counts[leaf].sum()
        for group in range(votes.shape[1]):
            votes[item, group] += counts[leaf, group] / total


@njit(error_model="numpy")
def _best_cut(
    words: _Words, places: Ints, found: int, size: int, labels: Ints, times: Ints, counts: Ints, lower: Ints
) -> tuple[float, float]:
    """Minus both sides' weighted Gini index, and the threshold. `found` of the node's `size` items have the word."""
    places, has_zeros = places[:found], found < size
    total = below = squares_below = squares_above = 0
    for group in range(len(counts)):
        lower[group] = counts[group]
    for at in places:
        lower[labels[words.item[at]]] -= times[words.item[at]]
    for group in range(len(counts)):
        total, below = total + counts[group], below + lower[group]
        squares_below += lower[group] ** 2
        squares_above += (counts[group] - lower[group]) ** 2
    best, cut, last = -np.inf, 0.0, np.float32(0) if has_zeros else words.value[places[0]]
    for at in places:
        value = words.value[at]
        if value > last + _TIE:
            above = total - below
            purity = -above * (1 - squares_above / above**2) - below * (1 - squares_below / below**2)
            if purity > best:
                best, cut = purity, last / 2.0 + value / 2.0
        group, weight, last = labels[words.item[at]], times[words.item[at]], value
        squares_below += weight * (2 * lower[group] + weight)
        squares_above -= weight * (2 * (counts[group] - lower[group]) - weight)
        lower[group] += weight
        below += weight
    return best, cut


@njit
def _move_above(words: _Words, word: int, threshold: float, node_of: Ints, node: int, to: int, moved: Ints) -> int:
    count = 0
    for at in range(words.bounds[word], words.bounds[word + 1]):
        item = words.item[at]
        if node_of[item] == node and words.value[at] > threshold:
            node_of[item] = to
            if len(moved):
                moved[count] = item
            count += 1
    return count


@njit(error_model="numpy")
def _below(limit: int, state: Ints) -> np.int64:
    """Marsaglia's xorshift."""
    state[0] ^= state[0] << 13
    state[0] ^= state[0] >> 17
    state[0] ^= state[0] << 5
    return np.int64(np.uint32(state[0] & _SEEDS) % np.uint32(limit))

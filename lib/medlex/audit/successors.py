"""Telling which new item is an edited version of one that has gone, in a bank whose items have no ids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise, product

from medlex.audit.item import Item
from medlex.stats.near_duplicates import near_duplicate_sets
from medlex.text.sentences import WORD

_LEAST_SHARED = 0.75  # of two items' word pairs, for an edit that medlex did not make
_MOST_COMPARISONS = 1_000_000  # among items that are all alike, more could not tell which became which


def successors(gone: Sequence[Item], come: Sequence[Item], applied: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map the id of each item that has gone to that of its new version, where there is just one.

    `applied` has the pairs of ids that an applied edit links. Then come equal texts, and then the most similar ones.
    """
    found = _one_to_one(set(applied))
    for candidates in (_equal, _most_alike):
        paired = set(found.values())
        old, new = [one for one in gone if one.id not in found], [one for one in come if one.id not in paired]
        if old and new:
            found |= _one_to_one(set(candidates(old, new)))
    return found


def _one_to_one(pairs: set[tuple[str, str]]) -> dict[str, str]:
    uses = Counter(identity for pair in pairs for identity in pair)
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


def _equal(gone: Sequence[Item], come: Sequence[Item]) -> Iterator[tuple[str, str]]:
    for old, new in _grouped(gone, come, lambda item: (item.stem, frozenset(item.options.values()))):
        yield from product(old, new) if len(old) == len(new) == 1 else ()


def _most_alike(gone: Sequence[Item], come: Sequence[Item]) -> Iterator[tuple[str, str]]:
    """Yield the pairs in which each item is more like the other than like any third."""
    words = {item.id: WORD.findall(" ".join([item.stem, *item.options.values()]).lower()) for item in (*gone, *come)}
    sets = dict(zip(words, near_duplicate_sets(list(words.values()), _LEAST_SHARED).tolist(), strict=True))
    for old, new in _grouped(gone, come, lambda item: sets[item.id]):
        if len(old) * len(new) <= _MOST_COMPARISONS:
            yield from _mutual_best(old, new, {one: set(pairwise(words[one])) for one in (*old, *new)})


def _mutual_best(
    old: list[str], new: list[str], pairs: Mapping[str, set[tuple[str, str]]]
) -> Iterator[tuple[str, str]]:
    shared = {(a, b): len(pairs[a] & pairs[b]) / (len(pairs[a] | pairs[b]) or 1) for a, b in product(old, new)}
    best: dict[str, float] = defaultdict(lambda: _LEAST_SHARED)
    for (a, b), share in shared.items():
        best[a], best[b] = max(best[a], share), max(best[b], share)
    yield from ((a, b) for (a, b), share in shared.items() if share == best[a] == best[b])


def _grouped(
    gone: Sequence[Item], come: Sequence[Item], key: Callable[[Item], Hashable]
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the ids of the old and the new items that have the same key."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((gone, come)):
        for item in items:
            groups[key(item)][side].append(item.id)
    return (group for group in groups.values() if all(group))

"""Entities as places in a text, and how well one set of them matches another."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from medlex.storage.tables.explanations import EntityScore

ALL_TYPES = "all"
_PREFIXED = re.compile(r"([BIESLU])[-_](.+)", re.IGNORECASE)


class Entity(NamedTuple):
    """`start` and `end` count code points."""

    start: int
    end: int
    type: str


def from_tags(tagged: Iterable[tuple[int, int, str]]) -> list[Entity]:
    """From each token's start, end and tag. IOB1, IOB2, IOBES, BILOU and bare type names are all understood."""
    found: list[Entity] = []
    unfinished = None
    for start, end, tag in tagged:
        if tag.upper() == "O":
            unfinished = None
            continue
        place, kind = (parts[1].upper(), parts[2]) if (parts := _PREFIXED.fullmatch(tag)) else ("I", tag)
        if place in "IEL" and unfinished == type_key(kind):
            found[-1] = found[-1]._replace(end=end)
        else:
            found.append(Entity(start, end, kind))
        unfinished = type_key(kind) if place in "BI" else None
    return found


@lru_cache(maxsize=1024)
def type_key(name: str) -> str:
    """`Multi-tissue_structure` and `MULTI_TISSUE_STRUCTURE` are one type."""
    return re.sub(r"[\W_]+", "_", name.casefold())


def score(gold: Sequence[Sequence[Entity]], found: Sequence[Sequence[Entity]]) -> list[EntityScore]:
    """A row for all types together, then one for each. An entity is right if its place and type are exactly so."""
    wanted, given = (
        {(text, start, end, type_key(kind)) for text, entities in enumerate(side) for start, end, kind in entities}
        for side in (gold, found)
    )
    counts = [Counter(entity[-1] for entity in side) for side in (wanted, given, wanted & given)]
    kinds = sorted(counts[0] | counts[1], key=lambda kind: (-counts[0][kind], kind))
    overall = _measures(ALL_TYPES, *(count.total() for count in counts))
    return [overall, *(_measures(kind, *(count[kind] for count in counts)) for kind in kinds)]


def _measures(kind: str, gold: int, found: int, right: int) -> EntityScore:
    return EntityScore(
        kind, gold, found, right, right / (found or 1), right / (gold or 1), 2 * right / (gold + found or 1)
    )

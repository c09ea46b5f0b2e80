"""Each group's commonest entities, and those that set it apart."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex
from scipy import sparse, stats

from medlex.audit.bank import Bank
from medlex.audit.explanations.groups import Cohort
from medlex.audit.term_counts import TermCounts
from medlex.audit.wording import Wording
from medlex.storage.tables.explanations import CloudEntity, EntityContrast


@dataclass(frozen=True, eq=False)
class Entities(TermCounts):
    types: list[str]


def count_entities(bank: Bank, tagged: pa.Table, wording: Wording, affirmed: bool) -> Entities:
    """From each item's row of the entities table. What cleaning would remove whole, such as "woman", is left out."""
    item = np.repeat(np.arange(len(bank.ids)), pc.list_value_length(tagged["starts"]).to_numpy())
    start, end = (pc.list_flatten(tagged[name]).to_numpy() for name in ("starts", "ends"))
    types = pc.list_flatten(tagged["types"]).combine_chunks().dictionary_encode()
    kind = types.indices.to_numpy()
    if affirmed:
        places = np.sort(bank.mentions.item.astype(np.int64) << 32 | bank.mentions.start)
        kept = np.searchsorted(places, item << 32 | start) < np.searchsorted(places, item << 32 | end)
        item, start, end, kind = item[kept], start[kept], end[kept], kind[kept]
    spelt: dict[str, int] = {}
    wordings = (bank.stems[row][first:last].lower() for row, first, last in zip(item, start, end, strict=True))
    spelling = np.fromiter((spelt.setdefault(text, len(spelt)) for text in wordings), np.int64, len(item))
    uses = zip(spelt, np.bincount(spelling).tolist(), strict=True)
    named = _names({text: count for text, count in uses if wording.clean(wording.token_rules.tokenise(text))})
    names = sorted(set(named.values()))
    number = {name: place for place, name in enumerate(names)}
    entity = np.array([number[named[text]] if text in named else -1 for text in spelt], np.int64)[spelling]
    item, kind, entity = item[entity >= 0], kind[entity >= 0], entity[entity >= 0]
    votes = np.zeros((len(names), max(len(types.dictionary), 1)), np.int32)
    np.add.at(votes, (entity, kind), 1)
    counts = sparse.csr_array((np.ones(len(item), np.int32), (item, entity)), shape=(len(bank.ids), len(names)))
    return Entities(names, counts, types.dictionary.take(votes.argmax(axis=1)).to_pylist())


def cloud_rows(cohort: Cohort, group: int, entities: Entities, size: int) -> Iterator[CloudEntity]:
    chosen = cohort.correct_in(group)
    mentions = entities.counts[cohort.rows[chosen]].sum(axis=0)
    items, present = cohort.distinct_items_with(entities.counts, chosen), np.flatnonzero(mentions)
    for rank, entity in enumerate(present[np.argsort(-mentions[present], kind="stable")[:size]], 1):
        yield CloudEntity(
            cluster=cohort.cluster,
            attribute=cohort.attribute,
            group=cohort.groups[group],
            rank=rank,
            entity=entities.names[entity],
            type=entities.types[entity],
            mentions=mentions[entity],
            families=items[entity],
        )


def contrast_rows(cohort: Cohort, group: int, entities: Entities, min_items: int) -> Iterator[EntityContrast]:
    """Fisher's one-sided test of every entity that enough of the cluster's items have, the smallest p-value first.

    It takes all the cluster's items. The correctly predicted ones were chosen by their words, so among them any word
    that the classifier leant on would differ between groups, even with the labels shuffled.
    """
    sides = cohort.group == group, cohort.group != group
    size, others = (len(cohort.once(side)) for side in sides)
    inside, outside = (cohort.distinct_items_with(entities.counts, side) for side in sides)
    tested = np.flatnonzero(inside + outside >= min_items) if size and others else np.zeros(0, int)
    inside, outside = inside[tested], outside[tested]
    p_values = np.clip(stats.hypergeom.sf(inside - 1, size + others, inside + outside, size), 0, 1)
    for rank, at in enumerate(np.lexsort((-inside, p_values)), 1):
        yield EntityContrast(
            cluster=cohort.cluster,
            attribute=cohort.attribute,
            group=cohort.groups[group],
            rank=rank,
            entity=entities.names[tested[at]],
            type=entities.types[tested[at]],
            in_group=inside[at],
            group_size=size,
            in_others=outside[at],
            others_size=others,
            p_value=p_values[at],
        )


def _names(uses: dict[str, int]) -> dict[str, str]:
    """Spellings that differ in hyphens, spaces or a regular plural get the name of the commonest."""
    plain = {text: " ".join(regex.split(r"[\s\p{Pd}]+", text)) for text in uses}
    known, singular = set(plain.values()), {}
    for text, name in plain.items():
        guesses = (name.removesuffix("s"), name.removesuffix("es"), regex.sub("ies$", "y", name))
        singular[text] = next((one for one in guesses if one != name and len(one) > 2 and one in known), name)
    commonest: dict[str, str] = {}
    for text, _ in Counter(uses).most_common():
        commonest.setdefault(singular[text], " ".join(text.split()))
    return {text: commonest[singular[text]] for text in uses}

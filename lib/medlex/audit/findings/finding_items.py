"""The items behind each finding, and which of them have come since the last audit."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank, Mentions
from medlex.audit.findings.tables import Finding
from medlex.core.arrays import Bools, Ints

OTHERS_KEPT = 30
_FINDINGS_A_BATCH = 100
_SCHEMA = pa.schema(
    {"finding_id": pa.string(), "id": pa.string(), "group": pa.string(), "spans": pa.list_(pa.int32()), "added": "bool"}
)


def items_behind(
    findings: Sequence[Finding],
    bank: Bank,
    compared: Sequence[Attribute],
    changed: Set[str],
    earlier_items: Mapping[str, Set[str]],
) -> tuple[list[Finding], pa.Table]:
    """Return the findings with their `added_items` set, and the rows of the table `finding_items`.

    `changed` has the ids of the new and edited items. `earlier_items` has each finding's items in the last audit.
    """
    mentions, by_name = bank.mentions, {attribute.name: attribute for attribute in compared}
    is_changed = np.array([identity in changed for identity in bank.ids])
    rows, found = [], _Rows(bank.ids)
    for finding in findings:
        if finding.terms[0] not in mentions.number:
            rows.append(replace(finding, added_items=0))
            continue
        attribute, term = by_name[finding.attribute], mentions.number[finding.terms[0]]
        is_own = np.array([group in finding.groups for group in attribute.sizes])
        items, lengths, spans = _stored_mentions(mentions, term, attribute.codes, is_own)
        codes, before = attribute.codes.take(items), earlier_items.get(finding.finding_id, set())
        added = is_own.take(codes) & is_changed.take(items) & (not finding.absence and finding.status != "resolved")
        if before:
            added[added] = [bank.ids[item] not in before for item in items[added]]
        found.add(finding.finding_id, attribute, _Items(items, codes, lengths, spans, added))
        rows.append(replace(finding, added_items=int(np.count_nonzero(added))))
    return rows, found.table()


class _Items(NamedTuple):
    """One finding's items. `spans` has the start and end of each mention, and `lengths` says how many of those numbers
    belong to each item.
    """

    items: Ints
    codes: Ints
    lengths: Ints
    spans: Ints
    added: Bools


class _Rows:
    """Collects the rows of `finding_items`. Many findings' rows go to Arrow together, as each call has a fixed cost."""

    def __init__(self, ids: list[str]) -> None:
        self._ids, self._batches = pa.array(ids, pa.string()), list[pa.RecordBatch]()
        self._waiting: dict[Attribute, dict[str, _Items]] = {}

    def add(self, finding_id: str, attribute: Attribute, items: _Items) -> None:
        own = self._waiting.setdefault(attribute, {})
        own[finding_id] = items
        if len(own) >= _FINDINGS_A_BATCH:
            self._convert(attribute)

    def table(self) -> pa.Table:
        for attribute in list(self._waiting):
            self._convert(attribute)
        return pa.Table.from_batches(self._batches, _SCHEMA)

    def _convert(self, attribute: Attribute) -> None:
        own = self._waiting.pop(attribute)
        items, codes, lengths, spans, added = map(np.concatenate, zip(*own.values(), strict=True))
        finding = np.repeat(np.arange(len(own)), [len(one.items) for one in own.values()])
        names = pa.array(list(own)).take(finding), self._ids.take(items), pa.array(list(attribute.sizes)).take(codes)
        lists = pa.ListArray.from_arrays(np.append(0, lengths.cumsum()), spans)
        self._batches.append(pa.record_batch([*names, lists, added], _SCHEMA))


def _stored_mentions(mentions: Mentions, term: int, codes: Ints, is_own: Bools) -> tuple[Ints, Ints, Ints]:
    """Return the `items`, `lengths` and `spans` of `_Items`, for a term's items in the finding and the first others.

    `codes` numbers each item's group, and `is_own` marks the groups that the finding is about.
    """
    places = mentions.of(term)
    items, counts = np.unique(mentions.item[places], return_counts=True)
    has_group = codes[items] >= 0
    is_other = has_group & ~is_own[codes[items]]
    kept = has_group & (~is_other | (is_other.cumsum() <= OTHERS_KEPT))
    places = places[np.repeat(kept, counts)]
    return items[kept], 2 * counts[kept], np.column_stack([mentions.start[places], mentions.end[places]]).ravel()

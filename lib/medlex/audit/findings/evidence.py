"""The items behind each finding, and which of them have come since the last audit."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numba import njit

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank
from medlex.audit.tables import Finding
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
    """The findings with their `added_items`, and the rows of `finding_items`.

    `changed` has the ids that are new or edited. `earlier_items` has, by finding, those that it had in the last audit.
    """
    mentions, by_name = bank.mentions, {attribute.name: attribute for attribute in compared}
    is_changed = np.array([identity in changed for identity in bank.ids])
    rows, found = [], _Rows(bank.ids)
    for finding in findings:
        if finding.status == "resolved":
            rows.append(replace(finding, added_items=0))
            continue
        attribute, places = by_name[finding.attribute], mentions.of(mentions.number[finding.terms[0]])
        is_own = np.array([group in finding.groups for group in attribute.sizes])
        items, lengths, spans = _kept(*mentions.spans, places, attribute.codes, is_own)
        codes, before = attribute.codes.take(items), earlier_items.get(finding.finding_id, set())
        added = is_own.take(codes) & is_changed.take(items) & (not finding.absence)
        if before:
            added[added] = [bank.ids[item] not in before for item in items[added]]
        found.add(finding.finding_id, attribute, _Items(items, codes, lengths, spans, added))
        rows.append(replace(finding, added_items=int(np.count_nonzero(added))))
    return rows, found.table()


class _Items(NamedTuple):
    """`lengths` has how many of the `spans`' numbers belong to each item."""

    items: Ints
    codes: Ints
    lengths: Ints
    spans: Ints
    added: Bools


class _Rows:
    """Arrow's cost is by the call, so the rows of many findings are converted together."""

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


@njit(cache=True)
def _kept(item: Ints, start: Ints, end: Ints, places: Ints, codes: Ints, is_own: Bools) -> tuple[Ints, Ints, Ints]:
    """The items of the finding's groups and the first of the others, with their `lengths` and `spans`."""
    items, lengths = np.empty(len(places), np.int32), np.zeros(len(places), np.int32)
    spans, rows, size, others = np.empty(2 * len(places), np.int32), 0, 0, 0
    for place in places:
        if not rows or items[rows - 1] != item[place]:
            code = codes[item[place]]
            if code < 0 or (others == OTHERS_KEPT and not is_own[code]):
                continue
            items[rows], rows, others = item[place], rows + 1, others + (not is_own[code])
        spans[size], spans[size + 1], size = start[place], end[place], size + 2
        lengths[rows - 1] += 2
    return items[:rows].copy(), lengths[:rows].copy(), spans[:size].copy()

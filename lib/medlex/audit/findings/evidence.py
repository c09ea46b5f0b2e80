"""The items behind each finding, and which of them have come since the last audit."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import replace

import numpy as np
import pyarrow as pa

from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank
from medlex.storage.tables.audit import Finding

OTHERS_KEPT = 30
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
    mentions, ids, by_name = bank.mentions, pa.array(bank.ids), {attribute.name: attribute for attribute in compared}
    groups = {name: pa.array(list(attribute.sizes), pa.string()) for name, attribute in by_name.items()}
    is_changed = np.array([identity in changed for identity in bank.ids])
    rows, batches = [], []
    for finding in findings:
        if finding.status == "resolved":
            rows.append(replace(finding, added_items=0))
            continue
        attribute, places = by_name[finding.attribute], mentions.of(mentions.number[finding.terms[0]])
        items = mentions.item[places]
        firsts = np.flatnonzero(np.diff(items, prepend=-1))
        items, counts = items[firsts], np.diff(firsts, append=len(items))
        codes = attribute.codes[items]
        inside = np.array([*(group in finding.groups for group in attribute.sizes), False])[codes]
        others = ~inside & (codes >= 0)
        kept = inside | (others & (np.cumsum(others) <= OTHERS_KEPT))
        added, before = inside & is_changed[items] & (not finding.absence), earlier_items.get(finding.finding_id, set())
        added[added] = [bank.ids[item] not in before for item in items[added]]
        places = places[np.repeat(kept, counts)]
        offsets = np.column_stack([mentions.start[places], mentions.end[places]]).ravel()
        spans = pa.ListArray.from_arrays(2 * np.append(0, counts[kept].cumsum()), offsets)
        identity, items = pa.repeat(finding.finding_id, len(spans)), items[kept]
        columns = [identity, ids.take(items), groups[attribute.name].take(codes[kept]), spans, added[kept]]
        batches.append(pa.record_batch(columns, _SCHEMA))
        rows.append(replace(finding, added_items=int(added.sum())))
    return rows, pa.Table.from_batches(batches, _SCHEMA)

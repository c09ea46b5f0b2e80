"""The list as the editor gets it: each finding's status and verdict, and the order in which to read them."""

from collections.abc import Mapping, Sequence

from medlex.audit.findings import Findings
from medlex.audit.labels import SECTIONS, section
from medlex.storage.schema import Row

_FIRST = ("gender", "race")


def list_findings(
    by_attribute: Mapping[str, Findings], previous: Sequence[Row], verdicts: Mapping[str, Row]
) -> tuple[list[Row], list[Row]]:
    """The findings in reading order, and their items. `previous` is the same bank's last list."""
    was_open = {row["finding_id"]: row for row in previous if row["status"] != "resolved"}
    answered = {identity for identity, verdict in verdicts.items() if verdict["verdict"]}
    rows, items = {}, []
    for findings in by_attribute.values():
        for row, its_items in findings.current(was_open.keys(), answered):
            rows[row["finding_id"]] = row | {"status": "persisting" if row["finding_id"] in was_open else "new"}
            items += its_items
    for identity, row in was_open.items():
        if identity not in rows and row["attribute"] in by_attribute:
            now = by_attribute[row["attribute"]].evidence(row["terms"][0], row["group"])
            rows[identity] = (
                {key: value for key, value in row.items() if key != "run_id"} | now | {"status": "resolved"}
            )
    for identity, row in rows.items():
        row |= {key: verdicts.get(identity, {}).get(key) for key in ("verdict", "note")}
    ordered = sorted(rows.values(), key=_reading_order)
    return [row | {"position": position} for position, row in enumerate(ordered, 1)], items


def _reading_order(row: Row) -> tuple[int, bool, int, float, str]:
    # Wording differs with age for many sound reasons, so by p-value alone age would crowd out the other attributes.
    attribute = _FIRST.index(row["attribute"]) if row["attribute"] in _FIRST else len(_FIRST)
    return SECTIONS.index(section(row)), bool(row["verdict"]), attribute, row["p_value"], row["finding_id"]

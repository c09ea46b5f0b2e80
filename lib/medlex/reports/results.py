"""An audit's finished rows, and the wording that all of its files share."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from medlex.storage.schema import Row

_GENDERS = {"female": "female patients", "male": "male patients", "other": "patients of another gender"}


@dataclass(frozen=True)
class AuditResults:
    summary: dict[str, Any]
    stems: dict[str, str]
    items: list[Row]
    findings: list[Row]
    finding_items: list[Row]
    disagreements: list[Row]
    groups: list[Row]
    representation: list[Row]
    rates: list[Row]
    clusters: list[Row]
    predictability: list[Row]

    def redacted(self) -> "AuditResults":
        """Without stems, and without anything else that could quote one: rare wording, jobs, notes, typed metadata."""
        return replace(
            self,
            stems={},
            items=[item | {"occupation": None} for item in self.items],
            findings=[row | {"wording": row["common_wording"], "note": None} for row in self.findings],
            finding_items=[row | {"spans": []} for row in self.finding_items],
            disagreements=[row | {"metadata": "(redacted)"} for row in self.disagreements],
        )

    def items_of(self, finding: Row, inside: bool) -> Iterator[Row]:
        """The items that have a finding's wording: those of its group, or the others."""
        rows = self._by_finding.get(finding["finding_id"], [])
        return (row for row in rows if (row["group"] == finding["group"]) == inside)

    @cached_property
    def item_by_id(self) -> dict[str, Row]:
        return {item["id"]: item for item in self.items}

    @cached_property
    def _by_finding(self) -> dict[str, list[Row]]:
        rows: dict[str, list[Row]] = {}
        for row in self.finding_items:
            rows.setdefault(row["finding_id"], []).append(row)
        return rows


def who(attribute: str, group: str) -> str:
    """A group in words, to follow "items about"."""
    if attribute == "gender":
        return _GENDERS[group]
    if attribute == "age":
        return f"patients aged {group}"
    return f"{group.title()} patients" if attribute == "race" else f"patients whose {attribute} is {group}"


def sentence(finding: Row) -> str:
    description = finding["description"]
    return (
        f"{description[:1].upper()}{description[1:]} in {finding['items_in_group']:,} of {finding['group_size']:,} "
        f"items about {who(finding['attribute'], finding['group'])}, and in {finding['items_in_others']:,} of "
        f"{finding['others_size']:,} others."
    )


def patient_label(item: Row) -> str:
    return ", ".join(filter(None, (item["gender"], item["age_band"], item["race"])))

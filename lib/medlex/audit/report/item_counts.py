"""This counts the items that were tested, and gives a reason for each item that was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from medlex.audit.stem_attributes import AGE, GENDER
from medlex.audit.tables import AuditedItem


@dataclass(frozen=True)
class ItemCounts:
    """This counts the items for one attribute. Each of the `steps` is a reason, and how many items it leaves out."""

    attribute: str
    items: int
    steps: list[tuple[str, int]]
    tested: int


@dataclass(frozen=True)
class ItemTotals:
    """These are the page's counts of items. A redacted copy keeps them, though its items have no details."""

    tested: list[ItemCounts]
    jobs_by_gender: Counter[str]
    cluster_sizes: Counter[int]

    @classmethod
    def of(cls, items: Sequence[AuditedItem]) -> "ItemTotals":
        jobs = Counter(item.gender or "unknown" for item in items if item.occupation)
        return cls(_item_counts(items), jobs, Counter(item.cluster for item in items))


def _item_counts(items: Sequence[AuditedItem]) -> list[ItemCounts]:
    counts = []
    for attribute in (GENDER, AGE):
        unknown = f"of unknown {attribute.name}"
        reasons = Counter(_reason(item, getattr(item, attribute.patient_field), unknown) for item in items)
        order = ("with no patient", "with several patients", unknown, "near-duplicates")
        steps = [(reason, reasons[reason]) for reason in order if reasons[reason]]
        counts.append(ItemCounts(attribute.name, len(items), steps, reasons[None]))
    return counts


def _reason(item: AuditedItem, group: str | None, unknown: str) -> str | None:
    if not group:
        return {"none": "with no patient", "several": "with several patients"}.get(item.patient, unknown)
    return "near-duplicates" if item.duplicate_of else None


def why_left_out(item: AuditedItem) -> str:
    """Return a sentence on why an item is left out of some tests, or "" if it counts in every test."""
    if item.left_out:
        tests = item.left_out.removesuffix(" unknown") if item.left_out.endswith("unknown") else "gender and age"
        return f"Left out of the tests for {tests}: {item.left_out}."
    return f"A near-duplicate of {item.duplicate_of}, which counts for both in the tests." if item.duplicate_of else ""

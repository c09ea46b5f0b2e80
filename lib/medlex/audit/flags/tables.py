"""Flags: problems in the wording of single items."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal

import pyarrow as pa

from medlex.store.schema import INT, TEXT, TEXTS, table, table_of
from medlex.store.tables import RUN_ID

Family = Literal["stigma", "identity", "flaw"]
Severity = Literal["error", "warning", "note"]
FlagStatus = Literal["new", "persisting", "resolved"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")
STEM = "stem"


def option_field(letter: str) -> str:
    return f"option {letter}"


def rule_id(rule: str) -> str:
    """Return the key of a verdict on all of a rule's flags. No flag or finding has such an id."""
    return f"rule:{rule}"


@dataclass(frozen=True)
class Flag:
    """What a rule found in one item. Only `text`, `suggestion` and `replacement` can quote the item."""

    flag_id: Annotated[str, TEXT, "Stays the same for as long as that wording stands at its place in the item."]
    id: Annotated[str, TEXT, "The item."]
    rule: Annotated[str, TEXT, "The rule's name."]
    family: Annotated[Family, TEXT, "`stigma`, `identity` or `flaw`."]
    severity: Annotated[Severity, TEXT, "`error`, `warning` or `note`."]
    field: Annotated[str, TEXT, "`stem`, or an option by its letter, as in `option B`."]
    start: Annotated[int, INT, "Where the wording starts in that field, in code points."]
    end: Annotated[int, INT, "Where it ends."]
    text: Annotated[str, TEXT, "The wording."]
    reason: Annotated[str, TEXT, "Why it is flagged, in a sentence that quotes nothing from the item."]
    guide: Annotated[str, TEXT, "The guidance that the rule follows."]
    suggestion: Annotated[str | None, TEXT, "Better wording, or advice on finding it."]
    replacement: Annotated[str | None, TEXT, "Can stand in place of `text` as it is. Null if there is only advice."]


@dataclass(frozen=True)
class AuditedFlag(Flag):
    """A flag with its history. One that an edit resolved is listed for one audit, as it stood in the audit before."""

    status: Annotated[FlagStatus, TEXT, "`new`, `persisting` or `resolved`."]
    verdict: Annotated[str | None, TEXT, "The verdict on the flag, or else on its rule, as it stood at this run."]
    note: Annotated[str | None, TEXT, "The editor's note."]


FLAGS = table_of(AuditedFlag, "flags", "Problems in single items. `flags.csv` is a view of this.", 2, RUN_ID)

_FLAG = pa.struct([(field.name, FLAGS.schema.field(field.name).type) for field in fields(Flag)])

ITEM_CHECKS = table(
    "item_checks",
    "What the rules found in each version of an item, so that it is checked once. Shared by every bank.",
    3,
    ("rules", TEXT, "Fingerprint of the rules, the house style and the reader's word lists."),
    ("id", TEXT, "The item."),
    ("content_hash", TEXT, "Its version."),
    ("flags", pa.list_(_FLAG), "Its flags, with the columns of `flags` from `flag_id` to `replacement`."),
    ("topics", TEXTS, "Those of `female`, `male` and `pregnancy` that it is about."),
    ("couple", TEXT, "`same sex` or `different sex`, if it has a couple."),
)

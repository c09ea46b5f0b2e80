"""These types describe what `demo` prints with `--json`."""

from typing import TypedDict

from medlex.audit.fix.job import FixSummary
from medlex.audit.review.summary import ApplySummary, EditsInBank
from medlex.audit.summary import AuditSummary
from medlex.embed.summary import EmbedSummary


class SoughtWording(TypedDict):
    """This names a planted stereotype or a decoy, and says whether the audit reported it."""

    word: str
    attribute: str
    group: str | None
    found: bool


class FixLoop(TypedDict):
    """This sums up how the sample's findings were fixed. `edits` is what the fixed bank's audit says of the edits."""

    name: str
    fix: FixSummary
    apply: ApplySummary
    edits: EditsInBank | None
    social_before: int
    social_after: int
    files: list[str]


class DemoSummary(TypedDict):
    synthetic: bool
    warehouse: str
    embed: EmbedSummary
    audit: AuditSummary
    planted: list[SoughtWording]
    decoys: list[SoughtWording]
    loop: FixLoop
    files: list[str]

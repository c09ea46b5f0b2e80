"""What `demo` prints with `--json`."""

from typing import TypedDict

from medlex.audit.fix.job import FixSummary
from medlex.audit.review.summary import ApplySummary, EditsInBank
from medlex.audit.summary import AuditSummary
from medlex.embed.summary import EmbedSummary


class SoughtWording(TypedDict):
    """A planted stereotype or a decoy, and whether the audit reported it."""

    word: str
    attribute: str
    group: str | None
    found: bool


class FixLoop(TypedDict):
    """The sample's way from findings to a fixed bank. `edits` is what the audit of the fixed bank says of them."""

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

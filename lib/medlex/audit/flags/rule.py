"""What a rule is, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from medlex.audit.flags.passage import ItemText, Passage
from medlex.audit.flags.tables import Family, Severity

GUIDES = {
    "AMA": "AMA Manual of Style, Inclusive Language",
    "CDC": "CDC, Preferred Terms for Select Population Groups and Communities",
    "ETS": "ETS Guidelines for Developing Fair Tests and Communications",
    "NBME": "NBME Item-Writing Guide",
    "NIDA": "NIDA, Words Matter",
    "records": "Physician Use of Stigmatizing Language in Patient Medical Records (JAMA Network)",
    "house": "House style",
}


@dataclass(frozen=True)
class Hit:
    """Wording that a rule objects to.

    `advice` takes the place of the rule's. A `mild` hit is only a note. `judged` is the wording whose editing makes
    the flag another one, where that is more than the span.
    """

    passage: Passage
    start: int
    end: int
    replacement: str | None = None
    advice: str | None = None
    mild: bool = False
    judged: str | None = None


Finder = Callable[[ItemText], Iterable[Hit]]


@dataclass(frozen=True)
class Rule:
    """`guide` is a key of GUIDES. A rule `supersedes` more general ones on the same wording."""

    name: str
    family: Family
    severity: Severity
    guide: str
    reason: str
    advice: str | None = None
    supersedes: tuple[str, ...] = ()


@dataclass(frozen=True)
class CodedRule:
    rule: Rule
    find: Finder


def rule(
    family: Family, severity: Severity, guide: str, reason: str, advice: str, supersedes: tuple[str, ...] = ()
) -> Callable[[Finder], CodedRule]:
    """Make a function a rule of the same name."""
    return lambda find: CodedRule(Rule(find.__name__, family, severity, guide, reason, advice, supersedes), find)

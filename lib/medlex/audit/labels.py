"""The words in which findings are identified, sorted and answered. Light enough for `check` to import."""

from medlex.core.fingerprints import fingerprint
from medlex.storage.schema import Row

KINDS = ("social", "unlisted", "clinical", "sex_specific", "restatement")
FOLDED_KINDS = KINDS[3:]
SECTIONS = (*KINDS[:3], "answered", "resolved", *FOLDED_KINDS)
VERDICTS = ("revise", "clinically justified", "ignore")
SETTLED = VERDICTS[1:]


def finding_id(term: str, attribute: str, group: str) -> str:
    """Verdicts are stored under this, so it must never change. The letter keeps spreadsheets from seeing a number."""
    return "F" + fingerprint(term, attribute, group.casefold())[:12]


def section(row: Row) -> str:
    """The part of the list that a finding stands in."""
    if row["status"] == "resolved":
        return "resolved"
    return "answered" if row["verdict"] and row["kind"] not in FOLDED_KINDS else row["kind"]

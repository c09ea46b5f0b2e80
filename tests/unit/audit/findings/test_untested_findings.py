"""A finding is resolved only by a test that no longer shows it."""

from banks import MAN, WOMAN, findings_of
from medlex.audit.findings.history import FindingHistory


def test_a_finding_whose_group_has_been_removed_is_not_resolved():
    first = findings_of((200, MAN), (160, WOMAN), (40, f"{WOMAN} The patient does quilling."))
    past = FindingHistory(first, tested={"gender", "age", "race"})
    assert {row.status for row in findings_of((200, MAN), (200, WOMAN), past=past)} == {"resolved"}
    assert findings_of((200, MAN), (3, WOMAN), past=past) == []

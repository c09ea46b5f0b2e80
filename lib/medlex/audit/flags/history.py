"""Flags from one audit to the next, and which of them still need an editor."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from medlex.audit.findings.sections import SETTLED
from medlex.audit.flags.tables import SEVERITIES, AuditedFlag, Flag, rule_id
from medlex.audit.review.tables import Verdict


def answer_to(flag: Flag, verdicts: Mapping[str, Verdict]) -> tuple[str | None, str | None]:
    """Return the verdict and the note. The flag's own verdict wins over its rule's, whose note stays with the rule."""
    own, general = verdicts.get(flag.flag_id), verdicts.get(rule_id(flag.rule))
    return (own and own.verdict) or (general and general.verdict) or None, own.note if own else None


def with_history(
    flags: Iterable[Flag], earlier: Iterable[AuditedFlag], verdicts: Mapping[str, Verdict]
) -> list[AuditedFlag]:
    """Return tonight's flags with their status and verdict, and as resolved those of `earlier` that have gone."""
    before = {flag.flag_id: flag for flag in earlier if flag.status != "resolved"}
    rows = []
    for flag in flags:
        verdict, note = answer_to(flag, verdicts)
        is_known = before.pop(flag.flag_id, None)
        rows.append(AuditedFlag(**vars(flag), status="persisting" if is_known else "new", verdict=verdict, note=note))
    return rows + [replace(flag, status="resolved") for flag in before.values()]


def is_open(flag: AuditedFlag) -> bool:
    return flag.status != "resolved" and flag.verdict not in SETTLED


def in_reading_order(flags: Iterable[AuditedFlag]) -> list[AuditedFlag]:
    """Sort flags with the open ones first, then by severity, and then by item."""

    def place(flag: AuditedFlag) -> tuple[object, ...]:
        state = (flag.status == "resolved", not is_open(flag))
        return *state, SEVERITIES.index(flag.severity), flag.id, flag.field != "stem", flag.field, flag.start, flag.rule

    return sorted(flags, key=place)

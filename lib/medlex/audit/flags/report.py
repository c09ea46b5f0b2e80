"""The review workbook's sheets of flags, of their rules, and of balance."""

from collections.abc import Mapping, Sequence
from typing import Any

from medlex.audit.balance.report import describe
from medlex.audit.balance.tables import BalanceRow
from medlex.audit.findings.sections import VERDICTS
from medlex.audit.flags.history import is_open
from medlex.audit.flags.tables import SEVERITIES, STEM, AuditedFlag, rule_id
from medlex.audit.report.redaction import WITHHELD
from medlex.audit.review.tables import Verdict
from medlex.inputs.sheets.writing import FLAGGED, AnswerBook, MarkedText

ANSWER_COLUMNS = {"verdict": VERDICTS, "note": ()}
FLAG_ROWS = 20_000
_FLAG_WIDTHS = {
    **{"flag_id": 15, "id": 16, "wording": 60, "verdict": 19, "note": 30, "suggestion": 36, "reason": 50},
    **{"rule": 22, "severity": 10, "family": 10, "field": 10, "status": 11, "guide": 40},
}
_RULE_WIDTHS = {"rule_id": 30, "severity": 10, "reason": 60, "verdict": 19, "note": 30, "open_flags": 12, "family": 10}
_BALANCE_WIDTHS = {
    **{"measure": 12, "attribute": 11, "in_words": 80, "flagged": 9, "group": 14, "within": 14, "items": 9},
    **{"out_of": 9, "share": 9, "expected_share": 16, "q_value": 11},
}
_CHARACTERS_AROUND = 60


def add_flag_sheets(
    book: AnswerBook,
    flags: Sequence[AuditedFlag],
    listed: Sequence[AuditedFlag],
    stems: Mapping[str, str],
    verdicts: Mapping[str, Verdict],
) -> None:
    """Add the sheet Flags, of those that are `listed`, and the sheet Rules, which counts them all.

    Both are in reading order. A verdict on the sheet Rules holds for that rule's flags that have none of their own.
    """
    listed = [flag for flag in listed if flag.flag_id][:FLAG_ROWS]  # redaction takes some ids away
    rows = (vars(flag) | {"wording": _in_context(flag, stems.get(flag.id, ""))} for flag in listed)
    book.add_sheet("Flags", _FLAG_WIDTHS, rows, ANSWER_COLUMNS, wrapped=("wording", "suggestion", "reason"))
    by_rule: dict[str, list[AuditedFlag]] = {}
    for flag in sorted(flags, key=lambda flag: (SEVERITIES.index(flag.severity), flag.rule)):
        if flag.rule != WITHHELD:
            by_rule.setdefault(rule_id(flag.rule), []).append(flag)
    rules = (_rule_row(identity, own, verdicts.get(identity)) for identity, own in by_rule.items())
    book.add_sheet("Rules", _RULE_WIDTHS, rules, ANSWER_COLUMNS, wrapped=["reason"])


def add_balance_sheet(book: AnswerBook, balance: Sequence[BalanceRow]) -> None:
    rows = (vars(row) | {"in_words": describe(row)} for row in balance)
    book.add_sheet("Balance", _BALANCE_WIDTHS, rows, wrapped=["in_words"])


def _in_context(flag: AuditedFlag, stem: str) -> MarkedText | str:
    """Return the wording among its neighbours, or alone if it is in an option or no longer in the stem."""
    if flag.field != STEM or not flag.text or stem[flag.start : flag.end] != flag.text:
        return flag.text
    before, after = stem[: flag.start], stem[flag.end :]
    if len(before) > _CHARACTERS_AROUND:
        before = f"…{before[-_CHARACTERS_AROUND:].split(' ', 1)[-1]}"
    if len(after) > _CHARACTERS_AROUND:
        after = f"{after[:_CHARACTERS_AROUND].rsplit(' ', 1)[0]}…"
    return MarkedText(before + flag.text + after, [(len(before), len(before) + len(flag.text))], FLAGGED)


def _rule_row(identity: str, flags: list[AuditedFlag], answer: Verdict | None) -> dict[str, Any]:
    verdict, note = (answer.verdict, answer.note) if answer else (None, None)
    return vars(flags[0]) | {
        "rule_id": identity,
        "verdict": verdict,
        "note": note,
        "open_flags": sum(map(is_open, flags)),
    }

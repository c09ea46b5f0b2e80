"""The audit's flags and balance, which are counted every night from the items' checks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain

from medlex.audit.attributes import one_spelling
from medlex.audit.audit_run import AuditRun
from medlex.audit.balance.gaps import balance, patient_mix
from medlex.audit.balance.report import describe, flagged_gaps, largest_gaps
from medlex.audit.balance.tables import BALANCE, PATIENT_MIX
from medlex.audit.bank import metadata_attributes
from medlex.audit.bank_changes import BankChanges
from medlex.audit.flags.habits import count_habits, listed_flags
from medlex.audit.flags.history import is_open, with_history
from medlex.audit.flags.ids import with_lasting_ids
from medlex.audit.flags.item_check import ItemCheck
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.flags.standards import Standards
from medlex.audit.flags.tables import FLAGS, AuditedFlag
from medlex.audit.review.verdicts import current_verdicts
from medlex.audit.summary import BalanceSummary, FlagSummary

_MIX_IN_SUMMARY = 40


def store_flags_and_balance(
    audit: AuditRun, checks: list[ItemCheck], standards: Standards, changes: BankChanges
) -> tuple[FlagSummary, BalanceSummary]:
    bank, warehouse, name, previous = audit.bank, audit.context.warehouse, audit.name, audit.previous
    with audit.context.progress.step("Flags and balance"):
        found, earlier = [check.flags for check in checks], list[AuditedFlag]()
        if previous:
            earlier = warehouse.load(FLAGS, run_id=previous.run_id, status=["new", "persisting"])
            flagged = zip(bank.items, found, strict=True)
            unchanged = (flag for flag in earlier if flag.id not in changes.changed)
            found = with_lasting_ids(warehouse, previous, flagged, standards.rulebook, unchanged, changes.successors)
        removed = sum(flag.id in changes.removed for flag in earlier)
        earlier = [replace(flag, id=now) if (now := changes.successors.get(flag.id)) else flag for flag in earlier]
        verdicts = current_verdicts(warehouse, name) if name else {}
        # Only an edit resolves a flag. Removing its item does not, and nor does a change of the rules.
        flags = [
            flag
            for flag in with_history(chain.from_iterable(found), earlier, verdicts)
            if flag.status != "resolved" or (flag.id in changes.changed and flag.rule in standards.rulebook.rules)
        ]
        habits = {} if audit.settings.list_habits else count_habits(flags)
        listed = listed_flags(flags, habits, verdicts)
        counted = list(map(ItemCheck.counted, checks, bank.items, bank.patients))
        audited = metadata_attributes(audit.settings)
        columns = {column: one_spelling([cells.get(column) for cells in bank.metadata]) for column in audited}
        rows = balance(counted, columns, standards.targets, audit.settings.balance)
        mix = list(patient_mix(counted, columns, listed, rows))
        warehouse.append(FLAGS, map(vars, flags), run_id=audit.run.id)
        warehouse.append(BALANCE, rows, run_id=audit.run.id)
        warehouse.append(PATIENT_MIX, mix, run_id=audit.run.id)
    return _flag_summary(listed, habits, removed, standards.rulebook), {
        "gaps": len(flagged_gaps(rows)),
        "largest": list(map(describe, largest_gaps(rows))),
        "targets": list(map(asdict, standards.targets)),
        "patient_mix": list(map(asdict, sorted(mix, key=lambda row: (row.attribute, -row.items))[:_MIX_IN_SUMMARY])),
    }


def _flag_summary(
    flags: Sequence[AuditedFlag], habits: dict[str, int], removed: int, rulebook: Rulebook
) -> FlagSummary:
    still_open = list(filter(is_open, flags))
    severities = Counter(flag.severity for flag in still_open)
    return {
        "error": severities["error"],
        "warning": severities["warning"],
        "note": severities["note"],
        "items": len({flag.id for flag in still_open if flag.severity != "note"}),
        "by_rule": dict(Counter(flag.rule for flag in still_open).most_common()),
        "new": sum(flag.status == "new" for flag in flags),
        "resolved": sum(flag.status == "resolved" for flag in flags),
        "house_style": rulebook.style.model_dump(mode="json", exclude_defaults=True),
        "removed": removed,
        "new_notes": sum(flag.status == "new" and flag.severity == "note" for flag in flags),
        "resolved_notes": sum(flag.status == "resolved" and flag.severity == "note" for flag in flags),
        "habits": habits,
    }

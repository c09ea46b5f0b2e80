"""The audit's flags and balance: each item is checked once, and the bank is counted every night."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain

from medlex.audit.attributes import one_spelling
from medlex.audit.balance.gaps import balance
from medlex.audit.balance.patient_mix import patient_mix
from medlex.audit.balance.sentences import describe, flagged_gaps, largest_gaps
from medlex.audit.bank import metadata_attributes
from medlex.audit.item import Item
from medlex.audit.item_check import ItemCheck, check_items
from medlex.audit.rules.history import is_open, with_history
from medlex.audit.rules.rulebook import Rulebook
from medlex.audit.standards import Standards
from medlex.audit.summary import BalanceSummary, FlagSummary
from medlex.core.fingerprints import code_fingerprint, fingerprint
from medlex.pipelines.audit.study import LoadedBank
from medlex.pipelines.audit.verdicts import current_verdicts
from medlex.storage.ledger import CompleteRun
from medlex.storage.tables.balance import BALANCE, PATIENT_MIX
from medlex.storage.tables.flags import FLAGS, ITEM_CHECKS, AuditedFlag, Flag

_ITEMS_A_TASK = 2000
_MIX_IN_SUMMARY = 40


def store_flags_and_balance(
    loaded: LoadedBank, standards: Standards, name: str | None, previous: CompleteRun | None
) -> tuple[FlagSummary, BalanceSummary]:
    bank, warehouse = loaded.bank, loaded.context.warehouse
    with loaded.context.progress.step("Flags and balance"):
        checks = _checks(loaded, standards.rulebook)
        # A rule that has been switched off has resolved nothing.
        earlier = warehouse.load(FLAGS, run_id=previous.run_id, rule=list(standards.rulebook.rules)) if previous else []
        verdicts = current_verdicts(warehouse, name) if name else {}
        flags = with_history(chain.from_iterable(check.flags for check in checks), earlier, verdicts)
        counted = list(map(ItemCheck.counted, checks, bank.items, bank.patients))
        audited = metadata_attributes(loaded.settings)
        columns = {column: one_spelling([cells.get(column) for cells in bank.metadata]) for column in audited}
        rows = balance(counted, columns, standards.targets, loaded.settings.balance)
        mix = list(patient_mix(counted, columns, flags, rows))
        warehouse.append(FLAGS, map(vars, flags), run_id=loaded.run.id)
        warehouse.append(BALANCE, rows, run_id=loaded.run.id)
        warehouse.append(PATIENT_MIX, mix, run_id=loaded.run.id)
    return _flag_summary(flags, standards.rulebook), {
        "gaps": len(flagged_gaps(rows)),
        "largest": list(map(describe, largest_gaps(rows))),
        "targets": list(map(asdict, standards.targets)),
        "patient_mix": list(map(asdict, sorted(mix, key=lambda row: (row.attribute, -row.items))[:_MIX_IN_SUMMARY])),
    }


def _checks(loaded: LoadedBank, rulebook: Rulebook) -> list[ItemCheck]:
    """In the order of the bank."""
    warehouse, items = loaded.context.warehouse, loaded.bank.items
    rules = fingerprint(rulebook.style, code_fingerprint(check_items, "medlex.audit.rules"))
    hashes = loaded.dataset.snapshot.read(warehouse, ["id", "content_hash"])["content_hash"].to_pylist()
    versions = list(zip(loaded.bank.ids, hashes, strict=True))
    checks = {
        (row["id"], row["content_hash"]): ItemCheck(
            [Flag(**flag) for flag in row["flags"]], row["topics"], row["couple"]
        )
        for row in warehouse.read(ITEM_CHECKS, rules=rules, content_hash=hashes).to_pylist()
    }
    unchecked = {version: item for version, item in zip(versions, items, strict=True) if version not in checks}
    loaded.run.log("flags", "ran" if unchecked else "reused", f"{len(unchecked):,} items had not met these rules")
    if unchecked:
        found = dict(zip(unchecked, _run_rules(loaded, list(unchecked.values()), rulebook), strict=True))
        rows = (
            {"id": item, "content_hash": content, **vars(check), "flags": list(map(vars, check.flags))}
            for (item, content), check in found.items()
        )
        warehouse.append(ITEM_CHECKS, rows, rules=rules)
        checks |= found
    return [checks[version] for version in versions]


def _run_rules(loaded: LoadedBank, items: list[Item], rulebook: Rulebook) -> list[ItemCheck]:
    check = partial(check_items, rulebook=rulebook)
    return list(chain(*loaded.context.run_batches("Checking each item", check, items, _ITEMS_A_TASK)))


def _flag_summary(flags: Sequence[AuditedFlag], rulebook: Rulebook) -> FlagSummary:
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
    }

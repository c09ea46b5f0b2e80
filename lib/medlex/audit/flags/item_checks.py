"""Checking each item against the rules. The result is stored, so each version of an item is checked only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from medlex.audit.audit_run import BANK_CODE, AuditRun
from medlex.audit.flags.item_check import ItemCheck, check_items
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.flags.tables import ITEM_CHECKS, Flag

_CODE = BANK_CODE.plus(__name__, "medlex.audit.flags", "medlex.audit.balance", "medlex.stats.p_values")
_SECONDS_AN_ITEM = 0.0007
_ITEMS_A_TASK = 1000
_COLUMNS = ["id", "content_hash", "flags", "topics", "couple"]


@contextmanager
def checking_items(audit: AuditRun, rulebook: Rulebook) -> Iterator[Callable[[], list[ItemCheck]]]:
    """Check the new items while the block runs. Yield a function that returns all checks, in the bank's order."""
    context, warehouse = audit.context, audit.context.warehouse
    rules = _CODE.key(rulebook.key)
    hashes = audit.dataset.snapshot.read(warehouse, ["id", "content_hash"])["content_hash"].to_pylist()
    versions = list(zip(audit.bank.ids, hashes, strict=True))
    stored = warehouse.read(ITEM_CHECKS, rules=rules, content_hash=hashes)
    known = set(zip(stored["id"].to_pylist(), stored["content_hash"].to_pylist(), strict=True))
    unchecked = {one: item for one, item in zip(versions, audit.bank.items, strict=True) if one not in known}
    items = list(unchecked.values())
    check = partial(check_items, rulebook=rulebook)

    def all_checks(by_batch: Callable[[], list[list[ItemCheck]]]) -> list[ItemCheck]:
        checks = dict(zip(unchecked, chain(*by_batch()), strict=True))
        audit.run.log("flags", "ran" if checks else "reused", f"{len(checks):,} items had not met these rules")
        if checks:
            rows = (
                {"id": item, "content_hash": content, **vars(one), "flags": list(map(vars, one.flags))}
                for (item, content), one in checks.items()
            )
            warehouse.append(ITEM_CHECKS, rows, rules=rules)
        for item, content, flags, topics, couple in zip(*stored.select(_COLUMNS).to_pydict().values(), strict=True):
            checks[item, content] = ItemCheck([Flag(**flag) for flag in flags], topics, couple)
        return [checks[version] for version in versions]

    executor = context.executor(len(items) * _SECONDS_AN_ITEM)
    with executor.start_tasks("Checking each item", check, executor.batches(items, _ITEMS_A_TASK)) as by_batch:
        yield partial(all_checks, by_batch)

"""The audit's step that finds enemies. On later nights it searches only for those of new and edited items."""

from collections import Counter
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from functools import partial

from medlex.audit.audit_run import BANK_CODE, AuditRun
from medlex.audit.enemies.bank_vectors import bank_vectors
from medlex.audit.enemies.finding import find_enemies
from medlex.audit.enemies.groups import large_families, thinned
from medlex.audit.enemies.tables import ENEMIES, KINDS, EnemyPair, stored_enemies
from medlex.audit.summary import EnemySummary

_CODE = BANK_CODE.plus(__name__, "medlex.audit.enemies", "medlex.vectors", "medlex.counting")
# A word's weight moves as the bank changes, so all is searched again once this share of it has.
_MOST_CHANGE = 0.2
_SECONDS_AN_ITEM = 7e-5  # to index the bank, however few of its items are searched for
_STEP = "Finding enemies"


@contextmanager
def finding_enemies(audit: AuditRun, changed: Set[str]) -> Iterator[Callable[[], EnemySummary]]:
    """Search for pairs while the block runs, and yield a function that stores them and returns their summary.

    `changed` has the ids that have come, gone or been edited since the bank's last audit.
    """
    bank, warehouse, previous = audit.bank, audit.context.warehouse, audit.previous
    with audit.context.progress.step(_STEP):
        key = _CODE.key(audit.fits["clusters"]["key"])
        before: EnemySummary | None = previous.summary.get("enemies") if previous and not audit.refit else None
        since = before["changed_since_full_search"] + len(changed) if before else 0
        if previous and before and before["key"] == key and since <= _MOST_CHANGE * len(bank.ids):
            earlier = stored_enemies(warehouse, previous.run_id)
            kept = [pair for pair in earlier if changed.isdisjoint((pair.id, pair.other_id))]
            # Such an item may have been all that connected its family.
            stale = set(changed).union(*(one for one in large_families(earlier) if not changed.isdisjoint(one)))
        else:
            kept, stale, since = [], set(bank.ids), 0
        rows = [row for row, identity in enumerate(bank.ids) if identity in stale]
        search = partial(find_enemies, bank.items, bank_vectors(warehouse, audit.fits) if rows else None)

    def store(found: Callable[[], list[list[EnemyPair]]]) -> EnemySummary:
        with audit.context.progress.step(_STEP):
            pairs = thinned({frozenset((pair.id, pair.other_id)): pair for pair in (*found()[0], *kept)}.values())
            warehouse.append(ENEMIES, pairs, run_id=audit.run.id)
        audit.run.log("enemies", "ran" if rows else "reused", f"{len(rows):,} items had to be searched")
        return _summary(pairs, len(rows), since, key)

    if audit.context.prefers_spark or not rows:
        # Beside Spark, no core is idle. The search is done at once, before later steps have taken more memory.
        with audit.context.progress.step(_STEP):
            now = [search(rows)]
        yield partial(store, lambda: now)
        return
    with audit.context.local_executor(len(bank.ids) * _SECONDS_AN_ITEM).start_tasks(_STEP, search, [rows]) as found:
        yield partial(store, found)


def _summary(pairs: list[EnemyPair], searched: int, since: int, key: str) -> EnemySummary:
    kinds = Counter(pair.kind for pair in pairs)
    return {
        "pairs": len(pairs),
        "items": len({identity for pair in pairs for identity in (pair.id, pair.other_id)}),
        "by_kind": {kind: kinds[kind] for kind in KINDS},
        "searched": searched,
        "changed_since_full_search": since,
        "key": key,
    }

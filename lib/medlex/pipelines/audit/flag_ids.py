"""Giving a named bank's flags the ids under which earlier audits listed them. No JVM."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

from medlex.audit.item import Item
from medlex.audit.rules.identifying import Sighting, identify, same_places
from medlex.audit.rules.rulebook import Rulebook
from medlex.storage.ledger import CompleteRun, complete_runs
from medlex.storage.tables.flags import FLAGS, Flag
from medlex.storage.tables.text import ITEMS
from medlex.storage.warehouse import Warehouse

_PRESENT = ["new", "persisting"]
_VERSION_COLUMNS = ["id", "text", "options", "answer", "metadata", "first_run", "retired_run"]


def with_lasting_ids(
    warehouse: Warehouse,
    last: CompleteRun,
    flagged: Iterable[tuple[Item, Sequence[Flag]]],
    rulebook: Rulebook,
    unchanged: Set[str] = frozenset(),
    successors: Mapping[str, str] | None = None,
) -> list[list[Flag]]:
    """Return each item's flags, in the order given. `last` is the bank's last audit.

    `unchanged` has the ids of items that are known to be as they were then, which need no look further back.
    `successors` has the new id of each item whose id has changed since, by its old id.
    """
    listed: dict[str, list[Flag]] = defaultdict(list)
    for flag in warehouse.load(FLAGS, run_id=last.run_id, status=_PRESENT) if unchanged else ():
        listed[flag.id].append(flag)
    found, others = list[list[Flag]](), []
    for place, (item, flags) in enumerate(flagged):
        same = same_places(flags, listed[item.id]) if flags and item.id in unchanged else None
        found.append(same or [])
        if flags and not same:
            others.append((place, item, flags))
    if not others:
        return found
    earlier_id = {new: old for old, new in (successors or {}).items()}
    names = {item.id: {item.id, earlier_id.get(item.id, item.id)} for _, item, _ in others}
    sightings = _sightings(warehouse, last, set().union(*names.values()))
    taken = set(warehouse.read(FLAGS, ["flag_id"], run_id=last.run_id, status=_PRESENT)["flag_id"].to_pylist())
    for place, item, flags in others:
        own = [one for name in names[item.id] for one in sightings[name]]
        found[place] = identify(item, flags, own, rulebook, taken)
    return found


def _sightings(warehouse: Warehouse, last: CompleteRun, ids: Set[str]) -> dict[str, list[Sighting]]:
    """Return every flag that these items have ever had, as it was last seen, by the id that its item then had."""
    audits = {run.run_id: run for run in complete_runs(warehouse, "audit", last.name) if run.sequence <= last.sequence}
    seen = warehouse.read(FLAGS, ["flag_id", "run_id"], run_id=list(audits), id=list(ids), status=_PRESENT)
    pairs = sorted(zip(*seen.to_pydict().values(), strict=True), key=lambda pair: audits[pair[1]].sequence)
    last_seen: dict[str, list[str]] = defaultdict(list)
    for flag_id, run_id in dict(pairs).items():
        last_seen[run_id].append(flag_id)
    versions = _ItemVersions(warehouse, last.name or "", ids)
    sightings: dict[str, list[Sighting]] = defaultdict(list)
    for run_id, flag_ids in last_seen.items():
        for flag in warehouse.load(FLAGS, run_id=run_id, flag_id=flag_ids):
            item = versions.at(flag.id, audits[run_id].summary["ingest_run"])
            sightings[flag.id].append(Sighting(flag, item, run_id == last.run_id))
    return sightings


class _ItemVersions:
    """Every stored version of some of a bank's items."""

    def __init__(self, warehouse: Warehouse, name: str, ids: Set[str]) -> None:
        self._order = {run.run_id: run.sequence for run in complete_runs(warehouse, "ingest items", name)}
        self._versions: dict[str, list[tuple[int, int | None, Item]]] = defaultdict(list)
        for row in warehouse.rows(ITEMS, _VERSION_COLUMNS, name=name, id=list(ids), first_run=list(self._order)):
            first, retired = self._order[row["first_run"]], self._order.get(row["retired_run"])
            self._versions[row["id"]].append((first, retired, Item.from_record(row)))

    def at(self, identity: str, ingest_run: str) -> Item | None:
        """Return the version that was current after an ingest run, unless it has been erased."""
        then = self._order[ingest_run]
        current = (item for first, retired, item in self._versions[identity] if first <= then < (retired or then + 1))
        return next((item for item in current if item.stem), None)

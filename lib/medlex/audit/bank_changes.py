"""Which of a bank's items are new, edited or removed since its last audit, even where the items have no ids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import pairwise, product

from medlex.audit.fix.stored_edits import APPLY_JOB
from medlex.audit.item import Item
from medlex.audit.review.tables import APPLIED_EDITS
from medlex.audit.summary import PreviousAudit
from medlex.inputs.ingest import Dataset
from medlex.inputs.tables import ITEMS
from medlex.stats.near_duplicates import near_duplicate_sets
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse
from medlex.text.sentences import WORD

_LEAST_SHARED = 0.75  # of two items' word pairs, for an edit that medlex did not make
_MOST_COMPARISONS = 1_000_000  # among items that are all alike, more could not tell which became which
_COLUMNS = ["id", "content_hash", "text_hash", "text", "options", "answer", "metadata"]


def successors(gone: Sequence[Item], come: Sequence[Item], applied: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Map the id of each item that has gone to that of its new version, where there is just one.

    `applied` has the pairs of ids that an applied edit links. Then come equal texts, and then the most similar ones.
    """
    found = _one_to_one(set(applied))
    for candidates in (_equal, _most_alike):
        paired = set(found.values())
        old, new = [one for one in gone if one.id not in found], [one for one in come if one.id not in paired]
        if old and new:
            found |= _one_to_one(set(candidates(old, new)))
    return found


def _one_to_one(pairs: set[tuple[str, str]]) -> dict[str, str]:
    uses = Counter(identity for pair in pairs for identity in pair)
    return {old: new for old, new in pairs if uses[old] == uses[new] == 1}


def _equal(gone: Sequence[Item], come: Sequence[Item]) -> Iterator[tuple[str, str]]:
    for old, new in _grouped(gone, come, lambda item: (item.stem, frozenset(item.options.values()))):
        yield from product(old, new) if len(old) == len(new) == 1 else ()


def _most_alike(gone: Sequence[Item], come: Sequence[Item]) -> Iterator[tuple[str, str]]:
    """Yield the pairs in which each item is more like the other than like any third."""
    words = {item.id: WORD.findall(" ".join([item.stem, *item.options.values()]).lower()) for item in (*gone, *come)}
    sets = dict(zip(words, near_duplicate_sets(list(words.values()), _LEAST_SHARED).tolist(), strict=True))
    for old, new in _grouped(gone, come, lambda item: sets[item.id]):
        if len(old) * len(new) <= _MOST_COMPARISONS:
            yield from _mutual_best(old, new, {one: set(pairwise(words[one])) for one in (*old, *new)})


def _mutual_best(
    old: list[str], new: list[str], pairs: Mapping[str, set[tuple[str, str]]]
) -> Iterator[tuple[str, str]]:
    shared = {(a, b): len(pairs[a] & pairs[b]) / (len(pairs[a] | pairs[b]) or 1) for a, b in product(old, new)}
    best: dict[str, float] = defaultdict(lambda: _LEAST_SHARED)
    for (a, b), share in shared.items():
        best[a], best[b] = max(best[a], share), max(best[b], share)
    yield from ((a, b) for (a, b), share in shared.items() if share == best[a] == best[b])


def _grouped(
    gone: Sequence[Item], come: Sequence[Item], key: Callable[[Item], Hashable]
) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the ids of the old and the new items that have the same key."""
    groups: dict[Hashable, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, items in enumerate((gone, come)):
        for item in items:
            groups[key(item)][side].append(item.id)
    return (group for group in groups.values() if all(group))


@dataclass(frozen=True)
class BankChanges:
    """How a bank has changed since its last audit. The defaults are those of a first audit."""

    counts: PreviousAudit | None = None
    changed: Set[str] = frozenset()
    """The ids that are new or edited."""
    successors: Mapping[str, str] = field(default_factory=dict)
    """The new id of each item whose id was its content's fingerprint and changed with an edit, by its old id."""
    removed: Set[str] = frozenset()
    """The ids that have gone and have no successor."""


def bank_changes(warehouse: Warehouse, dataset: Dataset, previous: CompleteRun | None) -> BankChanges:
    if not previous:
        return BankChanges()
    then = dataset.snapshot.runs[: dataset.snapshot.runs.index(previous.summary["ingest_run"]) + 1]
    before, now = (
        dict(zip(*snapshot.read(warehouse, ["id", "content_hash"]).to_pydict().values(), strict=True))
        for snapshot in (replace(dataset.snapshot, runs=then), dataset.snapshot)
    )
    changed = {identity for identity, content in now.items() if before.get(identity) != content}
    gone = {identity: content for identity, content in before.items() if identity not in now}
    come = {identity: now[identity] for identity in changed if identity not in before}
    edited, date = len(changed) - len(come), previous.summary["date"]
    counts = PreviousAudit(run=previous.run_id, date=date, added=len(come), edited=edited, retired=len(gone))
    later = _successors(warehouse, dataset.name, gone, come)
    return BankChanges(counts, changed, later, gone.keys() - later.keys())


def _successors(warehouse: Warehouse, name: str, gone: dict[str, str], come: dict[str, str]) -> dict[str, str]:
    """Return the new id of each edited item whose id changed. Two ids that both came from the user never match."""
    versions = gone | come
    unnamed = {identity for identity, content in versions.items() if identity == content}
    if not (gone and come and unnamed):
        return {}
    stored = warehouse.rows(ITEMS, _COLUMNS, name=name, id=list(versions))
    rows = {row["id"]: row for row in stored if versions[row["id"]] == row["content_hash"] and row["text"]}
    old, new = ([Item.from_record(row) for key, row in rows.items() if key in side] for side in (gone, come))
    with_stem: dict[str, list[str]] = {}
    for item in new:
        with_stem.setdefault(rows[item.id]["text_hash"], []).append(item.id)
    runs = [run.run_id for run in complete_runs(warehouse, APPLY_JOB, name)]
    edits = warehouse.load(APPLIED_EDITS, run_id=runs, id=list(gone))
    applied = [(edit.id, later) for edit in edits for later in with_stem.get(edit.text_hash, ())]
    return {one: other for one, other in successors(old, new, applied).items() if unnamed & {one, other}}

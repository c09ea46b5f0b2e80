"""Recognising an item's flags from earlier audits, so that each keeps its id and with it its verdict.

The rules number the flags of one wording in reading order, so an edit can renumber them. Here a flag takes the id of
the earlier flag that stood at the same place, and any other flag gets an id that its item has never used. Words
for a man and for a woman count as the same, so a gender swap leaves an item's flags as they were. Where a change of
the rules gives a flag's place to a rule that supersedes its own, or the reverse, the flag keeps its id too.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property

from medlex.audit.flags.passage import ItemText, Passage
from medlex.audit.flags.rulebook import Rulebook, superseded_rules
from medlex.audit.flags.tables import FLAGS, Flag
from medlex.audit.item import Item
from medlex.core.wordlists import load_list
from medlex.inputs.tables import ITEMS
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse

# The shares of their words that two versions must have in common to be the same sentence, or the same stem or option.
_SAME_SENTENCE, _SAME_PASSAGE = 0.85, 0.5
_PRESENT = ["new", "persisting"]
_VERSION_COLUMNS = ["id", "text", "options", "answer", "metadata", "first_run", "retired_run"]
# A run of letters, less any "AA", "W" or the like before the sex in shorthand such as "45 yo AAF".
_GENDERED = re.compile(r"(?<![^\W\d_])(?:(aa|[wbh])(?=[mf]\b))?([^\W\d_]+)")


@dataclass(frozen=True)
class Sighting:
    """A flag in the last audit that had it, and its item as it stood then. `item` is None if that text was erased."""

    flag: Flag
    item: Item | None
    in_last_audit: bool


def same_places(flags: Sequence[Flag], earlier: Iterable[Flag]) -> list[Flag] | None:
    """Give an unchanged item's flags their earlier ids. Return None if the rules now flag other places in it."""
    ids = {_span(flag): flag.flag_id for flag in earlier}
    if len(ids) != len(flags) or ids.keys() != set(map(_span, flags)):
        return None
    return [flag if flag.flag_id == (then := ids[_span(flag)]) else replace(flag, flag_id=then) for flag in flags]


def identify(
    item: Item, flags: Sequence[Flag], sightings: Sequence[Sighting], rulebook: Rulebook, taken: set[str]
) -> list[Flag]:
    """Return the item's flags with their lasting ids. `taken` has the ids that other items use, and gains these."""
    free = [one for one in sightings if one.in_last_audit or one.flag.flag_id not in taken]
    unchanged = [one.flag for one in free if one.in_last_audit and one.item and _texts(one.item) == _texts(item)]
    if (found := same_places(flags, unchanged)) is None:
        ids = _recognised(item, flags, free, rulebook) if free else {}
        taken.update(one.flag.flag_id for one in sightings)
        found = [replace(flag, flag_id=ids.get(flag) or _unused_id(flag.flag_id, taken)) for flag in flags]
    taken.update(flag.flag_id for flag in found)
    return found


def _span(flag: Flag) -> tuple[str, str, int, int]:
    return flag.rule, flag.field, flag.start, flag.end


def _texts(item: Item) -> tuple[object, ...]:
    return item.stem, item.options, item.key


@cache
def _counterparts() -> dict[str, str]:
    """Return the one word that stands for each gendered word and for its counterpart."""
    pairs = (pair.split() for pair in load_list("medlex.audit.fix", "gendered_words"))
    irregular = {"him": "his", "her": "his", "hers": "his", "mrs": "mr", "ms": "mr", "miss": "mr", "f": "m"}
    return {female: male for male, female in pairs} | irregular


def _genderless(text: str) -> str:
    """Return a form of the text that a gender swap does not change."""
    return _GENDERED.sub(lambda found: (found[1] or "") + _counterparts().get(found[2], found[2]), text.lower())


def _unused_id(flag_id: str, taken: set[str]) -> str:
    while flag_id in taken:
        flag_id = "f" + hashlib.sha256(flag_id.encode()).hexdigest()[:15]
    taken.add(flag_id)
    return flag_id


@dataclass(frozen=True)
class _Place:
    """Where a flag stands in one version of its item. `wording` is what its rule judged, less its gender."""

    flag: Flag
    wording: str
    passage: Passage

    @cached_property
    def in_sentence(self) -> tuple[list[str], list[str]]:
        """The words of its sentence before it and after it."""
        plain, start, end = self.passage.plain, self.flag.start, self.flag.end
        return self._words(plain.sentence_start(start), start), self._words(end, plain.sentence_end(end))

    @cached_property
    def in_passage(self) -> tuple[list[str], list[str]]:
        """The words of its stem or option before it and after it."""
        return self._words(0, self.flag.start), self._words(self.flag.end)

    def _words(self, start: int, stop: int | None = None) -> list[str]:
        return _genderless(" ".join(self.passage.plain.words_and_stops(start, stop))).split()


def _recognised(
    item: Item, flags: Sequence[Flag], sightings: Sequence[Sighting], rulebook: Rulebook
) -> dict[Flag, str]:
    """Pair flags with earlier ones, the likeliest pairs first. Where two pairs are equally likely, neither is made."""
    place_of, pairs = _locator(rulebook), defaultdict(list)
    for flag in flags:
        rivals = [one for one in sightings if _are_kin(one.flag.rule, flag.rule)]
        for one in rivals:
            is_same_rule = one.flag.rule == flag.rule
            if one.item:
                likeness = _likeness(place_of(one.item, one.flag), place_of(item, flag), one.in_last_audit)
            else:
                is_only = is_same_rule and sum(other.flag.rule == flag.rule for other in rivals) == 1
                is_only = is_only and sum(other.rule == flag.rule for other in flags) == 1
                likeness = (0.0, 0.0) if is_only and _genderless(one.flag.text) == _genderless(flag.text) else None
            if likeness:
                # An unchanged sentence from any audit comes before a rewritten one from the last.
                rank = (likeness[0] == 1, one.in_last_audit, *likeness, one.flag.field == flag.field, is_same_rule)
                pairs[rank].append((flag, one.flag.flag_id))
    ids: dict[Flag, str] = {}
    settled: set[Flag | str] = set()
    for rank in sorted(pairs, reverse=True):
        left = [pair for pair in pairs[rank] if settled.isdisjoint(pair)]
        sides = [side for pair in left for side in pair]
        ids |= {flag: earlier for flag, earlier in left if sides.count(flag) == sides.count(earlier) == 1}
        settled.update(sides)
    return ids


def _are_kin(one: str, other: str) -> bool:
    """Tell whether two rules are the same, or one takes the other's place on the same wording."""
    return one == other or not superseded_rules().isdisjoint([(one, other), (other, one)])


def _locator(rulebook: Rulebook) -> Callable[[Item, Flag], _Place | None]:
    """Return a function that finds a flag in a version of its item, if today's rules still flag that place."""

    @cache
    def places(item: Item) -> list[_Place]:
        text = ItemText(item, rulebook.reader)
        passages = {passage.field: passage for passage in (text.stem, *text.options)}
        judged = rulebook.judged_flags(text)
        return [_Place(flag, _genderless(wording), passages[flag.field]) for flag, wording in judged]

    def overlapping(item: Item, flag: Flag) -> Iterator[_Place]:
        for place in places(item):
            found = place.flag
            overlaps = max(found.start, flag.start) < min(found.end, flag.end)
            if overlaps and found.field == flag.field and _are_kin(found.rule, flag.rule):
                yield place

    def nearest(item: Item, flag: Flag) -> _Place | None:
        def distance(place: _Place) -> tuple[bool, int]:
            return place.flag.rule != flag.rule, abs(place.flag.start - flag.start)

        return min(overlapping(item, flag), key=distance, default=None)

    return nearest


def _likeness(old: _Place | None, new: _Place | None, in_last_audit: bool) -> tuple[float, float] | None:
    """Return how alike two flags' sentences and passages are, or None if they cannot be the same flag.

    They can be if the sentence is the same, wherever it has moved. In a sentence that was rewritten since the last
    audit, they can be if lining the two passages up at the flags matches as many words as any other way does.
    """
    if not (old and new and (old.flag.rule, old.wording) == (new.flag.rule, new.wording)):
        return None
    sentence, passage = _alike(old.in_sentence, new.in_sentence), _alike(old.in_passage, new.in_passage)
    if sentence >= _SAME_SENTENCE:
        return sentence, passage
    if not in_last_audit or old.flag.field != new.flag.field or passage < _SAME_PASSAGE:
        return None
    at_flags = sum(map(_words_in_common, old.in_passage, new.in_passage))
    at_best = _words_in_common(*([*before, *after] for before, after in (old.in_passage, new.in_passage)))
    return (sentence, passage) if at_flags >= at_best else None


def _alike(one: Sequence[list[str]], other: Sequence[list[str]]) -> float:
    """Return the share of words that match, before the flags and after them. The flags count as one word."""
    return 2 * (1 + sum(map(_words_in_common, one, other))) / (2 + sum(map(len, (*one, *other))))


def _words_in_common(one: Sequence[str], other: Sequence[str]) -> int:
    """Return the length of the longest common subsequence. Each bit of `row` is one column of the usual table."""
    columns: dict[str, int] = defaultdict(int)
    for at, word in enumerate(one):
        columns[word] |= 1 << at
    row = full = (1 << len(one)) - 1
    for word in other:
        matches = row & columns[word]
        row = ((row + matches) | (row - matches)) & full
    return len(one) - row.bit_count()


def with_lasting_ids(
    warehouse: Warehouse,
    last: CompleteRun,
    flagged: Iterable[tuple[Item, Sequence[Flag]]],
    rulebook: Rulebook,
    unchanged: Iterable[Flag] = (),
    successors: Mapping[str, str] | None = None,
) -> list[list[Flag]]:
    """Return each item's flags, in the order given. `last` is the bank's last audit.

    `unchanged` has that audit's flags of the items that are known to be as they were, which need no look further back.
    `successors` has the new id of each item whose id has changed since, by its old id.
    """
    listed: dict[str, list[Flag]] = defaultdict(list)
    for flag in unchanged:
        listed[flag.id].append(flag)
    found, others = list[list[Flag]](), []
    for place, (item, flags) in enumerate(flagged):
        same = same_places(flags, listed[item.id]) if flags and item.id in listed else None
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

"""From tests to a list that an editor can read: merged, given a kind, and backed by its evidence."""

from collections import Counter
from collections.abc import Iterator, Set
from functools import cached_property

import numpy as np

from medlex.audit.associations import associate
from medlex.audit.attributes import Attribute
from medlex.audit.bank import Bank, Ints
from medlex.audit.labels import FOLDED_KINDS, KINDS, finding_id
from medlex.audit.merging import Entry, merge, touches
from medlex.audit.patients import AGE_BANDS
from medlex.audit.settings import FindingSettings
from medlex.audit.wording import Wording
from medlex.stats.exact import exact_p, items_to_change, odds_ratio, tables
from medlex.storage.schema import Row

_ADULTS = AGE_BANDS[2:]
_PHRASE = 30  # characters: about as far as the words of one phrase lie apart


class Findings:
    """The findings of one attribute. `clusters` is items by seeds, the main clustering first."""

    def __init__(
        self, bank: Bank, attribute: Attribute, clusters: Ints, wording: Wording, settings: FindingSettings
    ) -> None:
        self.bank, self.attribute, self.wording, self.settings = bank, attribute, wording, settings
        self.mentions = bank.mentions
        self.strata = attribute.strata(clusters[:, 0])
        by_seed = [associate(self.mentions.presence, attribute, column, settings) for column in clusters.T]
        self.tests = by_seed[0]
        self._leave_q = max(settings.leave_q, settings.q)
        self._seed_share = np.mean([tests.found(settings.q) for tests in by_seed], axis=0)

    def current(self, open_ids: Set[str], answered_ids: Set[str]) -> Iterator[tuple[Row, list[Row]]]:
        """Each finding with its items. One that is already open stays until its q-value passes `leave_q`."""
        for row, group in enumerate(self.attribute.groups):
            order, kinds, known = {}, {}, set()
            for column in np.flatnonzero(self.tests.more[row] & (self.tests.q_value[row] <= self._leave_q)):
                term = int(self.tests.terms[column])
                key = self.mentions.terms[term]
                identity = finding_id(key, self.attribute.name, group)
                if self.tests.q_value[row, column] < self.settings.q or identity in open_ids:
                    # An entry that the editor already knows keeps leading, and so keeps its id and its verdict.
                    if identity in open_ids or identity in answered_ids:
                        known.add(term)
                    sort, kinds[term] = key.partition(":")[0], self._kind(term, group)
                    place = (term not in known, sort != "concept", sort == "pair", KINDS.index(kinds[term]))
                    order[term] = (*place, self.tests.p_value[row, column], key)
            members = self.attribute.rows[self.attribute.in_group(group)]
            # Merged apart, so that "nags" never disappears into "husband".
            for folded in (False, True):
                terms = [
                    term for term in sorted(order, key=order.__getitem__) if (kinds[term] in FOLDED_KINDS) == folded
                ]
                for entry in merge(terms, self.mentions, members, known) if terms else []:
                    yield self._describe(entry, group, kinds[entry.leader]), self._items(entry.leader, group)

    def evidence(self, key: str, group: str) -> Row:
        """The counts and statistics of any term and group, also of a term that is no longer in the bank."""
        attribute, term = self.attribute, self.mentions.number.get(key)
        has = self._has(term)
        counts = tables(has, attribute.in_group(group), self.strata)
        (in_group, group_without), (in_others, others_without) = counts.sum(axis=0).tolist()
        having = Counter(attribute.values[attribute.rows[has]])
        q, share = 1.0, 0.0
        if group in attribute.groups and term is not None and term in self._columns:
            at = attribute.groups.index(group), self._columns[term]
            q, share = float(self.tests.q_value[at]), float(self._seed_share[at])
        return {
            "items_in_group": in_group,
            "items_in_others": in_others,
            "group_size": in_group + group_without,
            "others_size": in_others + others_without,
            "by_group": {name: [having[name], size] for name, size in attribute.sizes.items()},
            **dict(zip(("odds_ratio", "odds_low", "odds_high"), odds_ratio(counts), strict=True)),
            "p_value": exact_p(counts),
            "q_value": q,
            "seed_share": share,
            "items_to_change": items_to_change(counts, self.tests.threshold(self._leave_q))
            if q <= self._leave_q
            else 0,
        }

    @cached_property
    def _columns(self) -> dict[int, int]:
        return {term: column for column, term in enumerate(self.tests.terms.tolist())}

    def _has(self, term: int | None) -> np.ndarray:
        has = np.zeros(self.mentions.items, bool)
        if term is not None:
            has[self.mentions.item[self.mentions.of(term)]] = True
        return has[self.attribute.rows]

    def _describe(self, entry: Entry, group: str, kind: str) -> Row:
        key = self.mentions.terms[entry.leader]
        spellings = self._spellings(entry.leader)
        for term in entry.merged:
            spellings |= {text: items for text, items in self._spellings(term).items() if text not in spellings}
        label, description = self.wording.label(key), self.wording.describe(key)
        commonest, items = next(iter(self._spellings(self._fullest(entry)).items()))
        if not key.startswith("concept:") and items >= self.settings.min_items:
            label, description = commonest, description.replace(f"“{label}”", f"“{commonest}”")  # not the bare lemma
        return {
            "finding_id": finding_id(key, self.attribute.name, group),
            "terms": [self.mentions.terms[term] for term in (entry.leader, *entry.twins)],
            "term": label,
            "description": description,
            "wording": list(spellings),
            "common_wording": [text for text, items in spellings.items() if items >= self.settings.min_items],
            "attribute": self.attribute.name,
            "group": group,
            "kind": kind,
            **self.evidence(key, group),
        }

    def _fullest(self, entry: Entry) -> int:
        """A word that nearly always stands in one pair is shown as that pair: "emergency room", not "room"."""
        places = self.mentions.of(entry.leader)
        pairs = (term for term in entry.twins if self.mentions.terms[term].startswith("pair:"))
        fuller = (pair for pair in pairs if touches(places, self.mentions.of(pair), self.mentions).mean() > 0.8)
        return next(fuller, entry.leader)

    def _spellings(self, term: int) -> dict[str, int]:
        """How the term is worded, commonest first, and in how many items."""
        spans = self._spans(self.mentions.of(term))
        seen = {(" ".join(self.bank.stems[item][start:end].lower().split()), item) for item, start, end in spans}
        return dict(sorted(Counter(text for text, _ in seen).items(), key=lambda pair: (-pair[1], pair[0])))

    def _spans(self, places: Ints) -> Iterator[tuple[int, int, int]]:
        columns = (self.mentions.item, self.mentions.start, self.mentions.end)
        return zip(*(column[places].tolist() for column in columns), strict=True)

    def _items(self, term: int, group: str) -> list[Row]:
        spans: dict[int, list[int]] = {}
        for item, start, end in self._spans(self.mentions.of(term)):
            spans.setdefault(item, []).extend((start, end))
        identity = finding_id(self.mentions.terms[term], self.attribute.name, group)
        return [
            {"finding_id": identity, "id": self.bank.ids[item], "group": self.attribute.values[item], "spans": offsets}
            for item, offsets in spans.items()
            if self.attribute.values[item]
        ]

    def _kind(self, term: int, group: str) -> str:
        """The lists' kind, unless the bank shows that the wording only rides on something that is folded away."""
        kind = self.wording.kind(self.mentions.terms[term], self.attribute.name)
        if kind in ("unlisted", "clinical"):
            # "Last" differs by gender only because of "last menstrual period".
            places = self.mentions.of(term)
            places = places[self.attribute.values[self.mentions.item[places]] == group]
            if self._near_sex_specific[places].mean() > 0.5:
                return "sex_specific"
        if kind in ("social", "unlisted") and self.attribute.name == "age" and self._only_adult(term, group):
            return "restatement"
        return kind

    @cached_property
    def _near_sex_specific(self) -> np.ndarray:
        """For every mention in the bank."""
        terms, name = self.mentions.terms, self.attribute.name
        specific = np.array(
            [key.startswith("word:") and self.wording.kind(key, name) == "sex_specific" for key in terms]
        )
        marks = np.flatnonzero(specific[self.mentions.term])
        return touches(np.arange(len(self.mentions.term)), marks, self.mentions, _PHRASE)

    def _only_adult(self, term: int, group: str) -> bool:
        """Does the wording only tell adults from children, as having a job or a drink does?"""
        adults = self._adults
        if group not in _ADULTS or adults.all():
            return False
        counts = tables(self._has(term)[adults], self.attribute.in_group(group)[adults], self.strata[adults])
        return odds_ratio(counts)[1] <= 1

    @cached_property
    def _adults(self) -> np.ndarray:
        return np.isin(self.attribute.values[self.attribute.rows], _ADULTS)

"""From an attribute's tests to its findings: which enter, of what kind they are, and which are folded away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.candidates import Candidate, in_items, touch
from medlex.audit.findings.history import Past
from medlex.audit.findings.labels import FOLDED_KINDS, HEADLINE_KINDS, finding_id, in_headline
from medlex.audit.findings.merging import merge_neighbours, merge_redundant, merge_same_items
from medlex.audit.findings.screening import IN_STRATA, Inquiry, Question
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, STEM_ATTRIBUTES
from medlex.audit.tables import Finding
from medlex.audit.wording import Wording
from medlex.core.arrays import Bools, Ints
from medlex.core.memo import Memo
from medlex.stats.adjustment import accounts_for

_PHRASE = 30  # characters: about as far as the words of one phrase lie apart


class Folding:
    def __init__(self, tests: AttributeTests, wording: Wording) -> None:
        self._tests, self._wording, self._mentions = tests, wording, tests.bank.mentions
        self._members = Memo(tests.attribute.members)

    def kind(self, term: str, group: str, listed_kind: str) -> str:
        """A folded kind if the bank gives a reason for one, or else `listed_kind`."""
        if listed_kind in ("unlisted", "clinical") and self._follows_sex_specific(term, group):
            return "sex_specific"
        if listed_kind in HEADLINE_KINDS and self._only_tells_adults(term, group):
            return "life_stage"
        return listed_kind

    def _follows_sex_specific(self, term: str, group: str) -> bool:
        """As "ago" does, which differs by gender only because of "last menstrual period was 2 weeks ago"."""
        places = in_items(self._mentions, self._mentions.number[term], self._members[group])
        return touch(self._mentions, self._sex_specific, places, len(places) // 2 + 1, _PHRASE)

    def _only_tells_adults(self, term: str, group: str) -> bool:
        """As a drink does: the band's excess is gone once children are left out."""
        attribute = self._tests.attribute
        if attribute.name != AGE.name or group not in ADULT_BANDS or attribute.sizes.keys() <= set(ADULT_BANDS):
            return False
        return accounts_for(self._tests.tables(term, group), self._tests.tables(term, group, among=ADULT_BANDS))

    @cached_property
    def _sex_specific(self) -> Ints:
        terms, name, kinds = self._mentions.terms, self._tests.attribute.name, self._wording.kinds
        specific = np.array(
            [term.startswith("word:") and kinds.is_sex_specific(term.removeprefix("word:"), name) for term in terms]
        )
        return np.flatnonzero(specific[self._mentions.term]).astype(self._mentions.term.dtype)


_FRESH = 0.5  # the share of a term's items that must be new or edited for its test to count as a first one
_MOST = 0.7  # the share of a concept's items from which one of its words is much the same test


@dataclass(frozen=True, eq=False)
class Selection:
    """`compared` has the tests of every attribute. A finding that is open stays until its q-value passes `leave_q`."""

    tests: AttributeTests
    compared: Sequence[AttributeTests]
    wording: Wording
    past: Past
    headline_only: bool = False
    """Leave out what could hardly bear on the headline. At worst a word is then listed that would have been merged."""

    @cached_property
    def to_screen(self) -> Inquiry:
        """What is not a finding yet must pass the screening."""
        tests, name, q_value = self.tests, self.tests.attribute.name, self.tests.associations.q_value
        new = [one for key, one, at in self._noticed if key not in self.past.open and q_value[at] < tests.settings.q]
        others = [one for one in self.compared if one.attribute.name not in (name, *IN_STRATA) and one.attribute.groups]
        return Inquiry(new, tests, others)

    def leaders(self, passes: Sequence[bool]) -> list[Candidate]:
        """The findings, each with the candidates that were merged into it. `passes` answers `to_screen`."""
        attribute, found = self.tests.attribute, list[Candidate]()
        for group, candidates in self._candidates(passes).items():
            rows = attribute.rows[attribute.in_group(group)]
            excesses = [one for one in candidates if not one.absence]
            # Merged apart, so that "nags" never disappears into "husband".
            folded = merge_same_items([one for one in excesses if one.is_folded], self.tests, rows)
            shown = merge_same_items([one for one in excesses if not one.is_folded], self.tests, rows)
            found += merge_redundant(shown + folded, self.tests, rows)
            found += merge_same_items([one for one in candidates if one.absence], self.tests, attribute.rows)
        if (declared := STEM_ATTRIBUTES.get(attribute.name)) and declared.order:
            found = merge_neighbours(found, declared.order)
        return self._as_merged_before([one for one in found if one.may_lead])

    def _as_merged_before(self, leaders: list[Candidate]) -> list[Candidate]:
        """Wording that was part of a finding stays so, unless its items have changed or it now belongs higher up.

        Known findings lead first, so without this the second audit of an unchanged bank would merge a little otherwise.
        """
        homes = {
            (group, text): leader
            for leader in leaders
            if leader.is_established and leader.before
            for group in leader.before.groups
            for text in leader.before.wording
        }
        left = []
        for one in leaders:
            may_rejoin = homes and not (one.is_known or one.is_concept or self._is_fresh(one.key))
            home = homes.get((one.group, next(iter(self.tests.bank.spellings(one.term))))) if may_rejoin else None
            if home and (self.in_headline(home) or not self.in_headline(one)):
                home.same_items.append(one)
            else:
                left.append(one)
        return left

    def _is_fresh(self, key: str) -> bool:
        items = self.tests.having(key)
        return bool(np.count_nonzero(self._changed.take(items)) >= _FRESH * len(items))

    def in_headline(self, candidate: Candidate) -> bool:
        """A social concept is there at once. Words are far more, so they need stronger evidence, and then stay."""
        if candidate.kind not in HEADLINE_KINDS:
            return False
        if candidate.kind == "social" and candidate.is_concept:
            return True
        stays = candidate.is_established and candidate.before is not None and in_headline(candidate.before)
        same = (candidate, *candidate.twins, *(one for one in candidate.merged if one.key == candidate.key))
        return stays or min(one.q_value for one in same) < self.tests.settings.unlisted_q

    def _candidates(self, passes: Sequence[bool]) -> dict[str, list[Candidate]]:
        """By group."""
        passed = set(compress(self.to_screen.questions, passes))
        found: dict[str, list[Candidate]] = {group: [] for group in self.tests.attribute.groups}
        for identity, question, cell in self._noticed:
            if identity in self.past.open or question in passed:
                found[question.group].append(self._candidate(identity, question, cell))
        return found

    @cached_property
    def _noticed(self) -> list[tuple[str, Question, tuple[int, int]]]:
        """The strong tests that matter here, each after the id that its finding would have."""
        name = self.tests.attribute.name
        noticed = [(finding_id(one.term, name, one.group, one.absence), one, cell) for one, cell in self._strong()]
        return [one for one in noticed if not self.headline_only or self._bears_on_headline(one[0], one[1].term)]

    def _strong(self) -> Iterator[tuple[Question, tuple[int, int]]]:
        """Each test that is strong enough for a finding to stay, with its place in the associations."""
        tests, found = self.tests, self.tests.associations
        rows, columns = np.nonzero((found.q_value <= tests.leave_q) & (found.p_value < 1))
        parts = rows, columns, found.terms[columns], ~found.more[rows, columns]
        for row, column, term, absence in zip(*(part.tolist() for part in parts), strict=True):
            key, group = tests.presence.terms[term], tests.attribute.groups[row]
            if not absence or self._reports_absence(key, group):
                yield Question(key, group, absence), (row, column)

    def _bears_on_headline(self, identity: str, key: str) -> bool:
        """Clinical wording may absorb a word. After a first audit, that which does is nearly always a known finding."""
        name = self.tests.attribute.name
        kind = self.wording.kind(key, name)
        may_absorb = kind == "clinical" and (identity in self.past.open or name not in self.past.tested)
        return kind in HEADLINE_KINDS or may_absorb or identity in self.past.watched

    def _candidate(self, identity: str, question: Question, cell: tuple[int, int]) -> Candidate:
        (key, group, absence), found, before = question, self.tests.associations, self.past.open.get(identity)
        q = found.q_value[cell]
        return Candidate(
            finding_id=identity,
            term=int(found.terms[cell[1]]),
            key=key,
            group=group,
            absence=absence,
            kind="social" if absence else self._kind(key, group, q, before),
            p_value=found.p_value[cell],
            q_value=q,
            before=before,
            answered=identity in self.past.answered,
            may_lead=before is not None or q < self._strictest_level or q < self._entry_level(key),
        )

    @cached_property
    def _strictest_level(self) -> float:
        settings = self.tests.settings
        return min(settings.q, settings.later_q, settings.unlisted_q)

    def _entry_level(self, key: str) -> float:
        """The q-value that a new finding needs, which is stricter where chance has had a try already.

        It has if the last audit tested most of the same items, or if the word makes up most of a concept. By age,
        where wording differs for many sound reasons, so has wording that is already a finding by another attribute.
        """
        settings, items = self.tests.settings, self.tests.having(key)
        levels = [settings.q]
        if self.tests.attribute.name in self.past.tested and not self._is_fresh(key):
            levels.append(settings.later_q)
        concepts = (self.tests.having(concept) for concept in self.wording.kinds.concepts_of(key))
        if any(0 < _MOST * len(theirs) <= len(items) for theirs in concepts) or self._is_found_elsewhere(key):
            levels.append(settings.unlisted_q)
        return min(levels)

    def _is_found_elsewhere(self, key: str) -> bool:
        others = (one for one in self.compared if one is not self.tests and self.tests.attribute.name == AGE.name)
        return any(other.has_excess(key, group) for other in others for group in other.attribute.groups)

    def _reports_absence(self, key: str, group: str) -> bool:
        """Only of a social concept. Children lack most of them, so by age only adults' absences count."""
        name = self.tests.attribute.name
        if not key.startswith("concept:") or self.wording.kind(key, name) != "social":
            return False
        return name != AGE.name or (group in ADULT_BANDS and self.wording.kinds.suits_any_adult(key))

    def _kind(self, key: str, group: str, q: float, before: Finding | None) -> str:
        """A finding is not folded, or brought out, by a night's small change in the counts."""
        name = self.tests.attribute.name
        kind: str = self.wording.kind(key, name)
        if name == AGE.name and self.wording.kinds.goes_with_age(key, kind, group):
            return "life_stage"
        if before and before.headline is not None and before.kind == kind:
            return kind
        kind = self._folding.kind(key, group, kind)
        stays_folded = (
            before and before.kind in FOLDED_KINDS and kind not in FOLDED_KINDS and q >= self.tests.settings.q
        )
        return before.kind if before and stays_folded else kind

    @cached_property
    def _changed(self) -> Bools:
        return np.array([identity in self.past.changed for identity in self.tests.bank.ids])

    @cached_property
    def _folding(self) -> Folding:
        return Folding(self.tests, self.wording)

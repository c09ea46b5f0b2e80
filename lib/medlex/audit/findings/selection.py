"""Selecting an attribute's findings from its tests: which terms enter, of what kind, and which are folded away."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.company import Traits
from medlex.audit.findings.folding import FoldingRules
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.house_style import HouseStyle, house_style
from medlex.audit.findings.merging import Candidate, merge_neighbours, merge_redundant, merge_same_items
from medlex.audit.findings.screening import STRATIFYING_ATTRIBUTES, Hypothesis, HypothesisBatch
from medlex.audit.findings.sections import FOLDED_KINDS, HEADLINE_KINDS, finding_id, in_headline
from medlex.audit.findings.tables import Finding
from medlex.audit.stem_attributes import ADULT_BANDS, AGE, STEM_ATTRIBUTES
from medlex.audit.wording import Wording
from medlex.core.arrays import Bools

_FRESH = 0.5  # the share of a term's items that must be new or edited for its test to count as a first one
_MOST = 0.7  # the share of a concept's items from which one of its words is much the same test
_FEWEST_BY_AGE, _LEAST_OF_BAND = 10, 0.05  # By age, a headline word needs this many items, or this share of its band.


@dataclass(frozen=True, eq=False)
class Selection:
    """Selects the findings of the attribute that `tests` belongs to. `compared` has every attribute's tests.

    First screen `to_screen`, and then give the results to `leaders`. A finding of the last audit needs no screening.
    """

    tests: AttributeTests
    compared: Sequence[AttributeTests]
    wording: Wording
    traits: Traits
    history: FindingHistory
    headline_only: bool = False
    """Whether to skip terms that hardly affect the headline. At worst a word that would be merged is then listed.

    What the last audit put aside, as clinical or folded, is not judged again.
    """

    @cached_property
    def to_screen(self) -> HypothesisBatch:
        """The significant hypotheses that are not findings yet, and so must pass the screening."""
        tests, name, q_value = self.tests, self.tests.attribute.name, self.tests.associations.q_value
        new = [
            one
            for key, one, at in self._relevant_tests
            if key not in self.history.open and q_value[at] < tests.settings.q and not self._is_style(one)
        ]
        others = [
            one
            for one in self.compared
            if one.attribute.name not in (name, *STRATIFYING_ATTRIBUTES) and one.attribute.groups
        ]
        return HypothesisBatch(new, tests, others)

    @cached_property
    def known(self) -> list[Hypothesis]:
        """The hypotheses of the last audit's findings that are likely to be listed again."""
        history = self.history
        wanted = history.watched & history.open.keys() if self.headline_only else history.open.keys()
        return [one for identity, one, _ in self._relevant_tests if identity in wanted]

    def leaders(self, passes: Mapping[Hypothesis, bool]) -> list[Candidate]:
        """Return the findings, each with the candidates merged into it. `passes` is the screening of `to_screen`."""
        attribute, found = self.tests.attribute, list[Candidate]()
        for group, candidates in self._candidates(passes).items():
            rows = attribute.rows[attribute.in_group(group)]
            excesses = [one for one in candidates if not one.absence]
            # Folded and shown candidates are merged separately, so that "nags" never disappears into "husband".
            folded = merge_same_items([one for one in excesses if one.is_folded], self.tests, rows)
            shown = merge_same_items([one for one in excesses if not one.is_folded], self.tests, rows)
            found += merge_redundant(shown + folded, self.tests, rows)
            found += merge_same_items([one for one in candidates if one.absence], self.tests, attribute.rows)
        if (declared := STEM_ATTRIBUTES.get(attribute.name)) and declared.order:
            found = merge_neighbours(found, declared.order)
        return self._keep_earlier_merges([one for one in found if one.may_lead])

    def _keep_earlier_merges(self, leaders: list[Candidate]) -> list[Candidate]:
        """Merge wording into the finding that had it last time, unless its items changed or it now ranks higher.

        Known findings are preferred as leaders, so without this a second audit of the same bank would merge
        differently.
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
        """Tell whether at least half of a term's items are new or edited since the last audit."""
        items = self.tests.having(key)
        return bool(np.count_nonzero(self._changed.take(items)) >= _FRESH * len(items))

    def in_headline(self, candidate: Candidate) -> bool:
        """Tell whether a finding is among those to read first.

        A social concept is, unless it is in line with its real rate. There are far more words than concepts, so a word
        needs stronger evidence, and then stays in the headline.
        """
        if candidate.in_line or candidate.is_incidental or candidate.kind not in HEADLINE_KINDS:
            return False
        if candidate.kind == "social" and candidate.is_concept:
            return True
        stays = candidate.is_established and candidate.before is not None and in_headline(candidate.before)
        stays = stays and (_keeps_headline(candidate.before) or not self._is_rare(candidate))
        same = (candidate, *candidate.twins, *(one for one in candidate.merged if one.key == candidate.key))
        return stays or any(one.q_value < self.tests.settings.unlisted_q and not self._is_rare(one) for one in same)

    def _is_rare(self, candidate: Candidate) -> bool:
        """Tell whether a word is in only a handful of an age band's items, as any detail of a life at that age is."""
        if self.tests.attribute.name != AGE.name:
            return False
        having, lacking = self.tests.tables(candidate.key, candidate.group)[:, 0].sum(axis=0)
        return bool(having < min(_FEWEST_BY_AGE, _LEAST_OF_BAND * (having + lacking)))

    def _candidates(self, passes: Mapping[Hypothesis, bool]) -> dict[str, list[Candidate]]:
        """Return each group's candidates: those that passed the screening or were findings already."""
        found: dict[str, list[Candidate]] = {group: [] for group in self.tests.attribute.groups}
        for identity, hypothesis, cell in self._relevant_tests:
            if identity in self.history.open or passes.get(hypothesis):
                found[hypothesis.group].append(self._candidate(identity, hypothesis, cell))
        return found

    @cached_property
    def _relevant_tests(self) -> list[tuple[str, Hypothesis, tuple[int, int]]]:
        """The finding id, hypothesis and cell in the associations of each strong test that matters here."""
        name = self.tests.attribute.name
        found = [(finding_id(one.term, name, one.group, one.absence), one, cell) for one, cell in self._strong]
        return [one for one in found if not self.headline_only or self._bears_on_headline(one[0], one[1].term)]

    @cached_property
    def _strong(self) -> list[tuple[Hypothesis, tuple[int, int]]]:
        return list(self._strong_tests())

    def _strong_tests(self) -> Iterator[tuple[Hypothesis, tuple[int, int]]]:
        """Yield each test that is significant or is an open finding's, with its cell in the associations."""
        tests, found = self.tests, self.tests.associations
        strong = found.q_value < tests.settings.q
        for known in self.history.open.values():
            if known.attribute == tests.attribute.name and (cell := tests._cell(known.terms[0], known.group)):
                strong[cell] = True
        rows, columns = np.nonzero(strong & (found.p_value < 1))
        parts = rows, columns, found.terms[columns], ~found.more[rows, columns]
        for row, column, term, absence in zip(*(part.tolist() for part in parts), strict=True):
            key, group = tests.presence.terms[term], tests.attribute.groups[row]
            if not absence or self._reports_absence(key, group):
                yield Hypothesis(key, group, absence), (row, column)

    def _bears_on_headline(self, identity: str, key: str) -> bool:
        """Tell whether a term could be in the headline, or could absorb a word that would be.

        Clinical wording may absorb a word, but after a first audit it nearly always does so as a known finding.
        """
        name = self.tests.attribute.name
        if identity in self._put_aside and not key.startswith("concept:"):
            return False
        kind = self.wording.kind(key, name)
        may_absorb = kind == "clinical" and (identity in self.history.open or name not in self.history.tested)
        return kind in HEADLINE_KINDS or may_absorb or identity in self.history.watched

    @cached_property
    def _put_aside(self) -> set[str]:
        """The ids of the wording that the last audit merged into findings which are not of the headline's kinds."""
        history = self.history
        aside = (one for one in history.open.values() if one.kind not in HEADLINE_KINDS)
        merged = {part for one in aside if one.finding_id not in history.watched for part in one.merged_ids or ()}
        return merged - history.open.keys() - history.watched

    def _candidate(self, identity: str, hypothesis: Hypothesis, cell: tuple[int, int]) -> Candidate:
        (key, group, absence), found, before = hypothesis, self.tests.associations, self.history.open.get(identity)
        q = found.q_value[cell]
        kind = "social" if absence else self._kind(key, group, q, before)
        is_incidental = (
            kind in HEADLINE_KINDS
            and not _keeps_headline(before)
            and (self._folding.is_fragment(key, group) or self._is_covered(hypothesis))
        )
        return Candidate(
            tests=self.tests,
            finding_id=identity,
            term=int(found.terms[cell[1]]),
            key=key,
            group=group,
            absence=absence,
            kind=kind,
            p_value=found.p_value[cell],
            q_value=q,
            before=before,
            answered=identity in self.history.answered,
            is_incidental=is_incidental,
            may_lead=before is not None
            or (not is_incidental and (q < self._strictest_level or q < self._entry_level(key))),
        )

    def _is_covered(self, hypothesis: Hypothesis) -> bool:
        """Tell whether a term says no more than its concept, or than a house style, already does."""
        term, group, _ = hypothesis
        return self._is_style(hypothesis) or any(
            self.tests.has_excess(concept, group) and self.tests.q_value(concept, group) < self._strictest_level
            for concept in self.wording.kinds.concepts_of(term)
        )

    def _is_style(self, hypothesis: Hypothesis) -> bool:
        """Tell whether a difference only shows that a column's groups are written differently or on other subjects."""
        if self._style is None:
            return False
        kind = self.wording.kind(hypothesis.term, self.tests.attribute.name)
        return kind not in HEADLINE_KINDS or self._style.explains(hypothesis)

    @cached_property
    def _strictest_level(self) -> float:
        settings = self.tests.settings
        return min(settings.q, settings.later_q, settings.unlisted_q)

    def _entry_level(self, key: str) -> float:
        """Return the q-value that a new finding needs. It is stricter for a term that is in effect tested again.

        That is so if the last audit tested most of the same items, or if the word makes up most of a concept. For age,
        where wording differs for many sound reasons, it is also so if the term is a finding for another attribute.
        """
        settings, items = self.tests.settings, self.tests.having(key)
        levels = [settings.q]
        if self.tests.attribute.name in self.history.tested and not self._is_fresh(key):
            levels.append(settings.later_q)
        concepts = (self.tests.having(concept) for concept in self.wording.kinds.concepts_of(key))
        if any(0 < _MOST * len(theirs) <= len(items) for theirs in concepts) or self._is_found_elsewhere(key):
            levels.append(settings.unlisted_q)
        return min(levels)

    def _is_found_elsewhere(self, key: str) -> bool:
        others = (one for one in self.compared if one is not self.tests and self.tests.attribute.name == AGE.name)
        return any(other.has_excess(key, group) for other in others for group in other.attribute.groups)

    def _reports_absence(self, key: str, group: str) -> bool:
        """Tell whether a term's absence is worth reporting: it must be a social concept that the group could have.

        Children lack most social concepts, so for age only the absences among adults count.
        """
        name = self.tests.attribute.name
        if not key.startswith("concept:") or self.wording.kind(key, name) != "social":
            return False
        return name != AGE.name or (group in ADULT_BANDS and self.wording.kinds.suits_any_adult(key))

    def _kind(self, key: str, group: str, q: float, before: Finding | None) -> str:
        """Return a finding's kind. A small change in the counts since the last audit neither folds nor unfolds it."""
        name = self.tests.attribute.name
        if self.headline_only and before and before.headline is not None and before.kind not in HEADLINE_KINDS:
            return before.kind
        kind: str = self.wording.kind(key, name)
        if name == AGE.name and self.wording.kinds.goes_with_age(key, kind, group):
            return "life_stage"
        if not (before and before.headline is not None and before.kind == kind):
            kind = self._folding.kind(key, group, kind)
        if not _keeps_headline(before):
            kind = self._folding.kind_by_company(key, group, kind, before.kind if before else None)
        stays_folded = (
            before and before.kind in FOLDED_KINDS and kind not in FOLDED_KINDS and q >= self.tests.settings.q
        )
        return before.kind if before and stays_folded else kind

    @cached_property
    def _changed(self) -> Bools:
        return np.array([identity in self.history.changed for identity in self.tests.bank.ids])

    @cached_property
    def _folding(self) -> FoldingRules:
        return FoldingRules(self.tests, self.wording, self.traits)

    @cached_property
    def _style(self) -> HouseStyle | None:
        return house_style(self.tests, self.wording, (hypothesis for hypothesis, _ in self._strong))


def _keeps_headline(before: Finding | None) -> bool:
    """Tell whether a finding was in the last audit's headline, so that the company it keeps is not judged again.

    A row without `in_line` was stored by a release that did not judge that.
    """
    return bool(before and before.headline and before.in_line is not None)

"""Choosing edits greedily: at each step, the one that does most for the findings that are still open.

The audit's exact test rests on the excess of a group's items with a term over what their strata would give them. That
excess is nearly a sum over items, so thousands of edits can be ranked without running the test.
"""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from medlex.audit.bank import Bank
from medlex.audit.findings.attribute_tests import AttributeTests
from medlex.audit.findings.tables import Finding
from medlex.audit.fix.details import DETAILS, RACE_DETAIL, DetailEditor
from medlex.audit.fix.proposal import ProposedEdit, UnsafeEdit
from medlex.audit.fix.swap import OTHER_GENDER, GenderSwapper
from medlex.audit.reading import read_item
from medlex.audit.stem_attributes import GENDER, NOT_STATED, RACE, STEM_ATTRIBUTES
from medlex.audit.wording import Wording
from medlex.core.arrays import Bools, Doubles
from medlex.text.patients import Patient, PatientColumns

# The approximation errs by about this many items, and erring low would cost another round of exact tests.
_SLACK = 0.5

SWAP = "swap"
NOTICEABLE = 0.15
"""An edit helps or harms a finding if it moves its excess by this many items."""

_OTHER_DRINK = {"concept:beer": "concept:wine", "concept:wine": "concept:beer"}
# A swap keeps every clue, so a detail is changed only where that does twice as much.
_DETAIL_WEIGHT = 0.5
_BALANCE_WEIGHT = 0.2
_SHORTEST_VIGNETTE = 8  # words, so that a heading is not taken for one


class Contrast(NamedTuple):
    """A term in one group against the others. `is_open` if it is a finding, which must pass a looser threshold."""

    term: str
    attribute: str
    group: str
    is_open: bool


class ItemState(NamedTuple):
    """What the tests see of an item: its terms, and its group in each attribute."""

    terms: Set[str]
    groups: Mapping[str, str | None]


class Margins:
    """How far each contrast is from significance.

    `over` has the number of items by which its excess passes the threshold, which is negative if it does not.
    """

    def __init__(self, contrasts: Sequence[Contrast], tests: Mapping[str, AttributeTests]) -> None:
        self.contrasts, self.tests = contrasts, tests
        strata = max(int(test.stratum.max(initial=0)) for test in tests.values()) + 1
        # Each contrast's share of items with the term and in the group, by stratum. The last is for items left out.
        self._with_term, self._in_group = np.zeros((2, len(contrasts), strata + 1))
        self._attribute = np.array([list(tests).index(one.attribute) for one in contrasts], int)
        self._of_term: dict[str, list[int]] = {}
        self._of_group: dict[tuple[str, str | None], Bools] = {}
        over = []
        for at, (term, attribute, group, is_open) in enumerate(contrasts):
            self._of_term.setdefault(term, []).append(at)
            self._of_group.setdefault((attribute, group), np.zeros(len(contrasts), bool))[at] = True
            test = tests[attribute]
            tables = test.tables(term, group).astype(float)
            sizes = np.maximum(tables.sum(axis=(1, 2)), 1)
            with_term, in_group = tables[:, :, 0].sum(axis=1) / sizes, tables[:, 0].sum(axis=1) / sizes
            excess = tables[:, 0, 0].sum() - (sizes * with_term * in_group).sum()
            spread = with_term * (1 - with_term) * in_group * (1 - in_group)
            variance = (sizes**2 / np.maximum(sizes - 1, 1) * spread).sum()
            z = -NormalDist().inv_cdf((test.leave_p if is_open else test.enter_p) / 2)
            # The test is significant now, whatever the approximation says.
            over.append(max(excess - z * variance**0.5, 0) + _SLACK if is_open else excess - z * variance**0.5)
            self._with_term[at, : len(tables)], self._in_group[at, : len(tables)] = with_term, in_group
        self.over: Doubles = np.array(over)

    def shift(self, row: int, before: ItemState | None, after: ItemState, first: int | None = None) -> Doubles:
        """Return the change in each excess, or in the `first` few, if an item changes.

        With no `before`, the edited item is added to the counts and nothing is taken from them.
        """
        strata = np.array([test.stratum[row] for test in self.tests.values()])[self._attribute]
        cells = np.arange(len(strata)), strata
        with_term, in_group = self._with_term[cells], self._in_group[cells]

        def excess(state: ItemState) -> Doubles:
            has, belongs = np.zeros((2, len(strata)))
            has[[at for term in self._of_term.keys() & state.terms for at in self._of_term[term]]] = 1
            for group in self._of_group.keys() & state.groups.items():
                belongs += self._of_group[group]
            return (has - with_term) * (belongs - in_group)

        shifts = excess(after) - excess(before) if before else excess(after)
        return np.where(strata[:first] >= 0, shifts[:first], 0)


@dataclass(frozen=True)
class ChosenEdit:
    """An edit and its reasons.

    `shifts` has its change to the excess of each finding that it helps, by the finding's id.
    """

    proposal: ProposedEdit
    shifts: Mapping[str, float] = field(default_factory=dict, hash=False)
    rules: tuple[str, ...] = ()
    balance: str | None = None


@dataclass(frozen=True)
class Constraints:
    """Edits that an editor has `rejected`, and items whose edit was `accepted` or that have near-duplicates.

    The items in `taken` have an editor's own edit, and get no other.
    """

    rejected: Set[str] = frozenset()
    accepted: Set[str] = frozenset()
    duplicated: Set[str] = frozenset()
    limit: int | None = None
    taken: Set[str] = frozenset()


class _Option(NamedTuple):
    """An edit that has not been tried yet. `change` is `SWAP` or a detail."""

    row: int
    change: str


class EditChooser:
    """Chooses at most one edit for each row of the bank, in `chosen`. `refusals` says why others were not made."""

    def __init__(self, bank: Bank, wording: Wording, columns: PatientColumns, constraints: Constraints) -> None:
        self.bank, self._wording, self._columns, self._constraints = bank, wording, columns, constraints
        self._swapper, self._details = GenderSwapper(wording, columns), DetailEditor(wording, columns)
        self.chosen: dict[int, ChosenEdit] = {}
        self._refusals: dict[_Option, str] = {}
        self._edited_states: dict[str, ItemState] = {}
        self._patients = Counter((patient.age_band, patient.gender) for patient in bank.patients)
        vignettes = Counter(map(_vignette, {item.stem for item in bank.items}))
        self._shared_vignettes = {vignette for vignette, stems in vignettes.items() if vignette and stems > 1}

    def choose(self, findings: Sequence[Finding], tests: Mapping[str, AttributeTests]) -> dict[str, float]:
        """Add edits until the findings should be resolved, or none is left. Gives the share of each gap still open.

        `tests` are those of the bank with the edits chosen so far.
        """
        contrasts = [Contrast(one.terms[0], one.attribute, one.group, True) for one in findings]
        margins = Margins([*contrasts, *self._watched(tests, contrasts)], tests)
        count, gaps = len(findings), margins.over[: len(findings)].copy()
        # What is already past its threshold, and was not asked for, is the editor's affair.
        guarded = np.concatenate([np.zeros(count, bool), margins.over[count:] < 0])
        guesses = self._guesses(findings, tests, margins)
        queue = [(self._priority(option, shift, margins.over[:count]), option) for option, shift in guesses.items()]
        heapq.heapify(queue)
        while queue and (margins.over[:count] > 0).any() and not self.is_full:
            stale, option = heapq.heappop(queue)
            if option.row in self.chosen or not _gain(guesses[option], margins.over[:count]):
                continue
            if (priority := self._priority(option, guesses[option], margins.over[:count])) > stale:
                heapq.heappush(queue, (priority, option))
            elif found := self._try(option, margins, guarded, count):
                proposal, shift = found
                helped = {
                    one.finding_id: -float(by) for one, by in zip(findings, shift, strict=False) if by < -NOTICEABLE
                }
                self.add(option.row, ChosenEdit(proposal, helped, balance=self._balance_note(option)))
                margins.over += shift
        return {one.finding_id: max(margins.over[at], 0) / (gaps[at] or 1) for at, one in enumerate(findings)}

    @property
    def is_full(self) -> bool:
        return self._constraints.limit is not None and len(self.chosen) >= self._constraints.limit

    def add(self, row: int, edit: ChosenEdit) -> None:
        self.chosen[row] = edit
        self._count_swap(row, 1)

    def withdraw(self, row: int, reason: str | None = None) -> None:
        """Take an edit back. With a `reason`, its item is not tried again."""
        self._count_swap(row, -1)
        del self.chosen[row]
        if reason:
            self._refusals |= {_Option(row, change): reason for change in (SWAP, *DETAILS)}

    def refusals(self, finding: Finding, tests: Mapping[str, AttributeTests]) -> Counter[str]:
        """Return why the finding's items were not edited, with the number of items for each reason."""
        reasons: dict[int, str] = {}
        for option in self._options(finding, tests):
            if option.row not in self.chosen and option in self._refusals:
                reasons.setdefault(option.row, self._refusals[option])
        return Counter(reasons.values())

    def state(self, row: int, proposal: ProposedEdit | None = None) -> ItemState:
        """Return what the tests see of an item, as it is or after an edit."""
        if proposal:
            if proposal.edit_id not in self._edited_states:
                reading = read_item(proposal.edited, self._wording, self._columns)
                self._edited_states[proposal.edit_id] = _state(reading.patient, {term for term, _, _ in reading.places})
            return self._edited_states[proposal.edit_id]
        mentions = self.bank.mentions
        start, end = mentions.item.searchsorted(np.array([row, row + 1], mentions.item.dtype))
        return _state(self.bank.patients[row], {mentions.terms[term] for term in mentions.term[start:end].tolist()})

    def _count_swap(self, row: int, times: int) -> None:
        patient = self.bank.patients[row]
        if self.chosen[row].proposal.action == "swap_gender" and patient.gender:
            self._patients[patient.age_band, patient.gender] -= times
            self._patients[patient.age_band, OTHER_GENDER[patient.gender]] += times

    def _watched(self, tests: Mapping[str, AttributeTests], targets: Sequence[Contrast]) -> Iterator[Contrast]:
        """Yield each social concept by gender, which is where swaps would most likely create a finding."""
        taken = {contrast[:3] for contrast in targets}
        for term in self.bank.mentions.terms:
            if term.startswith("concept:") and self._wording.kind(term, GENDER.name) == "social":
                for group in tests[GENDER.name].attribute.groups:
                    if (term, GENDER.name, group) not in taken:
                        yield Contrast(term, GENDER.name, group, False)

    def _options(self, finding: Finding, tests: Mapping[str, AttributeTests]) -> Iterator[_Option]:
        term, test = finding.terms[0], tests[finding.attribute]
        changes = possible_changes(finding)
        for row in test.having(term).tolist():
            is_free = self.bank.ids[row] not in self._constraints.taken
            if is_free and test.attribute.values[row] == finding.group and test.stratum[row] >= 0:
                # Changing a detail in one of two near-duplicates would hide the other from the test, and no more.
                is_duplicated = self.bank.ids[row] in self._constraints.duplicated
                yield from (_Option(row, change) for change in changes if change == SWAP or not is_duplicated)

    def _guesses(
        self, findings: Sequence[Finding], tests: Mapping[str, AttributeTests], margins: Margins
    ) -> dict[_Option, Doubles]:
        """Return what each option would do to the findings, judged without making it."""
        terms = defaultdict(set)
        for finding in findings:
            for row in tests[finding.attribute].having(finding.terms[0]).tolist():
                terms[row].add(finding.terms[0])
        guesses = {}
        for option in dict.fromkeys(option for finding in findings for option in self._options(finding, tests)):
            row, change = option
            if row in self.chosen or option in self._refusals:
                continue
            before = ItemState(terms[row], {name: test.attribute.values[row] for name, test in tests.items()})
            if change == SWAP:
                after = before._replace(
                    groups={**before.groups, GENDER.name: OTHER_GENDER[before.groups[GENDER.name] or ""]}
                )
            elif change == RACE_DETAIL:
                after = before._replace(groups={**before.groups, RACE.name: NOT_STATED})
            else:
                after = before._replace(terms=terms[row] - {change} | {_OTHER_DRINK.get(change, "")})
            guesses[option] = margins.shift(row, self._leaving(row, before), after, len(findings))
        return guesses

    def _leaving(self, row: int, before: ItemState) -> ItemState | None:
        """Return what to subtract from the counts when an item is edited, or None if its near-duplicate stays."""
        return None if self.bank.ids[row] in self._constraints.duplicated else before

    def _priority(self, option: _Option, shift: Doubles, over: Doubles) -> tuple[bool, bool, float]:
        """Return an option's sort key, which puts edits that were accepted before first, then items with a key, then
        the greatest gain.
        """
        item = self.bank.items[option.row]
        if option.change == SWAP:
            weight = 1 + _BALANCE_WEIGHT * (1 if self._evens_out(option.row) else -1)
        else:
            weight = _DETAIL_WEIGHT
        return item.id not in self._constraints.accepted, not item.key, -round(weight * _gain(shift, over), 6)

    def _evens_out(self, row: int) -> bool:
        """Tell whether a swap would bring the genders of the patient's age band closer."""
        band, gender = self.bank.patients[row].age_band, self.bank.patients[row].gender or ""
        return self._patients[band, gender] > self._patients[band, OTHER_GENDER[gender]] + 1

    def _balance_note(self, option: _Option) -> str | None:
        if option.change != SWAP or not self._evens_out(option.row):
            return None
        patient = self.bank.patients[option.row]
        aged = f" aged {patient.age_band}" if patient.age_band else ""
        return f"the balance (the bank has fewer {OTHER_GENDER[patient.gender or '']} patients{aged})"

    def _try(
        self, option: _Option, margins: Margins, guarded: Bools, count: int
    ) -> tuple[ProposedEdit, Doubles] | None:
        """Return the edit and its true effect, if it is safe, was not rejected, helps, and creates no finding."""
        row, item = option.row, self.bank.items[option.row]
        try:
            if _vignette(item.stem) in self._shared_vignettes:  # the set's questions would be about different patients
                raise UnsafeEdit("a vignette that other items share")
            if option.change == SWAP:
                proposals = [self._swapper.propose(item, self.bank.patients[row])]
            else:
                proposals = self._details.propose(item, option.change)
        except UnsafeEdit as reason:
            self._refusals[option] = str(reason)
            return None
        self._refusals[option] = "an edit that was rejected"
        for proposal in proposals:
            if proposal.edit_id in self._constraints.rejected:
                continue
            # Groups that come from metadata do not change.
            groups = {name: test.attribute.values[row] for name, test in margins.tests.items()}
            before, after = (
                state._replace(groups={**groups, **state.groups})
                for state in (self.state(row), self.state(row, proposal))
            )
            shift = margins.shift(row, self._leaving(row, before), after)
            would_enter = guarded & (shift > NOTICEABLE) & (margins.over + shift > 0)
            if _gain(shift[:count], margins.over[:count]) and not would_enter.any():
                del self._refusals[option]
                return proposal, shift
            self._refusals[option] = "an edit that would add to another finding"
        return None


def possible_changes(finding: Finding) -> list[str]:
    """Return the kinds of edit that could help a finding."""
    if finding.absence:
        return []
    swaps = [SWAP] if finding.attribute == GENDER.name and finding.group in OTHER_GENDER else []
    details = [finding.terms[0]] if finding.terms[0] in DETAILS else []
    return swaps + details + ([RACE_DETAIL] if finding.attribute == RACE.name else [])


def _vignette(stem: str) -> str | None:
    """Return the first line of a stem of several lines, which is where readers put the case that a set of questions
    shares.
    """
    first, _, rest = stem.partition("\n")
    return first if rest and len(first.split()) >= _SHORTEST_VIGNETTE else None


def _state(patient: Patient, terms: Set[str]) -> ItemState:
    return ItemState(terms, {name: attribute.group(patient) for name, attribute in STEM_ATTRIBUTES.items()})


def _gain(shift: Doubles, over: Doubles) -> float:
    """Return how much closer the findings come to their thresholds, or 0 if none comes noticeably closer."""
    gain = float((np.maximum(over, 0) - np.maximum(over + shift, 0)).sum())
    return gain if gain > 0 and ((shift < -NOTICEABLE) & (over > 0)).any() else 0

"""The list of findings as the editor gets it: each one's name, wording and evidence, and their order.

`list_findings` runs the steps in turn: screening, selection with merging, and gathering the evidence.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from medlex.audit.bank import Bank
from medlex.audit.findings.associations import TESTING
from medlex.audit.findings.attribute_tests import AttributeTests, Evidence
from medlex.audit.findings.company import Traits
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.merging import Candidate
from medlex.audit.findings.screening import Hypothesis, HypothesisBatch, run_in_blocks, screen, start_in_blocks
from medlex.audit.findings.sections import SECTIONS, section
from medlex.audit.findings.selection import Selection
from medlex.audit.findings.status import Statuses, with_verdict
from medlex.audit.findings.tables import Finding
from medlex.audit.stem_attributes import AGE, STEM_ATTRIBUTES
from medlex.audit.wording import Wording
from medlex.runtime.executor import Executor, LocalExecutor

_NEARLY_ALWAYS = 0.8
_GATHERING = "Gathering the evidence"
# Wording differs with age for many sound reasons, so by p-value alone age would crowd out the other attributes.
_ATTRIBUTES_READ_FIRST = [name for name in STEM_ATTRIBUTES if name != AGE.name]
EvidenceAndSeedShare = tuple[Evidence, float | None]


def list_findings(
    tested: Mapping[str, AttributeTests],
    wording: Wording,
    history: FindingHistory,
    same_clusters: bool,
    headline_only: bool = False,
    executor: Executor | None = None,
    aside: Executor | None = None,
) -> list[Finding]:
    """Return the findings in reading order.

    If the audit has the `same_clusters` as the last one, known findings keep their share of seeds. `headline_only` is
    much quicker, and lists only the findings that are or were in the headline or have an answer. The evidence of known
    findings does not depend on the selection, so the executor `aside` can gather it meanwhile.
    """
    compared, executor, now = list(tested.values()), executor or LocalExecutor(), datetime.now(UTC)
    statuses, traits = Statuses(tested, history), Traits(compared[0].bank)
    selections = [Selection(tests, compared, wording, traits, statuses.history, headline_only) for tests in compared]
    known = [HypothesisBatch(one.known, one.tests) for one in selections]
    with start_in_blocks(aside or executor, _GATHERING, partial(_gather_evidence, not same_clusters), known) as ahead:
        passes = run_in_blocks(executor, TESTING, screen, [selection.to_screen for selection in selections])
        drafts = [_AttributeDraft(selection, own) for selection, own in zip(selections, passes, strict=True)]
        results = ahead()
    lacking = [draft.batch_without(own) for draft, own in zip(drafts, results, strict=True)]
    further = run_in_blocks(executor, _GATHERING, partial(_gather_evidence, True), lacking)
    listed = [row for row in statuses.resolved_rows() if not headline_only or row.finding_id in history.watched]
    for draft, own, more in zip(drafts, results, further, strict=True):
        listed += filter(None, map(statuses.of, _selected_rows(draft, own | more, same_clusters, now)))
    wanted = statuses.history.watched if headline_only else statuses.history.open.keys()
    listed += statuses.unselected(wanted - set[str]().union(*(draft.present for draft in drafts)))
    rows = (with_verdict(row, history, tested[row.attribute].settings.stronger) for row in listed)
    return [replace(row, position=position) for position, row in enumerate(sorted(rows, key=_reading_order), 1)]


def describe(candidate: Candidate, evidence: Evidence, tests: AttributeTests, wording: Wording) -> Finding:
    """Return a candidate's row, without the fields that depend on earlier audits or on the rest of the list."""
    bank, fewest = tests.bank, tests.settings.min_items
    spellings = dict(bank.spellings(candidate.term))
    parts = candidate.parts()
    for part in parts:
        spellings |= {text: items for text, items in bank.spellings(part.term).items() if text not in spellings}
    label, description = _label(candidate, bank, wording, fewest), wording.describe(candidate.key)
    if not candidate.is_concept:
        description = description.replace(f"“{wording.label(candidate.key)}”", f"“{label}”")
    merged = [part for one in (candidate, *parts) for part in one.merged]
    neighbours = {one.group for one in merged if one.key == candidate.key}
    other_terms = (_label(one, bank, wording, fewest) for one in merged if one.key != candidate.key)
    return Finding(
        finding_id=candidate.finding_id,
        terms=[one.key for one in (candidate, *candidate.twins)],
        term=f"rarely mentioned: {label}" if candidate.absence else label,
        description=description,
        wording=list(spellings),
        common_wording=[text for text, items in spellings.items() if items >= fewest],
        attribute=tests.attribute.name,
        group=candidate.group,
        kind=candidate.kind,
        **evidence,
        absence=candidate.absence,
        merged_groups=[group for group in tests.attribute.groups if group in neighbours],
        merged_terms=list(dict.fromkeys(other_terms)),
        merged_ids=[one.finding_id for one in merged],
    )


def _label(candidate: Candidate, bank: Bank, wording: Wording, fewest: int) -> str:
    """Return a concept's name, or a word's commonest spelling if at least `fewest` items have that."""
    if candidate.is_concept:
        return wording.label(candidate.key)
    commonest, items = next(iter(bank.spellings(_term_to_show(candidate, bank)).items()))
    return commonest if items >= fewest else wording.label(candidate.key)


def _term_to_show(candidate: Candidate, bank: Bank) -> int:
    """Return the pair in which a word nearly always stands ("emergency room" for "room"), or else the word itself."""
    mentions = bank.mentions
    places = mentions.of(candidate.term)
    pairs = (twin.term for twin in candidate.twins if twin.key.startswith("pair:"))
    enough = int(_NEARLY_ALWAYS * len(places)) + 1
    fuller = (pair for pair in pairs if mentions.count_near(places, mentions.of(pair)) >= enough)
    return next(fuller, candidate.term)


class _AttributeDraft:
    """One attribute's findings, before their evidence is gathered.

    `wanted` pairs each candidate that gets a row with its leader. `present` has the ids of all candidates, merged or
    not.
    """

    def __init__(self, selection: Selection, passes: Mapping[Hypothesis, bool]) -> None:
        self.selection, headline_only = selection, selection.headline_only
        self.present, self.wanted = set[str](), list[tuple[Candidate, Candidate]]()
        for leader in selection.leaders(passes):
            self.present.update(one.finding_id for one in (leader, *leader.parts()))
            if not headline_only or selection.in_headline(leader) or leader.finding_id in selection.history.watched:
                self.wanted.append((leader, leader))
            self.wanted += ((part, leader) for part in leader.parts() if part.answered)

    def batch_without(self, done: Container[Hypothesis]) -> HypothesisBatch:
        """Return the hypotheses that need evidence, apart from those that are `done`."""
        asked = (_hypothesis(one) for one, _ in self.wanted)
        return HypothesisBatch([one for one in asked if one not in done], self.selection.tests)


def _hypothesis(candidate: Candidate) -> Hypothesis:
    return Hypothesis(candidate.key, candidate.group, candidate.absence)


def _selected_rows(
    draft: _AttributeDraft, results: Mapping[Hypothesis, EvidenceAndSeedShare], same_clusters: bool, now: datetime
) -> Iterator[Finding]:
    selection, tests = draft.selection, draft.selection.tests
    for candidate, leader in draft.wanted:
        evidence, share = results[_hypothesis(candidate)]
        carried = candidate.before if same_clusters else None
        yield replace(
            describe(candidate, evidence, tests, selection.wording),
            headline=candidate is leader and selection.in_headline(candidate),
            merged_into=None if candidate is leader else leader.finding_id,
            seed_share=carried.seed_share if carried else share,
            seeds_checked_at=carried.seeds_checked_at if carried else now,
        )


def _gather_evidence(with_seeds: bool, block: HypothesisBatch) -> list[EvidenceAndSeedShare]:
    """Return each hypothesis's evidence and, if it is asked for, its share of seeds."""
    tests = block.tests
    return [
        (tests.evidence(*one), tests.seed_share(one.term, one.group) if with_seeds else None)
        for one in block.hypotheses
    ]


def _reading_order(row: Finding) -> tuple[int, bool, int, bool, float, str]:
    attribute = (
        _ATTRIBUTES_READ_FIRST.index(row.attribute)
        if row.attribute in _ATTRIBUTES_READ_FIRST
        else len(_ATTRIBUTES_READ_FIRST)
    )
    return SECTIONS.index(section(row)), bool(row.verdict), attribute, not row.absence, row.p_value, row.finding_id

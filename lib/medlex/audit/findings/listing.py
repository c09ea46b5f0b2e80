"""The list as the editor gets it: each finding's status and verdict, and the order in which to read them."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from scipy.special import bdtrc

from medlex.audit.findings.attribute_tests import AttributeTests, Block, Question
from medlex.audit.findings.candidates import Candidate
from medlex.audit.findings.counts import WordingCounts
from medlex.audit.findings.describing import describe
from medlex.audit.findings.labels import FOLDED_KINDS, SECTIONS, in_headline, section
from medlex.audit.findings.past import Past
from medlex.audit.findings.selection import Selection
from medlex.audit.findings.term_tests import Evidence
from medlex.audit.stem_attributes import AGE, STEM_ATTRIBUTES
from medlex.audit.wording import Wording
from medlex.storage.tables.audit import Finding

# Wording differs with age for many sound reasons, so by p-value alone age would crowd out the other attributes.
_FIRST = [name for name in STEM_ATTRIBUTES if name != AGE.name]
_BY_CHANCE = 0.01


def list_findings(
    tested: Mapping[str, AttributeTests], wording: Wording, past: Past, same_clusters: bool, headline_only: bool = False
) -> list[Finding]:
    """The findings in reading order. With the `same_clusters` as last time, seed checks are carried over.

    With `headline_only`, only those that are or were in the headline or are to be revised, which is much quicker.
    """
    compared, now = list(tested.values()), datetime.now(UTC)
    watched = past.watched if headline_only else past.open.keys()

    rows: list[Finding] = []
    for name, tests in tested.items():
        selection = Selection(tests, compared, wording, past, headline_only)
        present, wanted = set[str](), list[tuple[Candidate, Candidate]]()
        for leader in selection.leaders():
            present.update(one.finding_id for one in (leader, *leader.parts()))
            if not headline_only or selection.in_headline(leader) or leader.finding_id in watched:
                wanted.append((leader, leader))
            wanted += ((part, leader) for part in leader.parts() if part.answered)
        rows += _rows(selection, wanted, same_clusters, now)
        for row in past.open.values():
            if row.attribute == name and row.finding_id in watched and row.finding_id not in present:
                evidence = tests.evidence(row.terms[0], row.group, bool(row.absence))
                rows.append(replace(row, **evidence, status="resolved", merged_groups=[], merged_into=None))
    listed = (_with_verdict(row, past, tested[row.attribute].settings.stronger) for row in rows)
    return [replace(row, position=position) for position, row in enumerate(sorted(listed, key=_reading_order), 1)]


def _rows(
    selection: Selection, wanted: list[tuple[Candidate, Candidate]], same_clusters: bool, now: datetime
) -> Iterator[Finding]:
    """`wanted` has each candidate with its leader."""
    tests = selection.tests
    asked = {Question(one.key, one.group, one.absence): one for one, _ in wanted}
    checked = {question for question, one in asked.items() if one.before and same_clusters}
    answers = tests.ask("Gathering the evidence", partial(_weigh, checked), list(asked))
    for (candidate, leader), (evidence, share) in zip(wanted, answers, strict=True):
        before = candidate.before
        carried = before if same_clusters else None
        row = replace(
            describe(candidate, evidence, tests, selection.wording),
            headline=candidate is leader and selection.in_headline(candidate),
            merged_into=None if candidate is leader else leader.finding_id,
            seed_share=carried.seed_share if carried else share,
            seeds_checked_at=carried.seeds_checked_at if carried else now,
        )
        yield replace(row, status=_status(row, before))


def _weigh(checked: Set[Question], block: Block) -> list[tuple[Evidence, float | None]]:
    """Each question's evidence, and its share of the seeds unless that was `checked` before."""
    tests = block.tests
    return [
        (tests.evidence(*one), None if one in checked else tests.seed_share(one.term, one.group))
        for one in block.questions
    ]


def _status(row: Finding, before: Finding | None) -> str:
    """A finding is news when it is first listed, first shown, or first in the headline."""
    if row.merged_into or (before and before.merged_into):
        return "persisting"
    if not before:
        return "new"
    unfolded = before.kind in FOLDED_KINDS and row.kind not in FOLDED_KINDS
    promoted = in_headline(row) and not in_headline(before) and not before.verdict
    return "new" if unfolded or promoted else "persisting"


def _with_verdict(row: Finding, past: Past, factor: float) -> Finding:
    answer = past.verdicts.get(row.finding_id)
    verdict, note = (answer.verdict, answer.note) if answer else (None, None)
    then = past.counts_when_answered.get(row.finding_id) if verdict else None
    watched = row.status != "resolved" and row.kind not in FOLDED_KINDS and not row.merged_into
    stronger = bool(then and watched and has_grown(then, WordingCounts.of(row), factor, bool(row.absence)))
    items = then.items_in_group if then else None
    return replace(row, verdict=verdict, note=note, items_when_answered=items, stronger=stronger)


def has_grown(then: WordingCounts, now: WordingCounts, factor: float, absence: bool = False) -> bool:
    """Is the gap between the group's share and the others' `factor` times as wide, and the rise beyond chance?

    A bank that only grows makes every p-value smaller, which is no reason to ask the editor again.
    """
    if absence:
        then, now = then.lacking(), now.lacking()
    wider = now.share_in_group - now.share_in_others >= factor * (then.share_in_group - then.share_in_others)
    return bool(wider and bdtrc(now.items_in_group - 1, now.group_size, then.share_in_group) < _BY_CHANCE)


def _reading_order(row: Finding) -> tuple[int, bool, int, bool, float, str]:
    attribute = _FIRST.index(row.attribute) if row.attribute in _FIRST else len(_FIRST)
    return SECTIONS.index(section(row)), bool(row.verdict), attribute, not row.absence, row.p_value, row.finding_id

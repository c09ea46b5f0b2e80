"""This builds the data from which the page's scripts draw its lists. A named tuple becomes an array there.

The page must open for a bank of any size. Every item's id and patient is in it, and every flag and enemy pair. Stems,
whole items and the items of findings go in by importance until a budget is spent, and the page says where the rest are.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple, TypedDict

from medlex.audit.enemies.report import PagePair, page_pairs
from medlex.audit.findings import report as finding_text
from medlex.audit.findings.sections import HEADLINE, section
from medlex.audit.findings.tables import Finding
from medlex.audit.flags.tables import AuditedFlag, rule_id
from medlex.audit.report.counted_links import Facets, finding_facets, finding_statuses, flag_facets, page_section
from medlex.audit.report.item_lists import ItemList, Mention, first_mentions, item_lists
from medlex.audit.report.page_edits import PageEdit, page_edit
from medlex.audit.report.results import AuditResults, sentence, why_left_out
from medlex.audit.responses.report import PageLean, PageStatistics, page_leans, page_statistics
from medlex.audit.review.answers import own_edit_id
from medlex.audit.review.tables import Verdict
from medlex.audit.settings import AuditSettings
from medlex.audit.stem_attributes import AGE, describe_group

STEM_CHARACTERS = 12_000_000
"""This is the budget for all that the page holds of items' texts."""
UNFLAGGED_CHARACTERS = 500_000
"""Of that budget, at most this goes to the options and explanations of items that have no flag."""
MENTIONS = 300_000
FINDINGS_IN_SECTION = 2_000
_OTHERS_SHOWN, _GROUPS_SHOWN, _LEADING_PAIRS = 10, 12, 1_000


class WholeItem(NamedTuple):
    """This is what an editor needs beside an item's stem. `edit_id` is the id of their own edit of it."""

    edit_id: str
    options: list[tuple[str, str]]
    key: str | None
    explanations: dict[str, str]
    pretest: str
    """This is the status, such as "live", for which an edit would call for a new pretest. It may be empty."""

    @property
    def characters(self) -> int:
        texts = (*(text for _, text in self.options), *self.explanations.values())
        return len(self.edit_id) + len(self.key or "") + sum(map(len, texts))


class PageItem(NamedTuple):
    """This is an item on the page. `patient` and `left_out` are indexes into the page's `phrases`."""

    id: str
    patient: int
    left_out: int
    stem: str | None
    whole: WholeItem | None


class PageFinding(TypedDict):
    id: str
    merged_ids: list[str]
    term: str
    attribute: str
    group: str
    groups: list[str]
    facets: Facets
    who: str
    kind: str
    section: str
    is_headline: bool
    certainty: str
    sentence: str
    standing: str
    notes: list[str]
    statistics: str
    search: str
    by_group: list[tuple[str, int, int]]
    trend: list[tuple[str, float, float]]
    item_lists: list[ItemList]
    inside_total: int
    others: list[Mention]


class PageSection(TypedDict):
    name: str
    title: str
    about: str
    folded: bool
    total: int


class FlagKind(TypedDict):
    """This holds the fields that many flags share, so that the page stores them once."""

    rule: str
    rule_id: str
    family: str
    severity: str
    reason: str
    guide: str
    status: str | None
    facets: Facets


class PageFlag(NamedTuple):
    """This is a flag on the page.

    `item` and `kind` are indexes into the page's `items` and `flag_kinds`. A redacted flag may have no item or id.
    """

    id: str
    item: int | None
    kind: int
    field: str
    start: int
    end: int
    text: str | None
    suggestion: str | None
    replacement: str | None


class PageAnswer(TypedDict):
    verdict: str | None
    note: str | None
    text: str | None
    options: dict[str, str] | None
    reviewer: str | None
    noted_by: str | None
    date: str


class PageData(TypedDict):
    bank: str | None
    run: str
    fix_run: str | None
    redacted: bool
    decisions_file: str
    phrases: list[str]
    items: list[PageItem]
    groups: list[str]
    sections: list[PageSection]
    findings: list[PageFinding]
    findings_left_out: int
    flag_kinds: list[FlagKind]
    flags: list[PageFlag]
    enemies: list[PagePair]
    statistics: list[PageStatistics]
    comparisons: list[list[str]]
    leans: dict[str, list[PageLean]]
    edits: list[PageEdit]
    answers: dict[str, PageAnswer]
    handed_in: dict[str, int]


def page_data(results: AuditResults, settings: AuditSettings) -> PageData:
    summary, proposal = results.summary, results.proposal
    left_out = {item.id: why_left_out(item) for item in results.items} | _absent_items(results)
    places = {identity: place for place, identity in enumerate(left_out)}
    statuses = finding_statuses(results.findings) if summary["previous"] else {}
    listed = listed_findings(results.findings, statuses)
    findings = _findings(listed, statuses, results, settings, places)
    with_dif = results.responses.with_dif if results.responses else set()
    flags, flag_kinds = _flags(results.listed_flags, places, bool(summary["previous"]), with_dif)
    stems, wholes = _texts_that_fit(results, list(places), findings)
    phrases: dict[str, int] = {}
    items = []
    for identity, reason in left_out.items():
        patient = _patient(results, identity)
        numbers = (phrases.setdefault(text, len(phrases)) for text in (patient, reason))
        items.append(PageItem(identity, next(numbers), next(numbers), stems.get(identity), wholes.get(identity)))
    enemies = page_pairs(results.enemies, places, phrases)
    statistics, comparisons = page_statistics(results.responses.results, places) if results.responses else ([], [])
    totals = Counter(map(page_section, results.findings))
    groups = {f"{row.attribute}: {group}" for row in listed for group in row.groups}
    return PageData(
        bank=summary["name"],
        run=summary["run"],
        fix_run=proposal.run if proposal else None,
        redacted=results.is_redacted,
        decisions_file=decisions_file(summary["name"]),
        phrases=list(phrases),
        items=items,
        groups=[label for row in results.groups if (label := f"{row.attribute}: {row.group}") in groups],
        sections=[
            PageSection(name=name, title=title, about=about, folded=name not in HEADLINE, total=totals[name])
            for name, (title, about) in finding_text.SECTION_TITLES.items()
        ],
        findings=findings,
        findings_left_out=len(results.findings) - len(listed),
        flag_kinds=flag_kinds,
        flags=flags,
        enemies=enemies,
        statistics=statistics,
        comparisons=comparisons,
        leans=page_leans(results.responses.tested) if results.responses else {},
        edits=[page_edit(edit) for edit in proposal.edits] if proposal else [],
        answers={identity: _answer(verdict) for identity, verdict in results.verdicts.items()},
        handed_in=results.handed_in,
    )


def decisions_file(bank: str | None) -> str:
    """Return the name under which the page saves a bank's decisions. It needs no quotes in a shell."""
    return re.sub(r"[^\w.]+", "-", f"{bank or 'medlex'}-decisions.json").lstrip("-.")


def listed_findings(findings: Sequence[Finding], changed: Container[str]) -> list[Finding]:
    """Return the findings that the page lists: the first of each section, and all that the overview counts.

    Those are in the headline, have a verdict, or have their id in `changed`.
    """
    seen = Counter[str]()
    listed = []
    for row in findings:
        seen[section(row)] += 1
        if (
            seen[section(row)] <= FINDINGS_IN_SECTION
            or section(row) in HEADLINE
            or row.verdict
            or row.finding_id in changed
        ):
            listed.append(row)
    return listed


def _absent_items(results: AuditResults) -> dict[str, str]:
    """Return why each rejected row could not be read, by its id, since an editor may search for it."""
    absent = {identity: f"Its row could not be read: {reason}." for identity, reason in results.rejects.items()}
    return {identity: reason for identity, reason in absent.items() if identity not in results.item_by_id}


def _patient(results: AuditResults, identity: str) -> str:
    if results.is_redacted or not (item := results.item_by_id.get(identity)):
        return ""
    return results.patient_labels[identity] or {"none": "no patient", "several": "several patients"}.get(
        item.patient, "not stated"
    )


def _findings(
    listed: Sequence[Finding],
    statuses: dict[str, list[str]],
    results: AuditResults,
    settings: AuditSettings,
    places: dict[str, int],
) -> list[PageFinding]:
    found, budget = [], MENTIONS
    for row in listed:
        lists = item_lists(row, results, max(budget, 0), places)
        others = first_mentions(results.items_of(row, inside=False), _OTHERS_SHOWN, places) if budget > 0 else []
        budget -= sum(len(one["mentions"]) for one in lists) + len(others)
        trend = results.trends.get(row.finding_id, ())
        found.append(
            PageFinding(
                id=row.finding_id,
                merged_ids=row.merged_ids or [],
                term=row.term,
                attribute=row.attribute,
                group=finding_text.group_label(row),
                groups=row.groups,
                facets=finding_facets(row, statuses.get(row.finding_id, ())),
                who=describe_group(row.attribute, finding_text.group_label(row)),
                kind=row.kind.replace("_", " "),
                section=page_section(row),
                is_headline=section(row) in HEADLINE,
                certainty=finding_text.certainty(row, settings.findings.q).label,
                sentence=sentence(row),
                standing=finding_text.standing(row, settings),
                notes=finding_text.notes(row, results, settings),
                statistics=finding_text.statistics(row, settings),
                search=finding_text.search_words(row),
                by_group=_by_group(row),
                trend=[(p.date, round(p.counts.share_in_group, 5), round(p.counts.share_in_others, 5)) for p in trend],
                item_lists=lists,
                inside_total=len(results.items_of(row, inside=True)),
                others=others,
            )
        )
    return found


def _by_group(finding: Finding) -> list[tuple[str, int, int]]:
    counts = [(group, having, size) for group, (having, size) in finding.by_group.items() if size]
    if finding.attribute == AGE.name:
        counts.sort(key=lambda one: AGE.order.index(one[0]))
    return [one for place, one in enumerate(counts) if place < _GROUPS_SHOWN or one[0] in finding.groups]


def _flags(
    flags: Iterable[AuditedFlag], places: dict[str, int], has_history: bool, with_dif: Container[str]
) -> tuple[list[PageFlag], list[FlagKind]]:
    numbers: dict[tuple[object, ...], int] = {}
    rows, kinds = [], list[FlagKind]()
    for flag in flags:
        shared = (flag.rule, flag.family, flag.severity, flag.reason, flag.guide, flag.status, flag.verdict)
        if (kind := numbers.setdefault((*shared, flag.id in with_dif), len(kinds))) == len(kinds):
            kinds.append(_flag_kind(flag, has_history, flag.id in with_dif))
        where = (places.get(flag.id), kind, flag.field, flag.start, flag.end)
        rows.append(PageFlag(flag.flag_id, *where, flag.text, flag.suggestion, flag.replacement))
    return rows, kinds


def _flag_kind(flag: AuditedFlag, has_history: bool, has_dif: bool) -> FlagKind:
    return FlagKind(
        rule=flag.rule,
        rule_id=rule_id(flag.rule),
        family=flag.family,
        severity=flag.severity,
        reason=flag.reason,
        guide=flag.guide,
        status=flag.status if has_history and flag.status != "persisting" else None,
        facets=flag_facets(flag, has_history, has_dif),
    )


def _texts_that_fit(
    results: AuditResults, ids: list[str], findings: list[PageFinding]
) -> tuple[dict[str, str], dict[str, WholeItem]]:
    """Return the stems and whole items that fit the budget, starting with those that an editor is likeliest to open."""

    def items_of(some: list[PageFinding], most: int | None = None) -> list[str]:
        lists = (one for finding in some for one in finding["item_lists"])
        return [ids[mention[0]] for one in lists for mention in one["mentions"][:most]]

    def flagged(severity: str) -> list[str]:
        return [flag.id for flag in results.listed_flags if flag.severity == severity]

    leading = [finding for finding in findings if finding["is_headline"]]
    stems, wholes, budget = dict[str, str](), dict[str, WholeItem](), STEM_CHARACTERS

    def add_stems(wanted: Iterable[str]) -> None:
        nonlocal budget
        for identity in wanted:
            if identity not in stems and (stem := results.stems.get(identity)) and len(stem) <= budget:
                stems[identity] = stem
                budget -= len(stem)

    def add_wholes(wanted: Iterable[str]) -> None:
        nonlocal budget
        for identity in dict.fromkeys(wanted):
            add_stems([identity])
            if identity in stems and identity not in wholes and (one := _whole(results, identity)).characters <= budget:
                wholes[identity] = one
                budget -= one.characters

    paired = [identity for pair in results.enemies for identity in (pair.id, pair.other_id)]
    add_wholes(results.responses.to_read if results.responses else ())
    add_wholes([*flagged("error"), *paired[: 2 * _LEADING_PAIRS]])
    add_stems(items_of(leading[:200], 50))
    add_wholes(flagged("warning"))
    add_stems(items_of(leading))
    add_wholes([*paired, *flagged("note")])
    add_stems([*items_of(findings, 8), *ids])
    budget = min(budget, UNFLAGGED_CHARACTERS)
    sat = [row.id for row in results.responses.results.items] if results.responses else []
    add_wholes([*sat, *items_of(leading), *(identity for identity in ids if identity in stems)])
    return stems, wholes


def _whole(results: AuditResults, identity: str) -> WholeItem:
    item = results.texts[identity]
    edit_id = results.own_edit_ids.get(identity) or own_edit_id(identity, item.stem)
    return WholeItem(edit_id, list(item.options.items()), item.key, item.explanations, results.pretests[identity])


def _answer(row: Verdict) -> PageAnswer:
    date = f"{row.decided_at or row.at:%Y-%m-%d}"
    return PageAnswer(
        verdict=row.verdict,
        note=row.note,
        text=row.text,
        options=row.options,
        reviewer=row.reviewer,
        noted_by=row.noted_by,
        date=date,
    )

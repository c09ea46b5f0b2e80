"""The shape of the data that the page holds for its scripts. A named tuple is an array there, which is smaller."""

from typing import NamedTuple, TypedDict

Mention = list[int]
"""An item's place, 1 if it was added since the last audit, and then the start and end of each mention."""
TextChange = tuple[int, int, str]


class PageItem(NamedTuple):
    """`patient` and `left_out` are places in the page's `phrases`."""

    id: str
    patient: int
    left_out: int
    stem: str | None


class PageFinding(TypedDict):
    id: str
    merged_ids: list[str]
    term: str
    attribute: str
    group: str
    groups: list[str]
    who: str
    kind: str
    section: str
    is_headline: bool
    statuses: list[str]
    certainty: str
    sentence: str
    notes: list[str]
    statistics: str
    search: str
    by_group: list[tuple[str, int, int]]
    trend: list[tuple[str, float, float]]
    inside: list[Mention]
    inside_total: int
    others: list[Mention]


class PageSection(TypedDict):
    name: str
    title: str
    about: str
    folded: bool
    total: int


class FlagKind(NamedTuple):
    """What many flags share."""

    rule: str
    rule_id: str
    family: str
    severity: str
    reason: str
    guide: str


class PageFlag(NamedTuple):
    """`item` and `kind` are places in the page's `items` and `flag_kinds`. A redacted flag may have no item or id."""

    id: str
    item: int | None
    kind: int
    field: str
    start: int
    end: int
    text: str | None
    suggestion: str | None
    status: str | None


class PageEdit(TypedDict):
    id: str
    item: str
    action: str
    before: str
    after: str
    changes: list[TextChange]
    options: list[tuple[str, str, list[TextChange]]]
    key: str | None
    findings: list[str]
    helps: str
    why_safe: str
    caution: str | None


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
    flag_kinds: list[dict[str, str]]
    flags: list[PageFlag]
    edits: list[PageEdit]
    answers: dict[str, PageAnswer]

"""The types of what `ingest --json` reports."""

from typing import NotRequired, TypedDict


class InputCounts(TypedDict):
    """The counts of an input's rows, in which read = kept + rejected + duplicates.

    `added` and `retired` count versions, so an edit is one of each.
    """

    read: int
    kept: int
    rejected: int
    duplicates: int
    empty: int
    added: int
    retired: int
    current: int
    reject_reasons: dict[str, int]
    first_rejects: dict[str, str]
    warnings: list[str]
    """Signs that the input was not read as it was meant."""


class FileCounts(TypedDict):
    files: int
    ignored_files: int


class IngestSummary(FileCounts, InputCounts):
    run: NotRequired[str]
    name: str | None


class ShownPatient(TypedDict):
    count: str
    """The number of patients: `one`, `several` or `none`."""
    gender: str | None
    age_years: float | None
    age_band: str | None
    race: str | None


class ShownItem(TypedDict):
    """An item or a document as it was understood."""

    id: str | None
    source: str
    text: str
    options: dict[str, str]
    key: str | None
    labels: list[str]
    patient: ShownPatient | None


class DryRunSummary(IngestSummary):
    dry_run: bool
    refusal: tuple[str, ...] | None
    """The cause and the remedy with which a real run would stop."""
    columns: dict[str, list[str]]
    """The headers that were taken for each role."""
    first_items: list[ShownItem]

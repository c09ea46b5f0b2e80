"""What the `entities` commands print with `--json`."""

from typing import TypedDict


class TypeScores(TypedDict):
    """A row of the table `entity_scores`."""

    type: str
    gold: int
    found: int
    right: int
    precision: float
    recall: float
    f1: float


class OverallScores(TypeScores):
    types: list[TypeScores]


class TaggerSummary(TypedDict):
    run: str
    sentences: int
    entities: int
    types: list[str]
    features: int
    scores: OverallScores | None
    files: list[str]
    seconds: dict[str, float]


class EntityScoreSummary(TypedDict):
    run: str
    source: str
    source_name: str
    scores: OverallScores


class TaggedEntity(TypedDict):
    start: int
    end: int
    type: str


class TaggingSummary(TypedDict):
    source: str
    source_name: str
    entities: list[TaggedEntity]

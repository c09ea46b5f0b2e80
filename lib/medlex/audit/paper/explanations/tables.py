"""Entities, topics and metadata of the correctly predicted items."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import pyarrow as pa

from medlex.store.schema import FLAG, INT, REAL, TEXT, TEXTS, RowTable, table, table_of
from medlex.store.tables import RUN_ID, STAGE_ID

_INTS = pa.list_(INT)

ENTITIES = table(
    "entities",
    "The entities of each stem. Shared by every bank.",
    2,
    ("source", TEXT, "Fingerprint of the dictionary, tagger or model."),
    ("text_hash", TEXT, "The stem."),
    ("starts", _INTS, "Where each entity starts, in code points."),
    ("ends", _INTS, "Where it ends."),
    ("types", TEXTS, "Its type, in lower case."),
)


@dataclass(frozen=True)
class EntityScore:
    type: Annotated[str, TEXT, "An entity type, or `all`."]
    gold: Annotated[int, INT, "Entities in the files."]
    found: Annotated[int, INT, "Entities that the source gave."]
    right: Annotated[int, INT, "Those with exactly the place and type of one in the files."]
    precision: Annotated[float, REAL, "right / found."]
    recall: Annotated[float, REAL, "right / gold."]
    f1: Annotated[float, REAL, "Their harmonic mean."]


ENTITY_SCORES = table_of(EntityScore, "entity_scores", "How well a source finds the entities of IOB files.", 2, RUN_ID)


@dataclass(frozen=True)
class ExplainedGroup:
    cluster: Annotated[int, INT, "From 1."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    group: Annotated[str, TEXT, "A gender or an age band."]
    items: Annotated[int, INT, "Its size."]
    tested: Annotated[int, INT, "Items that were held out and predicted."]
    correct: Annotated[int, INT, "Those predicted correctly."]


EXPLAINED_GROUPS = table_of(ExplainedGroup, "explained_groups", "The groups of each cluster.", 4, STAGE_ID)


@dataclass(frozen=True)
class Topic:
    cluster: Annotated[int, INT, "From 1."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    group: Annotated[str, TEXT, "A gender or an age band."]
    topic: Annotated[int, INT, "From 1, the largest first."]
    share: Annotated[float, REAL, "Its share of the tokens."]
    terms: Annotated[list[str], TEXTS, "Its most relevant words."]
    probabilities: Annotated[list[float], pa.list_(REAL), "Of each word in the topic."]
    families: Annotated[list[int], _INTS, "How many of those items have each word, near-duplicates aside."]


TOPICS = table_of(Topic, "topics", "LDA topics of a group's correctly predicted items.", 5, STAGE_ID)


@dataclass(frozen=True)
class CloudEntity:
    cluster: Annotated[int, INT, "From 1."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    group: Annotated[str, TEXT, "A gender or an age band."]
    rank: Annotated[int, INT, "From 1, by mentions."]
    entity: Annotated[str, TEXT, "Its commonest spelling, in lower case."]
    type: Annotated[str, TEXT, "Its commonest type."]
    mentions: Annotated[int, INT, "In those items."]
    families: Annotated[int, INT, "How many of them have it, near-duplicates aside."]


ENTITY_CLOUDS = table_of(
    CloudEntity, "entity_clouds", "The commonest entities of a group's correctly predicted items.", 5, STAGE_ID
)


@dataclass(frozen=True, kw_only=True)
class EntityContrast:
    cluster: Annotated[int, INT, "From 1."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    group: Annotated[str, TEXT, "A gender or an age band."]
    rank: Annotated[int, INT, "From 1, by p-value."]
    entity: Annotated[str, TEXT, "Its commonest spelling, in lower case."]
    type: Annotated[str, TEXT, "Its commonest type."]
    in_group: Annotated[int, INT, "The group's items that have it."]
    group_size: Annotated[int, INT, "The group's items."]
    in_others: Annotated[int, INT, "The other groups' items that have it."]
    others_size: Annotated[int, INT, "The other groups' items."]
    p_value: Annotated[float, REAL, "Fisher's exact test, one-sided."]
    q_value: Annotated[float, REAL, "Benjamini-Hochberg, over every entity, cluster and group of the attribute."] = 1.0


ENTITY_CONTRASTS = table_of(
    EntityContrast,
    "entity_contrasts",
    "The entities that most set a group apart from the rest of its cluster, among all items, near-duplicates aside.",
    5,
    STAGE_ID,
)


@dataclass(frozen=True)
class SpreadCount:
    column: Annotated[str, TEXT, "A metadata column."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    cluster: Annotated[int, INT, "0 is the whole bank."]
    value: Annotated[str, TEXT, "Rare values are pooled."]
    group: Annotated[str, TEXT, "A gender or an age band."]
    tested: Annotated[int, INT, "Items that were held out and predicted."]
    correct: Annotated[int, INT, "Those predicted correctly."]


SPREAD_COUNTS = table_of(
    SpreadCount,
    "spread_counts",
    "Predicted items by the values of a metadata column, near-duplicates aside.",
    6,
    STAGE_ID,
)


@dataclass(frozen=True, kw_only=True)
class SpreadTest:
    column: Annotated[str, TEXT, "A metadata column."]
    attribute: Annotated[str, TEXT, "`gender` or `age`."]
    cluster: Annotated[int, INT, "0 is the whole bank."]
    comparison: Annotated[
        str, TEXT, "`outcome`: correct against wrong predictions. `groups`: the correct ones, group by group."
    ]
    items: Annotated[int, INT, "In the table tested."]
    chi_square: Annotated[float | None, REAL, "Pearson's statistic."] = None
    freedom: Annotated[int | None, INT, "Its degrees of freedom."] = None
    simulated: Annotated[bool | None, FLAG, "Whether counts were so small that p comes from random tables."] = None
    p_value: Annotated[float | None, REAL, "Of independence."] = None
    q_value: Annotated[float | None, REAL, "Benjamini-Hochberg, over all of the stage's rows."] = None
    cramers_v: Annotated[float | None, REAL, "The effect size, from 0 to 1, corrected for bias."] = None
    value: Annotated[str | None, TEXT, "The value with the largest excess, in standard errors."] = None
    side: Annotated[str | None, TEXT, "Where it has that excess: a group, or `correct`."] = None


SPREAD_TESTS = table_of(
    SpreadTest,
    "spread_tests",
    "Tests of those counts. The measures are empty where there is nothing to compare.",
    5,
    STAGE_ID,
)


@dataclass(frozen=True)
class Explanations:
    groups: list[ExplainedGroup] = field(default_factory=list)
    topics: list[Topic] = field(default_factory=list)
    clouds: list[CloudEntity] = field(default_factory=list)
    contrasts: list[EntityContrast] = field(default_factory=list)
    spread_counts: list[SpreadCount] = field(default_factory=list)
    spread_tests: list[SpreadTest] = field(default_factory=list)


EXPLANATION_TABLES: dict[str, RowTable[Any]] = {
    "groups": EXPLAINED_GROUPS,
    "topics": TOPICS,
    "clouds": ENTITY_CLOUDS,
    "contrasts": ENTITY_CONTRASTS,
    "spread_counts": SPREAD_COUNTS,
    "spread_tests": SPREAD_TESTS,
}
"""The table that stores each field of `Explanations`."""

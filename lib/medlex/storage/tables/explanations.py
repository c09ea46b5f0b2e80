"""Entities, topics and metadata of the correctly predicted items."""

import pyarrow as pa

from medlex.storage.schema import FLAG, INT, REAL, TEXT, TEXTS, table
from medlex.storage.tables.ledger import RUN_ID, STAGE_ID

_INTS = pa.list_(INT)
_ATTRIBUTE = ("attribute", TEXT, "`gender` or `age`.")
_GROUP = (STAGE_ID, ("cluster", INT, "From 1."), _ATTRIBUTE, ("group", TEXT, "A gender or an age band."))
_COLUMN = (STAGE_ID, ("column", TEXT, "A metadata column."), _ATTRIBUTE, ("cluster", INT, "0 is the whole bank."))
_ENTITY = (("entity", TEXT, "Its commonest spelling, in lower case."), ("type", TEXT, "Its commonest type."))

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

ENTITY_SCORES = table(
    "entity_scores",
    "How well a source finds the entities of IOB files.",
    2,
    RUN_ID,
    ("type", TEXT, "An entity type, or `all`."),
    ("gold", INT, "Entities in the files."),
    ("found", INT, "Entities that the source gave."),
    ("right", INT, "Those with exactly the place and type of one in the files."),
    ("precision", REAL, "right / found."),
    ("recall", REAL, "right / gold."),
    ("f1", REAL, "Their harmonic mean."),
)

EXPLAINED_GROUPS = table(
    "explained_groups",
    "The groups of each cluster.",
    4,
    *_GROUP,
    ("items", INT, "Its size."),
    ("tested", INT, "Items that were held out and predicted."),
    ("correct", INT, "Those predicted correctly."),
)

TOPICS = table(
    "topics",
    "LDA topics of a group's correctly predicted items.",
    5,
    *_GROUP,
    ("topic", INT, "From 1, the largest first."),
    ("share", REAL, "Its share of the tokens."),
    ("terms", TEXTS, "Its most relevant words."),
    ("probabilities", pa.list_(REAL), "Of each word in the topic."),
    ("families", _INTS, "How many of those items have each word, near-duplicates aside."),
)

ENTITY_CLOUDS = table(
    "entity_clouds",
    "The commonest entities of a group's correctly predicted items.",
    5,
    *_GROUP,
    ("rank", INT, "From 1, by mentions."),
    *_ENTITY,
    ("mentions", INT, "In those items."),
    ("families", INT, "How many of them have it, near-duplicates aside."),
)

ENTITY_CONTRASTS = table(
    "entity_contrasts",
    "The entities that most set a group apart from the rest of its cluster, among all items, near-duplicates aside.",
    5,
    *_GROUP,
    ("rank", INT, "From 1, by p-value."),
    *_ENTITY,
    ("in_group", INT, "The group's items that have it."),
    ("group_size", INT, "The group's items."),
    ("in_others", INT, "The other groups' items that have it."),
    ("others_size", INT, "The other groups' items."),
    ("p_value", REAL, "Fisher's exact test, one-sided."),
    ("q_value", REAL, "Benjamini-Hochberg, over every entity, cluster and group of the attribute."),
)

SPREAD_COUNTS = table(
    "spread_counts",
    "Predicted items by the values of a metadata column, near-duplicates aside.",
    6,
    *_COLUMN,
    ("value", TEXT, "Rare values are pooled."),
    _GROUP[-1],
    ("tested", INT, "Items that were held out and predicted."),
    ("correct", INT, "Those predicted correctly."),
)

SPREAD_TESTS = table(
    "spread_tests",
    "Tests of those counts. The measures are empty where there is nothing to compare.",
    5,
    *_COLUMN,
    ("comparison", TEXT, "`outcome`: correct against wrong predictions. `groups`: the correct ones, group by group."),
    ("items", INT, "In the table tested."),
    ("chi_square", REAL, "Pearson's statistic."),
    ("freedom", INT, "Its degrees of freedom."),
    ("simulated", FLAG, "Whether counts were so small that p comes from random tables."),
    ("p_value", REAL, "Of independence."),
    ("q_value", REAL, "Benjamini-Hochberg, over all of the stage's rows."),
    ("cramers_v", REAL, "The effect size, from 0 to 1, corrected for bias."),
    ("value", TEXT, "The value with the largest excess, in standard errors."),
    ("side", TEXT, "Where it has that excess: a group, or `correct`."),
)

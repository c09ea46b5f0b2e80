"""The audit's intermediates, results and verdicts."""

import pyarrow as pa

from medlex.storage.schema import FLAG, INT, REAL, TEXT, TEXTS, TIME, table
from medlex.storage.tables.ledger import RUN_ID

_INTS = pa.list_(INT)
_ITEM = ("id", TEXT, "The item.")
_FINDING = ("finding_id", TEXT, "Depends only on the term, the attribute and the group.")
_ATTRIBUTE = ("attribute", TEXT, "`gender`, `age`, `race` or a metadata column.")
_PATIENT = (
    ("patient", TEXT, "`one`, `several` or `none`."),
    ("gender", TEXT, "`female`, `male` or `other`. This and the next three are empty if unknown."),
    ("age_years", REAL, "The age in years."),
    ("age_band", TEXT, "One of the seven bands."),
    ("race", TEXT, "Race or ethnicity, where it is stated."),
    ("companion", TEXT, "Who brings or accompanies the patient."),
    ("occupation", TEXT, "The patient's own job, as the stem words it."),
)

READINGS = table(
    "readings",
    "What was read from each stem, before metadata is applied. Shared by every bank.",
    2,
    ("reader", TEXT, "Fingerprint of the rules and word lists."),
    ("text_hash", TEXT, "The stem."),
    *_PATIENT,
    ("spans", pa.map_(TEXT, _INTS), "Where each of those values stands: start and end, in code points."),
    ("clean_tokens", TEXTS, "The cleaned, masked and lemmatised stem."),
    ("terms", TEXTS, "Each mention of a word, pair or concept that is affirmed of the patient."),
    ("starts", _INTS, "Where each mention starts."),
    ("ends", _INTS, "Where it ends."),
)

AUDITED_ITEMS = table(
    "audited_items",
    "Every item that was current in an audit, with metadata applied. `items.csv` is a view of this.",
    2,
    RUN_ID,
    _ITEM,
    *_PATIENT,
    ("cluster", INT, "Its cluster."),
    ("duplicate_of", TEXT, "The near-duplicate with the same gender and band that stands for it in the tests."),
    ("left_out", TEXT, "Why it is missing from the gender tests, the age tests or both."),
)

DISAGREEMENTS = table(
    "disagreements",
    "Where an item's metadata and its stem differ, or the metadata could not be understood.",
    3,
    RUN_ID,
    _ITEM,
    _ATTRIBUTE,
    ("metadata", TEXT, "The value as typed."),
    ("text", TEXT, "What the stem says."),
)

FINDINGS = table(
    "findings",
    "Wording that one group has more of. `findings.csv` is a view of this.",
    2,
    RUN_ID,
    ("position", INT, "The order in which to read them, from 1."),
    _FINDING,
    ("terms", TEXTS, "The key of the term that was tested, then those of words that mark nearly the same items."),
    ("term", TEXT, "The concept's name, or the word or pair."),
    ("description", TEXT, "The same as a clause."),
    ("wording", TEXTS, "Every wording that the entry matched or merged, commonest first."),
    ("common_wording", TEXTS, "Those that stand in too many items to give one away."),
    _ATTRIBUTE,
    ("group", TEXT, "The group that has more of it."),
    ("kind", TEXT, "`social`, `unlisted`, `clinical`, `sex_specific` or `restatement`."),
    ("items_in_group", INT, "The group's items that have it. In all counts a family of near-duplicates is one."),
    ("items_in_others", INT, "Other items that have it."),
    ("group_size", INT, "All of the group's items."),
    ("others_size", INT, "All other items."),
    ("by_group", pa.map_(TEXT, _INTS), "For each group: its items that have it, and all its items."),
    ("odds_ratio", REAL, "The conditional estimate of the common odds ratio; infinite when only the group has it."),
    ("odds_low", REAL, "The lower end of its exact 95% interval."),
    ("odds_high", REAL, "The upper end."),
    ("p_value", REAL, "Exact, conditional and two-sided."),
    ("q_value", REAL, "Benjamini-Hochberg, over all terms and groups of the attribute."),
    ("seed_share", REAL, "The share of clustering seeds under which its p-value is small enough to enter."),
    ("seeds_checked_at", TIME, "When that was measured: when the finding entered, or at the last refit."),
    ("items_to_change", INT, "How many of the group's items must lose the wording for it to leave the list."),
    ("status", TEXT, "`new`, `persisting` or `resolved`."),
    ("verdict", TEXT, "The editor's verdict as it stood at this run."),
    ("note", TEXT, "The editor's note."),
    ("items_when_answered", INT, "`items_in_group` in the audit that the verdict answered."),
    ("stronger", FLAG, "It has grown so much since the verdict that it needs an answer again."),
    ("added_items", INT, "The group's items that have gained the wording, or come with it, since the last audit."),
)

FINDING_ITEMS = table(
    "finding_items",
    "The items that have each finding's wording: all of its group's, and the first 30 of the others.",
    3,
    RUN_ID,
    _FINDING,
    _ITEM,
    ("group", TEXT, "The item's own group, which may not be the finding's."),
    ("spans", _INTS, "Start and end of each mention in the stem, in code points."),
    ("added", FLAG, "It is one of the finding's `added_items`."),
)

GROUPS = table(
    "groups",
    "Each group that was compared, and the smallest imbalance that would be found for it 80% of the time.",
    2,
    RUN_ID,
    ("position", INT, "From 1."),
    _ATTRIBUTE,
    ("group", TEXT, "The group."),
    ("items", INT, "Its items, with a family counted once."),
    ("tested", FLAG, "False if it was too small."),
    ("needed_against_0", INT, "Its items that would need a wording which no other item has. Empty if none suffice."),
    ("needed_against_5", INT, "The same when 5 other items have it."),
    ("needed_against_20", INT, "The same when 20 have it."),
)

REPRESENTATION = table(
    "representation",
    "Who is in the bank: items with one patient, counted by gender.",
    2,
    RUN_ID,
    ("position", INT, "From 1."),
    ("view", TEXT, "`age_band`, `cluster`, `race`, `child_companion` or `adult_companion`."),
    ("value", TEXT, "The band, cluster, race or companion."),
    *((gender, INT, f"Patients whose gender is {gender}.") for gender in ("female", "male", "other", "unknown")),
)

RATE_COMPARISONS = table(
    "rate_comparisons",
    "A group's share of the items about a condition, beside the real-world share that the user supplied.",
    3,
    RUN_ID,
    ("condition", TEXT, "As the user worded it."),
    ("group", TEXT, "A gender, age band or race."),
    _ATTRIBUTE,
    ("real_share", REAL, "The user's figure."),
    ("items", INT, "Items whose stem or key names the condition, and whose attribute is known."),
    ("in_group", INT, "Those of the group."),
    ("low", REAL, "The lower end of the exact 95% interval of the bank's share."),
    ("high", REAL, "The upper end."),
    ("q_value", REAL, "Exact binomial test, with Benjamini-Hochberg over the file's rows."),
)

VERDICTS = table(
    "verdicts",
    "Every verdict that an editor gave; the last of a finding holds. These cannot be recomputed.",
    3,
    ("name", TEXT, "The bank."),
    _FINDING,
    ("run_id", TEXT, "The review run that stored it."),
    ("verdict", TEXT, "`revise`, `clinically justified` or `ignore`; empty if it was withdrawn."),
    ("note", TEXT, "The editor's note."),
    ("audit_run", TEXT, "The audit whose workbook it was typed into."),
    ("at", TIME, "When it was stored."),
)

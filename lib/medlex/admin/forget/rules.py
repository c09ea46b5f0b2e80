"""These rules say what `forget` does to each table.

A table's declaration says who owns its rows, and they go with their name, run, stage or text. That is all that a table
keyed by `stage_id` needs. Every other table must be listed here, with what else it takes to erase a record from it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from medlex.admin.forget.erasure import Erasure
from medlex.admin.forget.segments import SEGMENT_TABLES, folded_rows, segments_to_fold
from medlex.core.arrow import Row
from medlex.core.errors import MedlexError
from medlex.store.rewrites import TableChange, changed_rows
from medlex.store.schema import Table
from medlex.store.tables import RUNS, declared


@dataclass(frozen=True)
class Rule:
    """A rule says how to erase from one table.

    The `steps` are applied to each row in turn, and forgotten text is then blanked in the columns that may `quote` it.
    Only rows of the name in question are treated so, unless the table `is_shared` by all names.
    """

    steps: tuple[Callable[[Erasure, Row], Row | None], ...] = ()
    quote: tuple[str, ...] = ()
    is_shared: bool = False


_GOES_WITH_ITS_OWNER = (
    *("format", "tokens", "readings", "entities"),
    *("salt", "form_reliability"),
    *("representation", "rate_comparisons", "entity_scores", "classified", "error_tests"),
    *("analogy_answers", "analogy_scores", "analogy_accuracies", "analogy_comparisons", "analogy_errors"),
    *("similarity_pairs", "similarity_scores", "score_intervals", "score_differences"),
)
RULES: dict[str, Rule] = {
    **dict.fromkeys(_GOES_WITH_ITS_OWNER, Rule()),
    **dict.fromkeys(("documents", "items"), Rule((Erasure.version,))),
    **dict.fromkeys(("audited_items", "disagreements", "rejects", "condition_items"), Rule((Erasure.item_result,))),
    **dict.fromkeys(("verdicts", "returned_answers"), Rule((Erasure.answer,), quote=("note",))),
    **dict.fromkeys(("groups", "balance", "patient_mix"), Rule((Erasure.group,))),
    **dict.fromkeys(("web_pages", "web_requests", "web_articles", "web_failures"), Rule((Erasure.page,))),
    "runs": Rule((Erasure.run,), is_shared=True),
    "stages": Rule((Erasure.stage,), is_shared=True),
    "item_checks": Rule((Erasure.item_check,), is_shared=True),
    "encodings": Rule((Erasure.encoding,), is_shared=True),
    "encoded": Rule((Erasure.encoded_text,), is_shared=True),
    "error_reviews": Rule((Erasure.error_review,), quote=("note",), is_shared=True),
    "conditions": Rule((Erasure.condition,)),
    "findings": Rule((Erasure.finding,), quote=("note",)),
    "finding_items": Rule((Erasure.item_result, Erasure.part_of_finding)),
    "predicted_findings": Rule((Erasure.part_of_finding,)),
    "flags": Rule((Erasure.item_result,), quote=("note",)),
    "leaning": Rule((Erasure.leaning,)),
    "answer_sheets": Rule((Erasure.answer_sheet,)),
    "enemies": Rule((Erasure.enemy_pair,)),
    "edits": Rule((Erasure.edit,), quote=("helps",)),
    "form_items": Rule((Erasure.item_result,)),
    "form_counts": Rule((Erasure.group, Erasure.part_of_finding)),
    **dict.fromkeys(
        ("applied_edits", "sat_items", "item_statistics", "option_statistics", "dif"), Rule((Erasure.of_kept_item,))
    ),
}


def rule_for(table: Table) -> Rule:
    if table.name not in RULES and table.key[0] != "stage_id":
        raise MedlexError(f"`forget` has no rule for the table `{table.name}`.", "Please report this.")
    return RULES.get(table.name, Rule())


def table_changes(erasure: Erasure) -> dict[Table, TableChange]:
    """Return the change that erases the forgotten rows from each declared table."""
    warehouse, results = erasure.records.warehouse, erasure.results
    folds = segments_to_fold(results.details, results.stages_kept)
    changes = {}
    for table in declared():
        is_segments = table in SEGMENT_TABLES
        stages = results.stages_kept - folds.keys() if is_segments else results.stages_kept
        change = partial(_remaining_rows, erasure, table, rule_for(table), _owners_kept(erasure, table, stages))
        changes[table] = TableChange(change, partial(folded_rows, warehouse, table, folds) if is_segments else tuple)
    ingests = RUNS.conform(list(results.new_ingest_runs()), {})
    return changes | {RUNS: TableChange(changes[RUNS].rows, lambda: [ingests])}


def _owners_kept(erasure: Erasure, table: Table, stages: set[int]) -> dict[str, set[Any]]:
    """Return the runs, stages or texts that stay, by the column of the table's key that names them."""
    runs = erasure.results.runs_kept
    kept: dict[str, set[Any]] = {"stage_id": stages, "run_id": runs, "first_run": runs}
    kept["text_hash"] = erasure.remaining_texts
    return {column: values for column, values in kept.items() if column in table.key}


def _remaining_rows(
    erasure: Erasure, table: Table, rule: Rule, owners: dict[str, set[Any]], rows: pa.Table
) -> pa.Table:
    records = erasure.records
    for column, kept in owners.items():
        rows = _where(rows, column, kept.__contains__)
    if "name" in table.key:
        rows = _where(rows, "name", lambda name: name not in records.whole_names)
    if not rule.steps:
        return rows
    column, own = ("name", records.names) if "name" in table.key else ("run_id", erasure.results.own_runs)
    if not rule.is_shared and own.isdisjoint(rows[column].unique().to_pylist()):
        return rows

    def remaining(row: Row) -> Row | None:
        if not rule.is_shared and row[column] not in own:
            return row
        for step in rule.steps:
            if (left := step(erasure, row)) is None:
                return None
            row = left
        return erasure.without_quotations(rule.quote, row) if rule.quote else row

    return changed_rows(rows, remaining)


def _where(rows: pa.Table, column: str, stays: Callable[[Any], bool]) -> pa.Table:
    mask = list(map(stays, rows[column].to_pylist()))
    return rows if all(mask) else rows.filter(pa.array(mask))

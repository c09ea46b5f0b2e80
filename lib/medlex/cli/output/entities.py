"""What the `entities` commands print."""

from __future__ import annotations

from typing import TYPE_CHECKING

from medlex.cli.terminal import Lines, table

if TYPE_CHECKING:
    from medlex.audit.paper.entities.summary import EntityScoreSummary, OverallScores, TaggerSummary, TaggingSummary


def train_lines(summary: TaggerSummary) -> Lines:
    yield "Trained on {sentences:,} sentences with {entities:,} entities.".format_map(summary)
    if summary["scores"]:
        yield from _score_table(summary["scores"])


def score_lines(summary: EntityScoreSummary) -> Lines:
    return _score_table(summary["scores"])


def _score_table(scores: OverallScores) -> Lines:
    rows = [
        [row["type"], f"{row['gold']:,}", *(f"{share:.4f}" for share in (row["precision"], row["recall"], row["f1"]))]
        for row in (*scores["types"], scores)
    ]
    yield from table([["Type", "Entities", "Precision", "Recall", "F1"], *rows])


def tag_lines(text: str, summary: TaggingSummary) -> Lines:
    yield f"Entities found by the {summary['source']} ({summary['source_name']}): {len(summary['entities']):,}."
    for entity in summary["entities"]:
        yield f"  {text[entity['start'] : entity['end']]}: {entity['type']}"

"""Each command's closing summary, as lines of text. None quotes an item: a nightly job's output ends up in logs."""

from collections.abc import Iterator, Sequence
from typing import Any

Summary = dict[str, Any]
Lines = Iterator[str]


def ingest(summary: Summary) -> Lines:
    yield (
        f"Read {summary['read']:,} rows: kept {summary['kept']:,}, {summary['duplicates']:,} were duplicates and "
        f"{summary['empty']:,} had no text. Versions added: {summary['added']:,}; retired: {summary['retired']:,}."
    )
    if summary["ignored_files"]:
        yield f"Files passed over for being in no format that medlex reads: {summary['ignored_files']:,}."


def embed(summary: Summary) -> Lines:
    yield from ingest(summary["input"])
    yield f"Vectors for {summary['words']:,} words, from {summary['tokens']:,} tokens."
    for model in summary["models"]:
        parts = [f"loss {model['loss']:.4f}"]
        if score := model.get("analogies"):
            parts.append(
                f"analogies top-1 {_share(score, 'top1')}, top-3 {_share(score, 'top3')} of {score['questions']:,}"
            )
        if score := model.get("similarity"):
            parts.append(f"similarity {_rho(score)}")
        yield f"  {model['dim']}-d: {'; '.join(parts)}"


def audit(summary: Summary) -> Lines:
    yield from ingest(summary["input"])
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["left_out"].items())
    yield f"Left out of some or all tests: {reasons or 'none'}."
    yield f"Near-duplicates collapsed: {summary['near_duplicates']:,}."
    if summary["disagreements"]:
        yield f"Metadata and stem disagree in {summary['disagreements']:,} places, which the report lists."
    if kept := summary["unreviewed_workbook"]:
        yield f"The last workbook had answers that were never stored, and is kept. Run: medlex review {kept}"
    counts = ", ".join(f"{count:,} {part.replace('_', '-')}" for part, count in summary["findings"].items() if count)
    yield f"Findings: {counts or 'none'}."


def demo(summary: Summary) -> Lines:
    yield "All of this is synthetic data.\n\nembed"
    yield from embed(summary["embed"])
    yield "\naudit"
    yield from audit(summary["audit"])
    for label, rows in (("Planted stereotypes found", summary["planted"]), ("Decoys wrongly found", summary["decoys"])):
        found = [row["word"] for row in rows if row["found"]]
        yield f"{label}: {len(found)} of {len(rows)}" + (f" ({', '.join(found)})." if found else ".")
    yield f"\nThe tables are in {summary['warehouse']}."


def analogies(summary: Summary) -> Lines:
    for model in summary["models"]:
        yield model["model"]
        scores = [*model["categories"], model | {"category": "All"}]
        rows = [
            (s["category"], f"{s['questions']:,}", f"{s['covered']:,}", _share(s, "top1"), _share(s, "top3"))
            for s in scores
        ]
        yield from _table([("Category", "Questions", "Covered", "Top-1", "Top-3"), *rows])


def similarity(summary: Summary) -> Lines:
    for model in summary["models"]:
        yield f"{model['model']}: {_rho(model)}"


def neighbours(summary: Summary) -> Lines:
    yield from _table([(row["word"], f"{row['cosine']:.3f}") for row in summary["neighbours"]])


def review(summary: Summary) -> Lines:
    yield (
        f"New or changed answers stored: {summary['stored']:,}, of which {summary['replaced']:,} replace a verdict. "
        f"Findings of '{summary['name']}' that now have a "
        f"verdict: {summary['verdicts']:,}. The next audit with that --name will show them."
    )


def check(summary: Summary) -> Lines:
    for draft in summary["drafts"]:
        known = f"{draft['gender'] or 'gender unknown'}, {draft['age_band'] or 'age unknown'}"
        patient = {"one": known, "none": "no patient found", "several": "several patients"}[draft["patient"]]
        yield f"{draft['id']} ({patient}) adds to " + (
            "these open findings:" if draft["adds_to"] else "no open finding."
        )
        for row in draft["adds_to"]:
            yield (
                f"  {row['term']}: already in {row['items_in_group']:,} items for {row['attribute']} {row['group']}, "
                f"against {row['items_in_others']:,} others ({row['kind']}, {row['finding_id']})"
            )


def doctor(summary: Summary) -> Lines:
    for one in summary["checks"]:
        yield f"{one['status']:8}{one['name']:13}{one['found']}"
        if one["remedy"]:
            yield f"{'':21}{one['remedy']}"


def _share(score: Summary, top: str) -> str:
    return f"{score[top]:,} ({score[top] / score['questions']:.1%})"


def _rho(score: Summary) -> str:
    rho = "undefined" if score["rho"] is None else f"{score['rho']:.3f}"
    return f"rho {rho} on {score['covered']:,} covered pairs of {score['pairs']:,}"


def _table(rows: Sequence[Sequence[str]]) -> Lines:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])

"""These sentences tell the terminal and the report what a cross-validation kept out of training."""

from collections.abc import Iterable, Iterator

from medlex.embed.classify.summary import CrossValidationSummary


def split_sentences(summary: CrossValidationSummary) -> Iterator[str]:
    """Say which documents stayed together, and which vectors were kept from the test halves."""
    yield from group_sentences(summary)
    if summary["settings"].get("held_out"):
        yield from held_out_sentences(summary)
    elif (found := summary["in_vectors_corpus"]) is not None:
        yield f"In the vectors' corpus, and so taken out of it within each fold that tests them: {found:,}."


def group_sentences(summary: CrossValidationSummary) -> Iterator[str]:
    if not (counts := summary.get("groups")):
        return
    if counts["patients"]:
        yield f"Each of the {counts['patients']:,} patients has all their notes in one half."
    else:
        yield "No column says whose note a document is; if these are patients' notes, name it with --group-column."
    if counts["copies_left_out"]:
        yield (
            "Near-copies linked too many documents for a fair split, so only one text of each set was used, and "
            f"{counts['copies_left_out']:,} were left out."
        )
    elif counts["near_copies"]:
        yield f"Copies and near-copies of another text, which stay in its half: {counts['near_copies']:,}."


def held_out_sentences(summary: CrossValidationSummary) -> Iterator[str]:
    held_out = summary.get("held_out", {})
    if retrained := _listed(name for name, changed in held_out.items() if changed):
        related = ", their near-copies or their patients' other notes" * bool(summary.get("groups"))
        yield (
            f"The scores of {retrained} are held out: the vectors were trained again for each of the ten folds, "
            f"without its test documents{related}."
        )
    if apart := _listed(name for name, changed in held_out.items() if not changed):
        yield f"The corpus of {apart} has none of these documents, so there was nothing to hold out."
    if unknown := _listed(_untraced(summary)):
        yield (
            f"medlex has no record of training {unknown}, and used the vectors as given. If they were trained on "
            "these documents, their scores are too high."
        )


def answer_clause(summary: CrossValidationSummary | None, model: str) -> str:
    """Return a sentence on whether the vectors that an answer is about saw the test halves, after a space."""
    if not summary or not summary["settings"].get("held_out"):
        return ""
    if model in summary.get("held_out", {}):
        return f" Classification was tested on documents that the {model} vectors had not seen."
    return f" medlex did not train {model}, so it cannot tell whether those vectors had seen the test documents."


def _untraced(summary: CrossValidationSummary) -> list[str]:
    names = dict.fromkeys(model["vectors"] for model in summary["models"])
    return [name for name in names if name and name not in summary.get("held_out", {})]


def _listed(names: Iterable[str]) -> str:
    return " and ".join(names)

"""Looking up the words nearest to terms."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from medlex.api.options import Options
from medlex.api.texts import as_terms, require_count

if TYPE_CHECKING:
    import pandas as pd

    from medlex.vectors.model import Model


class Neighbour(TypedDict):
    word: str
    cosine: float
    term: str


class NeighboursSummary(TypedDict):
    """`word` is the first of the `terms`. `notes` say which of their words were dropped or unknown."""

    word: str
    dim: int
    neighbours: list[Neighbour]
    terms: list[str]
    notes: list[str]
    model_fingerprint: str


def neighbours(
    word: str | Sequence[str],
    options: Options,
    *,
    vectors: Path | None = None,
    name: str | None = None,
    dim: int | None = None,
    top: int = 10,
) -> NeighboursSummary:
    """From a model or vector file, or else from the newest vectors of a corpus in the warehouse."""
    from medlex.embed.stored_models import choose_model

    terms = as_terms(word, "word")
    return neighbours_in(choose_model(options.context().warehouse, vectors, name, dim), terms, top)


def neighbours_in(model: Model, terms: list[str], top: int) -> NeighboursSummary:
    from medlex.vectors.neighbours import find_neighbours

    found = {term: find_neighbours(model, term, require_count(top, "top")) for term in terms}
    return {
        "word": terms[0],
        "dim": model.dim,
        "neighbours": [
            {"word": word, "cosine": round(cosine, 6), "term": term}
            for term in terms
            for word, cosine in found[term].words
        ],
        "terms": terms,
        "notes": list(dict.fromkeys(note for one in found.values() for note in one.notes)),
        "model_fingerprint": model.fingerprint,
    }


def neighbours_frame(summary: NeighboursSummary, asked: object) -> pd.DataFrame:
    """It has the column `term` if a list was `asked` for, and not one string."""
    import pandas as pd

    frame = pd.DataFrame(summary["neighbours"], columns=["word", "cosine", *["term"] * (not isinstance(asked, str))])
    frame.attrs["notes"] = summary["notes"]
    return frame

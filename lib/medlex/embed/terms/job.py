"""`expand` lists the names that a corpus has for a term, and apart from them the phrases that are only near it.

It uses the warehouse's newest model and that model's corpus. It starts no JVM, and stores nothing.
"""

import glob
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from functools import lru_cache, partial
from pathlib import Path
from typing import TypedDict, cast

from medlex.context import Context
from medlex.core.arrow import release_memory
from medlex.core.errors import InputError
from medlex.core.outputs import require_safe_out, together
from medlex.counting.stored_vectors import latest_trained
from medlex.embed.stored_models import trained_model
from medlex.embed.terms.definitions import DEFINING_WORDS
from medlex.embed.terms.phrase_search import Batch, HideIdentifiers
from medlex.embed.terms.term_list import ListedPhrase, TermLister
from medlex.inputs.ingest import stored_dataset
from medlex.pages.exports import write_csv
from medlex.store.ledger import CompleteRun
from medlex.text.identifiers.masking import shown
from medlex.vectors.model import Model
from medlex.vectors.neighbours import describe_reading

_TEXTS_AT_ONCE = 4096
_TEXTS_REMEMBERED = 20_000
_HELD_BYTES = 256 * 2**20  # A corpus up to this size is held in memory, and so is read only once.

COLUMNS = [field.name for field in fields(ListedPhrase)]


class PhraseRow(TypedDict):
    term: str
    phrase: str
    kind: str
    count: int
    documents: int
    cosine: float
    example: str
    section: str
    evidence: str
    other_meanings: list[str]


class ExpandSummary(TypedDict):
    """This is what `expand` prints. `notes` say which of the terms' words were dropped or unknown."""

    terms: list[str]
    phrases: list[PhraseRow]
    notes: list[str]
    files: list[str]


def expand(
    context: Context, terms: list[str], name: str | None, dim: int | None, top: int, out: Path | None
) -> ExpandSummary:
    """List the phrases of the corpus for each term, and write them to the CSV file `out` if it is given."""
    if out:
        if out.suffix.lower() != ".csv":
            raise InputError(f"{out} is not named as a CSV file.", "Give --out FILE.csv.")
        require_safe_out(out.parent, [glob.escape(out.name)])
    warehouse = context.warehouse
    run, trained = latest_trained(warehouse, name, dim)
    corpus = stored_dataset(warehouse, "corpus", run.name or "", run.summary["input"]["run"])
    assert corpus is not None

    def read() -> Iterator[Batch]:
        for rows in corpus.snapshot.batches(warehouse, ["text"], _TEXTS_AT_ONCE):
            yield from Batch.several_of(rows["text"])

    with context.progress.step("Reading the corpus"), ThreadPoolExecutor(1) as thread:
        held = thread.submit(list, read()) if run.summary["tokens"] * 10 <= _HELD_BYTES else None
        model = trained_model(warehouse, run, trained)
        release_memory()
        thread.submit(lambda: model.vectors.unit)  # They are scaled while Python indexes the words.
        notes = [note for term in terms for note in describe_reading(model, term)]
        lister = TermLister(model, held.result().__iter__ if held else read, _shown(model, run))
    with context.progress.step("Listing"):
        rows = [asdict(row) for term in terms for row in lister.list_for(term, top)]
    if out:
        with together(out.parent):
            write_csv(out, COLUMNS, rows)
    return {"terms": terms, "phrases": cast(list[PhraseRow], rows), "notes": notes, "files": [str(out)] if out else []}


def _shown(model: Model, run: CompleteRun) -> HideIdentifiers:
    """Return a function that hides identifiers and words that the model lacks, unless it kept its identifiers."""
    if run.config["embed"].get("privacy", {}).get("keep_identifiers"):
        return str
    words = DEFINING_WORDS | {part for word in model.rows for part in word.lower().split("_")}
    return lru_cache(_TEXTS_REMEMBERED)(partial(shown, rules=model.rules, keeps=words.__contains__))

"""`expand` lists a term's spellings, the names that the corpus gives it, and the phrases nearest to those.

It uses the warehouse's newest model and that model's corpus. It starts no JVM, and stores nothing.
"""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Literal, TypedDict, cast

import numpy as np
import pyarrow as pa

from medlex.context import Context
from medlex.core.arrays import Floats
from medlex.core.errors import InputError
from medlex.core.outputs import require_safe_out, together
from medlex.counting.stored_vectors import latest_trained
from medlex.embed.stored_models import trained_model
from medlex.embed.terms.other_names import DEFINING_WORDS, find_definitions, possible_variants
from medlex.embed.terms.phrase_search import HideIdentifiers, TextBatches, count_runs, find_usage, mentions, words_of
from medlex.inputs.ingest import stored_dataset
from medlex.pages.exports import write_csv
from medlex.store.ledger import CompleteRun
from medlex.store.schema import TEXT
from medlex.text.identifiers.masking import shown
from medlex.vectors.model import Model
from medlex.vectors.neighbours import describe_reading
from medlex.vectors.table import unit_rows

PhraseKind = Literal["term", "variant", "abbreviation", "synonym", "related"]

_MOST_CHARACTERS = 200_000_000  # So much text is read to find phrases, which takes about 2 GB at the peak.
_LEAST_RUNS = 3  # A related phrase must occur this often.
_LEAST_COSINE_OF_ASIDE = 0.2
_LEAST_EVIDENCE, _SHARE_OF_BEST_EVIDENCE = 0.6, 0.06
_MOST_OF_A_KIND = 4
_PRIZE_FOR_USE = 0.03  # This is added to a cosine for each factor of e in a phrase's count.
_SHORTLIST = 2000
_TEXTS_AT_ONCE = 4096
_TEXTS_REMEMBERED = 20_000
_HELD_BYTES = 256 * 2**20  # A corpus up to this size is held in memory, and so is read only once.


@dataclass(frozen=True)
class ListedPhrase:
    """This is one row of a term list.

    `phrase` is in its commonest spelling. `count` and `documents` are of the whole corpus.
    """

    term: str
    phrase: str
    kind: PhraseKind
    count: int
    documents: int
    cosine: float
    example: str


class TermLister:
    """This makes term lists. It quotes only what `shown` leaves, and a hidden word has no count and no example."""

    def __init__(self, model: Model, texts: TextBatches, shown: HideIdentifiers = str) -> None:
        self._model, self._texts, self._shown = model, texts, shown
        self._runs = count_runs(texts, _MOST_CHARACTERS)
        self._word_counts = dict.fromkeys(" ".join(self._runs).split(), 1)
        self._word_counts |= dict(zip(model.vectors.words, model.counts.tolist(), strict=True))
        self._common = sorted(run for run, count in self._runs.items() if count >= _LEAST_RUNS and len(run) > 2)

    def list_for(self, term: str, top: int) -> list[ListedPhrase]:
        """List the term, even if the corpus lacks it, and then up to `top` phrases, with the surest kinds first."""
        kinds: dict[str, PhraseKind] = {term: "term"}
        variants = find_usage(self._texts, sorted(set(possible_variants(term, self._word_counts))), self._shown)
        counts = {variant: use.spellings.total() for variant, use in variants.items() if use.documents}
        _add(kinds, _commonest(counts), "variant")
        abbreviations, synonyms = self._names(term)
        _add(kinds, abbreviations, "abbreviation")
        _add(kinds, synonyms, "synonym")
        for synonym in synonyms[:2]:
            _add(kinds, self._names(synonym)[0][:1], "abbreviation")
        _add(kinds, self._related(term, synonyms[:1], list(kinds), top), "related")
        phrases = list(kinds)
        usage, vectors = find_usage(self._texts, phrases, self._shown), self._vectors(phrases)
        rows = []
        for phrase, cosine in zip(phrases, vectors @ vectors[0], strict=True):
            use = usage[phrase]
            if use.documents or phrase == term:
                spelt = phrase if phrase == term else _commonest(use.spellings)[0]
                count, rounded = use.spellings.total(), round(float(cosine), 3)
                rows.append(ListedPhrase(term, spelt, kinds[phrase], count, use.documents, rounded, use.example))
        return rows[: top + 1]

    def _names(self, term: str) -> tuple[list[str], list[str]]:
        """Return the term's abbreviations and its synonyms.

        What stands in brackets is a synonym if it is found both ways round, and otherwise counts by its cosine.
        """
        found = find_definitions(term, map(self._shown, mentions(self._texts, [term])), self._runs)
        evidence: dict[str, float] = dict(found.long_forms + found.named)
        bracketed = found.asides + found.aside_of
        asides = [aside for aside in bracketed if not _overlaps(aside, term)]
        for aside, cosine in zip(asides, self._vectors(asides) @ self._vectors([term])[0], strict=True):
            is_mutual = aside in found.asides and aside in found.aside_of
            weight = 1 if is_mutual else float(cosine) * (cosine > _LEAST_COSINE_OF_ASIDE)
            evidence[aside] = evidence.get(aside, 0) + weight * bracketed[aside]
        enough = max(_LEAST_EVIDENCE, _SHARE_OF_BEST_EVIDENCE * max(evidence.values(), default=0))
        return _commonest(found.abbreviations), _commonest({one: n for one, n in evidence.items() if n >= enough})

    def _related(self, term: str, synonyms: list[str], listed: list[str], top: int) -> list[str]:
        """Return the phrases nearest to a term and its synonyms.

        A phrase is ranked by its own cosine and that of its least related word, or "attack rate" would be near "heart
        attack". A phrase that contains a listed one is left out, since a search for the list finds it already.
        """
        model, query = self._model, unit_rows(self._vectors([term, *synonyms]).sum(axis=0, keepdims=True))[0]
        tables = (model.topical.unit if model.topical else model.vectors.unit, model.vectors.unit)
        cosines = sum(table @ half for table, half in zip(tables, np.split(query, 2), strict=True)) * 0.5**0.5
        of_word = dict(zip(model.vectors.words, np.asarray(cosines).tolist(), strict=True))
        least = np.array([min(of_word.get(word, 0) for word in run.split()) for run in self._common])
        shortlist = np.argsort(-least, kind="stable")[: max(_SHORTLIST, 20 * top)]
        phrases = [self._common[at] for at in shortlist]
        use = _PRIZE_FOR_USE * np.log([self._runs[phrase] for phrase in phrases])
        scores = (self._vectors(phrases) @ query + least[shortlist]) / 2 + use
        related: list[str] = []
        for at in np.argsort(-scores, kind="stable"):
            if len(related) == top:
                break
            if not any(_overlaps(phrases[at], other) for other in (*listed, *related)):
                related.append(phrases[at])
        return related

    def _vectors(self, phrases: Sequence[str]) -> Floats:
        """Join the phrases' topical and word vectors, so that a near phrase shares both their topic and their kind."""
        return np.hstack([self._model.encode(phrases), self._model.among_words(phrases)]) * np.float32(0.5**0.5)


def _commonest(counts: Mapping[str, float]) -> list[str]:
    return sorted(counts, key=lambda one: (-counts[one], one))[:_MOST_OF_A_KIND]


def _add(kinds: dict[str, PhraseKind], phrases: Iterable[str], kind: PhraseKind) -> None:
    for phrase in phrases:
        if all(words_of(phrase) != words_of(listed) for listed in kinds):
            kinds[phrase] = kind


def _overlaps(one: str, other: str) -> bool:
    """Say whether either phrase holds the other's words in a row."""
    first, second = (f" {' '.join(word.removesuffix('s') for word in words_of(phrase))} " for phrase in (one, other))
    return first in second or second in first


COLUMNS = [field.name for field in fields(ListedPhrase)]


class PhraseRow(TypedDict):
    term: str
    phrase: str
    kind: str
    count: int
    documents: int
    cosine: float
    example: str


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
    model = trained_model(warehouse, run, trained)
    notes = [note for term in terms for note in describe_reading(model, term)]
    corpus = stored_dataset(warehouse, "corpus", run.name or "", run.summary["input"]["run"])
    assert corpus is not None

    def read() -> Iterator[pa.Array]:
        rows = corpus.snapshot.stream(warehouse, ["text"])
        while batch := [row["text"] for row in islice(rows, _TEXTS_AT_ONCE)]:
            yield pa.array(batch, TEXT)

    with context.progress.step("Finding the corpus's phrases"):
        held = list(read()) if run.summary["tokens"] * 10 <= _HELD_BYTES else None
        lister = TermLister(model, read if held is None else held.__iter__, _shown(model, run))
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

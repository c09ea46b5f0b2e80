"""Which documents take part, and with which labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from medlex.core.arrays import Bools
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.evaluation.classification.settings import ClassificationSettings
from medlex.evaluation.classification.summaries import DocumentCounts

FEWEST_DOCUMENTS = 20
_PLACE_IN_FILE = re.compile(r",? [a-z]+ \d+$")


@dataclass(frozen=True, slots=True)
class DocumentLabels:
    """A document of the corpus, without its text."""

    id: str
    text_hash: str
    labels: list[str]
    source: str


@dataclass(frozen=True, eq=False)
class LabelledCorpus:
    """`truth` is documents by labels. `counts` says what became of the corpus's documents."""

    ids: list[str]
    text_hashes: list[str]
    labels: list[str]
    truth: Bools
    counts: DocumentCounts


def choose_labelled(rows: Sequence[DocumentLabels], settings: ClassificationSettings, seed: int) -> LabelledCorpus:
    """A file that has no label at all is just text, and is left out."""
    files = [_PLACE_IN_FILE.sub("", row.source) for row in rows]
    with_labels = {file for file, row in zip(files, rows, strict=True) if row.labels}
    if not with_labels:
        raise InputError("No document has a label.", "Add a column `labels`, or name it with --labels-column.")
    usable = [row for file, row in zip(files, rows, strict=True) if file in with_labels]
    drawn = sorted(usable, key=lambda row: fingerprint(seed, row.id))[: settings.max_documents]
    drawn.sort(key=lambda row: row.id)
    if (distinct := len({row.text_hash for row in drawn})) < FEWEST_DOCUMENTS:
        raise InputError(
            f"Cross-validation needs {FEWEST_DOCUMENTS} different labelled texts, and there are {distinct}.",
            "Add more.",
        )
    sets = tidy_labels([row.labels or [settings.no_label] for row in drawn])
    labels = sorted(set().union(*sets))
    if len(set(sets)) < 2:
        raise InputError("Every document has the same labels, so there is nothing to learn.", "Check --labels-column.")
    if len(labels) > settings.max_labels:
        raise InputError(
            f"There are {len(labels):,} different labels, and the limit is {settings.max_labels:,}.",
            "Check --labels-column, put ; between a document's labels, or raise classification.max_labels.",
        )
    counts: DocumentCounts = {
        "documents": len(drawn),
        "unlabelled": sum(not row.labels for row in drawn),
        "in_unlabelled_files": len(rows) - len(usable),
        "over_limit": len(usable) - len(drawn),
    }
    truth = np.array([[label in one for label in labels] for one in sets])
    return LabelledCorpus([row.id for row in drawn], [row.text_hash for row in drawn], labels, truth, counts)


def tidy_labels(typed: Sequence[Sequence[str]]) -> list[frozenset[str]]:
    """Spellings that differ in case or spacing become the commonest one.

    "Chest, Spine" is two labels if one of them also stands alone, and "Wounds, Injuries" is one if neither does.
    """
    alone = {_key(label) for labels in typed for label in labels}

    def parts(label: str) -> list[str]:
        pieces = [piece for piece in label.split(",") if piece.strip()]
        return [" ".join(part.split()) for part in (pieces if alone & set(map(_key, pieces)) else [label])]

    split = [[part for label in labels for part in parts(label)] for labels in typed]
    counts = Counter(label for labels in split for label in labels)
    spelling = {_key(label): label for label in sorted(counts, key=lambda label: (counts[label], label))}
    return [frozenset(spelling[_key(label)] for label in labels) for labels in split]


def label_lists(flags: Bools, labels: Sequence[str]) -> list[list[str]]:
    rows, columns = np.nonzero(flags)
    named, bounds = [labels[at] for at in columns.tolist()], rows.searchsorted(np.arange(len(flags) + 1))
    return [named[start:stop] for start, stop in pairwise(bounds.tolist())]


def _key(label: str) -> str:
    return " ".join(label.casefold().split())

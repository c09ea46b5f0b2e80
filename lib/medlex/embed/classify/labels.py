"""This chooses the documents that take part in a cross-validation, and tidies their labels."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from medlex.core.arrays import Bools
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.embed.classify.groups import group_documents, near_copy_sets
from medlex.embed.classify.settings import ClassificationSettings
from medlex.embed.classify.summary import DocumentCounts, GroupCounts

FEWEST_DOCUMENTS = 20
_PLACE_IN_FILE = re.compile(r",? [a-z]+ \d+$")


@dataclass(frozen=True, slots=True)
class DocumentLabels:
    """This is a document of the corpus, without its text."""

    id: str
    text_hash: str
    labels: list[str]
    source: str
    patient: str | None = None


@dataclass(frozen=True, eq=False)
class LabelledCorpus:
    """These are the documents of a cross-validation.

    `truth` has a row for each document and a column for each label. `counts` says what became of the corpus. Documents
    with the same entry in `groups` stay in one half. Without `group_counts`, those are only exact copies.
    """

    ids: list[str]
    text_hashes: list[str]
    labels: list[str]
    truth: Bools
    counts: DocumentCounts
    patients: list[str | None]
    groups: list[str]
    group_counts: GroupCounts | None


def choose_labelled(
    rows: Sequence[DocumentLabels],
    settings: ClassificationSettings,
    seed: int,
    read_texts: Callable[[list[str]], list[str]] | None = None,
) -> LabelledCorpus:
    """Choose the documents to classify. A file that has no label at all is just text, and is left out.

    `read_texts` returns the texts of some ids. With it, near-copies and each patient's notes are grouped.
    """
    files = [_PLACE_IN_FILE.sub("", row.source) for row in rows]
    with_labels = {file for file, row in zip(files, rows, strict=True) if row.labels}
    if not with_labels:
        raise InputError("No document has a label.", "Add a column `labels`, or name it with --labels-column.")
    usable = [row for file, row in zip(files, rows, strict=True) if file in with_labels]
    drawn = sorted(usable, key=lambda row: fingerprint(seed, row.id))[: settings.max_documents]
    drawn.sort(key=lambda row: row.id)
    over_limit, groups, group_counts = len(usable) - len(drawn), [row.text_hash for row in drawn], None
    _require_enough(drawn, "")
    if read_texts:
        copies = near_copy_sets(read_texts([row.id for row in drawn]), settings.near_copy_jaccard)
        found = group_documents(copies, [row.patient for row in drawn])
        drawn, group_counts = [drawn[row] for row in found.rows], found.counts
        _require_enough(drawn, " that are no near-copies of each other")
        # A group is named by its least hash, so that the splits do not depend on the ids.
        names = dict(sorted(zip(found.labels.tolist(), (row.text_hash for row in drawn), strict=True), reverse=True))
        groups = [names[label] for label in found.labels.tolist()]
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
        "over_limit": over_limit,
    }
    truth = np.array([[label in one for label in labels] for one in sets])
    ids, hashes, patients = [row.id for row in drawn], [row.text_hash for row in drawn], [row.patient for row in drawn]
    return LabelledCorpus(ids, hashes, labels, truth, counts, patients, groups, group_counts)


def _require_enough(rows: Sequence[DocumentLabels], which: str) -> None:
    if (distinct := len({row.text_hash for row in rows})) < FEWEST_DOCUMENTS:
        raise InputError(
            f"Cross-validation needs {FEWEST_DOCUMENTS} different labelled texts{which}, and there are {distinct}.",
            "Add more.",
        )


def tidy_labels(typed: Sequence[Sequence[str]]) -> list[frozenset[str]]:
    """Return each document's set of labels. Spellings that differ in case or spacing become the commonest one.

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

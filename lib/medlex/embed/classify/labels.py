"""This chooses the documents of a cross-validation, tidies their labels, and groups those that stay together.

A patient's notes stay in one half, and so do texts that are nearly the same.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.arrays import Bools, Longs
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.embed.classify.settings import ClassificationSettings
from medlex.embed.classify.summary import DocumentCounts, GroupCounts

FEWEST_GROUPS = 10
_LARGE_SHARE = 0.25  # If a group has a larger share of the documents, the five splits are too much alike.
_BETWEEN_WORDS = r"[^\pL\pN]+"
_NUMBER = r"\b\d+\b"
FEWEST_DOCUMENTS = 20
_PLACE_IN_FILE = re.compile(r",? [a-z]+ \d+$")


@dataclass(frozen=True, eq=False)
class Groups:
    """This groups documents. `rows` are those that take part, and `labels` has a number for the group of each."""

    rows: Longs
    labels: Longs
    counts: GroupCounts


def near_copy_sets(texts: Sequence[str], jaccard: float) -> Longs:
    """Label each text with the first row of its set of near-copies.

    Letter case, punctuation and bare numbers are ignored, since a note that is copied forward gets new dates and doses.
    """
    from medlex.stats.near_duplicates import near_duplicate_sets  # It loads numba.

    plain = pc.utf8_lower(pa.array(texts, pa.large_string()))
    for pattern in (_NUMBER, _BETWEEN_WORDS):
        plain = pc.replace_substring_regex(plain, pattern, " ")
    return near_duplicate_sets(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(plain)), jaccard)


def group_documents(copies: Longs, patients: Sequence[str | None]) -> Groups:
    """Join the documents that share a patient or a set of near-copies, as `near_copy_sets` labels them.

    A template that many patients share can link most of a corpus. Then only the first text of each set takes part.
    """
    everything, firsts = np.arange(len(copies)), np.unique(copies, return_index=True)[1]
    rows, labels = everything, _linked(copies, patients)
    if not _can_be_split(labels):
        thinned = _linked(copies[firsts], [patients[row] for row in firsts])
        if _largest_share(thinned) < _largest_share(labels):
            rows, labels = firsts, thinned
    if (groups := len(set(labels))) < FEWEST_GROUPS or _largest_share(labels) > 2 * _LARGE_SHARE:
        raise InputError(
            f"One patient's notes and near-copies stay in one half, and that leaves {groups:,} groups of documents, "
            f"with {_largest_share(labels):.0%} in the largest. A fair test needs {FEWEST_GROUPS}, and none over half.",
            "Add other patients' texts, check --group-column, or raise classification.near_copy_jaccard.",
        )
    counts: GroupCounts = {
        "groups": groups,
        "patients": len({patients[row] for row in rows.tolist()} - {None}),
        "near_copies": len(copies) - len(firsts),
        "copies_left_out": len(copies) - len(rows),
    }
    return Groups(rows, labels, counts)


def _linked(copies: Longs, patients: Sequence[str | None]) -> Longs:
    from scipy import sparse

    first: dict[object, int] = {}
    keys = [*(("copy", one) for one in copies.tolist()), *(one or row for row, one in enumerate(patients))]
    rows = np.tile(np.arange(len(copies)), 2)
    others = [first.setdefault(key, row) for key, row in zip(keys, rows.tolist(), strict=True)]
    links = sparse.coo_array((np.ones(len(rows)), (rows, others)), shape=(len(copies), len(copies)))
    return sparse.csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _largest_share(labels: Longs) -> float:
    return float(np.bincount(labels).max() / len(labels))


def _can_be_split(labels: Longs) -> bool:
    return len(set(labels)) >= FEWEST_GROUPS and _largest_share(labels) <= _LARGE_SHARE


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

"""This groups the documents that must stay in one half: a patient's notes, and texts that are nearly the same."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.arrays import Longs
from medlex.core.errors import InputError
from medlex.embed.classify.summary import GroupCounts

FEWEST_GROUPS = 10
_LARGE_SHARE = 0.25  # If a group has a larger share of the documents, the five splits are too much alike.
_BETWEEN_WORDS = r"[^\pL\pN]+"
_NUMBER = r"\b\d+\b"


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

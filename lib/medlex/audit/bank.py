"""The bank as the steps of an audit share it: its items in the order of their ids, and what was read from each.

It is held on the driver, and takes about 7 kB an item.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from medlex.audit.item import Item
from medlex.audit.reading import read_stems
from medlex.audit.settings import AuditSettings
from medlex.audit.stem_attributes import STEM_ATTRIBUTES
from medlex.audit.tables import ItemDisagreement
from medlex.audit.term_counts import Presence
from medlex.audit.wording import Wording
from medlex.core.arrays import Bools, Ints
from medlex.core.arrow import number_tokens, python_rows
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.inputs.columns import column_name
from medlex.inputs.explanations import is_explanation
from medlex.text.patients import Patient, apply_metadata

ITEM_FIELDS = ["id", "text_hash", "text", "options", "answer", "metadata"]


@dataclass(frozen=True, eq=False)
class Mentions:
    """Every mention of a term in the bank, in reading order.

    The four arrays have an entry for each mention, and a mention's "place" is its index in them. `item` is its row in
    the bank, `term` is an index into the sorted `terms`, and `start` and `end` are offsets in the stem.
    """

    items: int
    terms: list[str]
    item: Ints
    term: Ints
    start: Ints
    end: Ints

    @cached_property
    def presence(self) -> Presence:
        cells = np.ones(len(self.item), bool), (self.item, self.term)
        return Presence(self.terms, sparse.csc_array(cells, shape=(self.items, len(self.terms))))

    @property
    def number(self) -> dict[str, int]:
        return self.presence.number

    def of(self, term: int, within: Bools | None = None) -> Ints:
        """Return the places of a term's mentions, either all of them or those in the items that `within` marks."""
        order, bounds = self._by_term
        places = order[bounds[term] : bounds[term + 1]]
        return places if within is None else places[within.take(self.item.take(places))]

    def count_near(self, places: Ints, others: Ints, reach: int = 0) -> int:
        """Count the mentions at `places` that overlap, or are within `reach` characters of, a mention at `others`.

        Both must be in ascending order.
        """
        from medlex.audit.count_kernels import count_near

        return count_near(self.item, self.start, self.end, self._item_bounds, places, others, reach)

    @cached_property
    def _item_bounds(self) -> Ints:
        """The place of each item's first mention, followed by the number of mentions."""
        return self.item.searchsorted(np.arange(self.items + 1, dtype=self.item.dtype)).astype(self.term.dtype)

    @cached_property
    def _by_term(self) -> tuple[Ints, Ints]:
        """The mentions' places sorted by term, and where each term's begin. Converting to CSC sorts them quickly."""
        ones, places = np.ones(len(self.term), bool), np.arange(len(self.term) + 1, dtype=self.term.dtype)
        by_term = sparse.csr_array((ones, self.term, places), shape=(len(self.term), len(self.terms))).tocsc()
        return by_term.indices, by_term.indptr


@dataclass(frozen=True, eq=False)
class Bank:
    """Each list and array has an entry for each item, in the order of `items`, except for `disagreements`."""

    items: list[Item]
    hashes: pa.ChunkedArray
    patients: list[Patient]
    occupations: list[str | None]
    clean_tokens: pa.ChunkedArray
    mentions: Mentions
    disagreements: list[ItemDisagreement]
    stem_conditions: pa.ChunkedArray

    @cached_property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]

    @cached_property
    def stems(self) -> list[str]:
        return [item.stem for item in self.items]

    @cached_property
    def metadata(self) -> list[Mapping[str, str]]:
        return [item.metadata for item in self.items]

    @cached_property
    def distinct(self) -> Ints:
        """The row of one item for each distinct stem, ordered by the stems' hashes so that ids do not affect it."""
        return pc.index_in(pc.unique(self.hashes).sort(), self.hashes).to_numpy()

    def spellings(self, term: int) -> dict[str, int]:
        """Return a term's spellings, commonest first, each with the number of items that have it."""
        return self._spellings(term)

    @cached_property
    def _spellings(self) -> Callable[[int], dict[str, int]]:
        from medlex.audit.spellings import Spellings  # This loads numba.

        mentions = self.mentions
        spellings = Spellings(self.stems, mentions.item, mentions.start, mentions.end)
        return cache(lambda term: spellings.at(mentions.of(term)))

    def values(self, field: str) -> list[str | None]:
        """Return one field of every item's patient."""
        return [getattr(patient, field) for patient in self.patients]


def build_bank(records: pa.Table, readings: pa.Table, settings: AuditSettings) -> Bank:
    """Join rows of the table `items` to the readings of their stems, and lay their metadata over the patients."""
    rows = python_rows(records.select(ITEM_FIELDS))
    return join_readings([Item.from_record(row) for row in rows], records["text_hash"], readings, settings)


def read_bank_directly(items: Sequence[Item], wording: Wording, settings: AuditSettings) -> Bank:
    """Read the stems in this process, without Spark or a warehouse."""
    hashes = {item.stem: fingerprint(item.stem) for item in items}
    readings = read_stems(((key, stem, wording.token_rules.tokenise(stem)) for stem, key in hashes.items()), wording)
    of_items = pa.chunked_array([[hashes[item.stem] for item in items]], pa.string())
    return join_readings(list(items), of_items, pa.table(readings), settings)


def join_readings(items: list[Item], hashes: pa.ChunkedArray, readings: pa.Table, settings: AuditSettings) -> Bank:
    """Build the bank from its items and their readings. `hashes` has each item's `text_hash` in `readings`."""
    order = pc.index_in(hashes, readings["text_hash"])
    mentions = _mentions(readings, order)
    patients, disagreements = _patients(items, readings, order, settings)
    jobs, tokens, conditions = (readings[name].take(order) for name in ("occupation", "clean_tokens", "conditions"))
    return Bank(items, hashes, patients, jobs.to_pylist(), tokens, mentions, disagreements, conditions)


def _patients(
    items: list[Item], readings: pa.Table, order: pa.ChunkedArray, settings: AuditSettings
) -> tuple[list[Patient], list[ItemDisagreement]]:
    read = readings.select([field.name for field in fields(Patient) if field.name != "spans"]).take(order).to_pydict()
    patients: list[Patient] = []
    disagreements: list[ItemDisagreement] = []
    for item, stated in zip(items, map(cache(Patient), *read.values()), strict=True):  # Equal patients are one object.
        patient, differing = apply_metadata(stated, item.metadata, settings.columns)
        patients.append(patient)
        last = {one.attribute: one for one in differing}
        disagreements += (ItemDisagreement(item.id, one.attribute, one.metadata, one.text) for one in last.values())
    return patients, disagreements


def _mentions(readings: pa.Table, order: pa.ChunkedArray) -> Mentions:
    terms, item, term = number_tokens(readings["terms"], order.to_numpy())
    start, end = (pc.list_flatten(readings[name].take(order)).to_numpy() for name in ("starts", "ends"))
    return Mentions(len(order), terms, item, term, start, end)


def metadata_attributes(settings: AuditSettings) -> list[str]:
    """Return the metadata columns that the user asked to test, besides gender, age and race."""
    return [name for name in dict.fromkeys(map(column_name, settings.attributes)) if name not in STEM_ATTRIBUTES]


def require_columns(rows: Iterable[Mapping[str, Any]], settings: AuditSettings, also: Iterable[str] = ()) -> None:
    """Raise an error unless the bank has values in the columns of `also` and in those that the settings name.

    The rows are read only until all those columns have been seen.
    """
    given = (settings.clusters.column, *(name for _, name in settings.columns))
    named = {*also, *metadata_attributes(settings), *(column_name(name) for name in given if name)}
    if explanation := min(filter(is_explanation, named), default=None):
        raise InputError(
            f"The column '{explanation}' is taken for an explanation, which is as secret as a stem and is no group.",
            "Name another column, or rename this one if it holds something else.",
        )
    columns: set[str] = set()
    for row in rows:
        columns.update(row["metadata"])
        if named <= columns:
            return
    if missing := sorted(named - columns):
        remedy = f"Use one of: {', '.join(sorted(columns))}." if columns else "Add it to the file, or don't name it."
        raise InputError(f"The bank has no values in a column '{missing[0]}'.", remedy)

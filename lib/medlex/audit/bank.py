"""A bank on the driver, in the order of its ids, with the ways in which each term is spelled. It takes 7 kB an item."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numba import njit
from scipy import sparse

from medlex.audit.item import Item
from medlex.audit.reading import read_stems
from medlex.audit.settings import AuditSettings
from medlex.audit.stem_attributes import STEM_ATTRIBUTES
from medlex.audit.tables import ItemDisagreement
from medlex.audit.term_counts import Presence
from medlex.audit.wording import Wording
from medlex.core.arrays import Ints
from medlex.core.arrow import number_tokens, python_rows
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.inputs.columns import column_name
from medlex.text.patients import Patient, apply_metadata

_STEMS_AT_ONCE = 5000


class Spellings:
    """The mentions' `item`, `start` and `end` are in reading order."""

    def __init__(self, stems: Sequence[str], item: Ints, start: Ints, end: Ints) -> None:
        self._stems, self._spans, self._hashes = stems, (item, start, end), np.empty(len(item), np.uint32)
        for first in range(0, len(stems), _STEMS_AT_ONCE):
            some = stems[first : first + _STEMS_AT_ONCE]
            letters = np.frombuffer("".join(some).encode("utf-32-le"), np.uint32)
            own = slice(*item.searchsorted(np.array([first, first + len(some)], item.dtype)))
            offset = np.cumsum([0, *map(len, some)])[item[own] - first]
            _hash_spans(letters, offset + start[own], offset + end[own], self._hashes[own])

    def among(self, places: Ints) -> dict[str, int]:
        """The texts of these mentions in lower case, commonest first, and the number of items that have each."""
        written, spans = _as_written(self._hashes, *self._spans, places)
        texts = [" ".join(self._stems[item][start:end].lower().split()) for item, start, end in spans]
        number: dict[str, int] = {}
        spelling = np.array([number.setdefault(text, len(number)) for text in texts], np.int64)
        items = _count_items(self._spans[0], places, written, spelling).tolist()
        return dict(sorted(zip(number, items, strict=False), key=lambda pair: (-pair[1], pair[0])))


@njit(cache=True)
def _as_written(hashes: Ints, item: Ints, start: Ints, end: Ints, places: Ints) -> tuple[Ints, list[tuple[int, ...]]]:
    """Each mention's text as a number, and a span for each number."""
    written, seen = np.empty(len(places), np.int32), np.empty(len(places), np.uint32)
    spans: list[tuple[int, ...]] = []
    for at, place in enumerate(places):
        number, seen[len(spans)] = 0, hashes[place]
        while seen[number] != hashes[place]:
            number += 1
        if number == len(spans):
            spans.append((item[place], start[place], end[place]))
        written[at] = number
    return written, spans


@njit(cache=True)
def _count_items(item: Ints, places: Ints, written: Ints, spelling: Ints) -> Ints:
    items, last = np.zeros(len(spelling), np.int64), np.full(len(spelling), -1)
    for at, place in enumerate(places):
        own = spelling[written[at]]
        items[own] += last[own] != item[place]
        last[own] = item[place]
    return items


@njit(cache=True)
def _hash_spans(letters: Ints, starts: Ints, ends: Ints, hashes: Ints) -> None:
    """FNV-1a."""
    for at in range(len(starts)):
        value = 2166136261
        for letter in letters[starts[at] : ends[at]]:
            value = (value ^ letter) * 16777619 & 0xFFFFFFFF
        hashes[at] = value


ITEM_FIELDS = ["id", "text_hash", "text", "options", "answer", "metadata"]


@dataclass(frozen=True, eq=False)
class Mentions:
    """Every mention in the bank, in reading order. `term` numbers into `terms`, which is sorted."""

    items: int
    terms: list[str]
    item: Ints
    term: Ints
    start: Ints
    end: Ints

    @property
    def spans(self) -> tuple[Ints, Ints, Ints]:
        return self.item, self.start, self.end

    @cached_property
    def presence(self) -> Presence:
        cells = np.ones(len(self.item), bool), (self.item, self.term)
        return Presence(self.terms, sparse.csc_array(cells, shape=(self.items, len(self.terms))))

    @property
    def number(self) -> dict[str, int]:
        return self.presence.number

    def of(self, term: int) -> Ints:
        """The places of a term's mentions."""
        order, bounds = self._by_term
        return order[bounds[term] : bounds[term + 1]]

    @cached_property
    def _by_term(self) -> tuple[Ints, Ints]:
        """A change of format is a counting sort, which is several times as quick as numpy's."""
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
        """One item for each distinct stem, in the order of the stems' hashes, so that ids do not affect it."""
        return pc.index_in(pc.unique(self.hashes).sort(), self.hashes).to_numpy()

    def spellings(self, term: int) -> dict[str, int]:
        """How a term is worded, commonest first, and in how many items."""
        return self._spellings(term)

    @cached_property
    def _spellings(self) -> Callable[[int], dict[str, int]]:
        pass

        mentions, spellings = self.mentions, Spellings(self.stems, *self.mentions.spans)
        return cache(lambda term: spellings.among(mentions.of(term)))

    def values(self, field: str) -> list[str | None]:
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
    """`hashes` has the `text_hash` under which each item's stem is in `readings`."""
    order = pc.index_in(hashes, readings["text_hash"])
    with ThreadPoolExecutor(1) as beside:
        mentions = beside.submit(_mentions, readings, order)
        patients, disagreements = _patients(items, readings, order, settings)
        occupations, clean_tokens = (readings[name].take(order) for name in ("occupation", "clean_tokens"))
    return Bank(items, hashes, patients, occupations.to_pylist(), clean_tokens, mentions.result(), disagreements)


def _patients(
    items: list[Item], readings: pa.Table, order: pa.ChunkedArray, settings: AuditSettings
) -> tuple[list[Patient], list[ItemDisagreement]]:
    read = readings.select([field.name for field in fields(Patient) if field.name != "spans"]).take(order).to_pylist()
    patients: list[Patient] = []
    disagreements: list[ItemDisagreement] = []
    for item, values in zip(items, read, strict=True):
        patient, differing = apply_metadata(Patient(**values), item.metadata, settings.columns)
        patients.append(patient)
        last = {one.attribute: one for one in differing}
        disagreements += (ItemDisagreement(item.id, one.attribute, one.metadata, one.text) for one in last.values())
    return patients, disagreements


def _mentions(readings: pa.Table, order: pa.ChunkedArray) -> Mentions:
    terms, item, term = number_tokens(readings["terms"], order.to_numpy())
    start, end = (pc.list_flatten(readings[name].take(order)).to_numpy() for name in ("starts", "ends"))
    return Mentions(len(order), terms, item, term, start, end)


def metadata_attributes(settings: AuditSettings) -> list[str]:
    return [name for name in dict.fromkeys(map(column_name, settings.attributes)) if name not in STEM_ATTRIBUTES]


def require_columns(rows: Iterable[Mapping[str, Any]], settings: AuditSettings, also: Iterable[str] = ()) -> None:
    """Read (text, metadata) rows only until the bank is known to have `also` and the settings' columns."""
    given = (settings.clusters.column, *(name for _, name in settings.columns))
    named = {*also, *metadata_attributes(settings), *(column_name(name) for name in given if name)}
    columns: set[str] = set()
    for row in rows:
        columns.update(row["metadata"])
        if named <= columns:
            return
    if missing := sorted(named - columns):
        remedy = f"Use one of: {', '.join(sorted(columns))}." if columns else "Add it to the file, or don't name it."
        raise InputError(f"The bank has no values in a column '{missing[0]}'.", remedy)

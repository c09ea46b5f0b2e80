"""Recognising a question after its tool has given it another id, as Moodle 4 does at each edit."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from medlex.inputs.columns import Layout
from medlex.inputs.discovery import InputSource
from medlex.inputs.readers import is_table, read_source
from medlex.inputs.records import Record, make_record
from medlex.inputs.rows import notes_of
from medlex.store.versions import Snapshot
from medlex.store.warehouse import Warehouse

_INTERNAL_ID = re.compile(r"\d+|_\d+_\d+")  # Moodle's and Blackboard's
_ALIKE = 0.5  # the share of their words that two stems must have in common
_MOST_PAIRS = 250_000


@dataclass(frozen=True)
class NamedQuestion:
    id: str
    category: str
    title: str
    stem: str

    @classmethod
    def of(cls, identity: str, stem: str, metadata: Mapping[str, str]) -> "NamedQuestion":
        return cls(identity, metadata.get("category", ""), metadata.get("title", ""), stem)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(re.findall(r"\w+", self.stem.lower()))

    def likeness(self, other: "NamedQuestion") -> float:
        return len(self.words & other.words) / max(len(self.words | other.words), 1)


def with_stored_ids(warehouse: Warehouse, layout: Layout, sources: list[InputSource], before: Snapshot) -> Layout:
    """Return a layout under which a question keeps its stored id after Moodle or Blackboard has given it a new one.

    Only for such a bank are the files also read on the driver, which then holds the stems of the changed questions.
    """
    if layout.kind != "items" or all(is_table(source, layout.kind) for source in sources):
        return layout
    stored = before.read(warehouse, ["id"])["id"].to_pylist()
    if not any(map(_INTERNAL_ID.fullmatch, stored)):
        return layout
    known, present, new = set(stored), set(), []
    for place, row in (one for source in sources if source.form != "delta" for one in read_source(source, layout)):
        record = make_record(row, place, layout)
        present.add(record.id)
        if isinstance(record, Record) and record.id not in known and notes_of(row).has_unstable_id:
            new.append(NamedQuestion.of(record.id, record.text, record.metadata))
    rows = before.stream(warehouse, ["id", "text", "metadata"]) if new else ()
    missing = (
        NamedQuestion.of(row["id"], row["text"], row["metadata"])
        for row in rows
        if row["id"] not in present and _INTERNAL_ID.fullmatch(row["id"])
    )
    return replace(layout, stored_ids=match_edited(new, missing, layout.settings.append))


def match_edited(new: Iterable[NamedQuestion], missing: Iterable[NamedQuestion], is_batch: bool) -> dict[str, str]:
    """Map each new id to the stored id of the same question, among the stored ids that the export lacks.

    In a whole export, a name that is alone in its category is enough. A batch lacks most of the bank, and may reuse a
    name such as "Question 1", so there the stems must also be alike.
    """
    unknown, gone = {one.id: one for one in new}, {one.id: one for one in missing}
    matched: dict[str, str] = {}
    passes: list[tuple[Callable[[NamedQuestion], Hashable], bool]] = [
        (lambda one: (one.category, one.title, one.stem), False),
        (lambda one: one.title and (one.category, one.title), not is_batch),
    ]
    if not is_batch:  # renamed, moved, and renamed with an edit, since a name is often the start of the stem
        passes += [(lambda one: one.stem, False), (lambda one: one.title, False), (lambda one: (one.category,), False)]
    for shared, is_enough in passes:
        groups: dict[Hashable, tuple[list[NamedQuestion], list[NamedQuestion]]] = defaultdict(lambda: ([], []))
        for side, questions in enumerate((unknown, gone)):
            for question in filter(shared, questions.values()):
                groups[shared(question)][side].append(question)
        for ones, others in groups.values():
            if len(ones) * len(others) > _MOST_PAIRS:
                continue
            least = 0 if is_enough and len(ones) == len(others) == 1 else _ALIKE
            pairs = sorted((-one.likeness(other), one.id, other.id) for one in ones for other in others)
            for unlikeness, new_id, stored_id in pairs:
                if -unlikeness >= least and new_id in unknown and stored_id in gone:
                    matched[new_id] = stored_id
                    del unknown[new_id], gone[stored_id]
    return matched

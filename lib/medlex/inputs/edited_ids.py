"""Knowing a question again after its tool has given it another id, as Moodle 4 does at each edit."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

INTERNAL_ID = re.compile(r"\d+|_\d+_\d+")  # Moodle's and Blackboard's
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


def match_edited(new: Iterable[NamedQuestion], missing: Iterable[NamedQuestion], is_batch: bool) -> dict[str, str]:
    """For ids that the bank does not have, the stored ids that the export lacks and that are the same questions.

    In a whole export, a name that is alone in its category is enough. A batch lacks most of the bank, and may reuse
    a name such as "Question 1", so there the stems must also be alike.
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

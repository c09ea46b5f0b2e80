"""Concepts: named pools of wording, read from TOML."""

import tomllib
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from typing import Any, Literal

from pydantic import field_validator

from medlex.audit.wording.settings import ConceptEdit
from medlex.core.config import Settings, layered, read_toml
from medlex.core.errors import InputError
from medlex.core.wordlists import parse_list
from medlex.text.lemmas import Lemmatiser
from medlex.text.phrases import Phrases, outermost
from medlex.text.tokens import Text

_POOLS = ("phrases", "unless", "titles", "workplaces")


class Concept(Settings):
    label: str
    description: str = ""
    kind: Literal["social", "clinical", "sex_specific"] = "social"
    restates: tuple[str, ...] = ()
    anyone: bool = False
    phrases: frozenset[str] = frozenset()
    unless: frozenset[str] = frozenset()
    titles: frozenset[str] = frozenset()
    workplaces: frozenset[str] = frozenset()

    @field_validator(*_POOLS, mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        if isinstance(value, list) and all(isinstance(entry, str) for entry in value):
            value = "\n".join(value)
        return parse_list(value) if isinstance(value, str) else value


def load_concepts(edit: ConceptEdit) -> dict[str, Concept]:
    concepts: dict[str, Concept] = {}
    if edit.replace:
        _add(concepts, read_toml(edit.replace), edit.replace)
    else:
        for file in sorted((resources.files("medlex.audit.wording") / "concept_files").iterdir(), key=str):
            if file.name.endswith(".toml"):
                _add(concepts, tomllib.loads(file.read_text(encoding="utf-8")), file.name)
    if edit.extend:
        _add(concepts, read_toml(edit.extend), edit.extend)
    for name in sorted(set(edit.remove)):
        if name not in concepts:
            raise InputError(f"There is no concept '{name}' to remove.", f"Use one of: {', '.join(sorted(concepts))}.")
        del concepts[name]
    return concepts


def _add(concepts: dict[str, Concept], tables: Mapping[str, Any], source: Path | str) -> None:
    """Add a file's tables to the concepts.

    A table with a known id adds to that concept's wording, and overrides its other keys.
    """
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"In {source}, '{name}' is not a concept.", "Start each concept with a line like [golf].")
        old = concepts.get(name)
        base = old.model_dump(exclude=set(_POOLS)) if old else {"label": name.replace("_", " ")}
        try:
            new = layered(Concept, base, table)
        except InputError as error:
            raise InputError(f"In {source}, concept '{name}': {error.cause}", error.remedy) from error
        if old:
            new = new.model_copy(update={pool: getattr(old, pool) | getattr(new, pool) for pool in _POOLS})
        if not (new.phrases or new.titles or new.workplaces):
            raise InputError(f"In {source}, concept '{name}' has no wording.", "Give it phrases, titles or workplaces.")
        concepts[name] = new


def concept_phrases(
    concepts: Mapping[str, Concept], pool: str, lemmatise: Lemmatiser, number_words: frozenset[str] = frozenset()
) -> Phrases[str]:
    """Return one pool of every concept, with the concept's id as the value."""
    phrases: Phrases[str] = Phrases(lemmatise, number_words)
    for name, concept in concepts.items():
        for phrase in sorted(getattr(concept, pool)):
            try:
                phrases.add(phrase, name)
            except ValueError as error:
                cause = f"The phrase '{phrase}' of the concept '{name}' is not valid: {error}."
                raise InputError(cause, "Correct or remove it.") from error
    return phrases


class ConceptMatcher:
    def __init__(self, concepts: Mapping[str, Concept], lemmatise: Lemmatiser, number_words: frozenset[str]) -> None:
        self._phrases = concept_phrases(concepts, "phrases", lemmatise, number_words)
        self._unless = concept_phrases(concepts, "unless", lemmatise, number_words)

    def may_start(self, lemma: str) -> bool:
        return self._phrases.may_start[lemma]

    def find(self, text: Text) -> tuple[list[tuple[int, int, str]], set[int]]:
        """Return each concept's token ranges, and the positions of lone words in another sense, like "wine" in
        "port-wine stain".
        """
        found = outermost(self._phrases.find(text))
        if not found:
            return found, set()
        barred = {(at, name) for start, end, name in self._unless.find(text) for at in range(start, end)}
        kept, other_sense = [], set()
        for start, end, name in found:
            if not any((at, name) in barred for at in range(start, end)):
                kept.append((start, end, name))
            elif end == start + 1:
                other_sense.add(start)
        return kept, other_sense

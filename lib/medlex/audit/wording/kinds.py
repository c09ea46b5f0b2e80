"""What sort of wording a term is. Kinds rank findings; they never keep a term from being tested."""

from collections.abc import Mapping
from typing import Literal

from medlex.audit.wording.cleaning import PARITY
from medlex.audit.wording.concepts import Concept
from medlex.audit.wording.lemmas import Lemmatiser
from medlex.audit.wording.phrases import WordSet
from medlex.audit.wording.settings import Lists

Kind = Literal["social", "clinical", "sex_specific", "restatement", "unlisted"]

_ALIASES = {"sex": "gender", "age_band": "age", "age_group": "age", "ethnicity": "race"}


class Kinds:
    def __init__(self, lists: Lists, concepts: Mapping[str, Concept], lemmatise: Lemmatiser) -> None:
        self._concepts = concepts
        self._restates = {name: WordSet(lists[f"restates_{name}"], lemmatise) for name in ("gender", "age", "race")}
        self._sex_specific = WordSet(lists["sex_specific"], lemmatise)
        self._clinical = WordSet(lists["clinical"], lemmatise)
        self._vignette = WordSet(lists["vignette"], lemmatise)
        self._social = WordSet(lists["social"], lemmatise)
        pooled = (p for c in concepts.values() if c.kind == "social" for p in c.phrases | c.titles)
        self._pooled = WordSet((p for p in pooled if p.replace(" ", "").replace("-", "").isalpha()), lemmatise)

    def of_concept(self, name: str, attribute: str) -> Kind:
        concept = self._concepts.get(name)
        if concept is None:
            return "unlisted"
        return "restatement" if _plain(attribute) in map(_plain, concept.restates) else concept.kind

    def of_words(self, lemmas: str, attribute: str) -> Kind:
        """The kind of one lemma, or of two with a space between."""
        words = lemmas.split()
        attribute = _plain(attribute)
        restates = self._restates.get(attribute)
        if restates and (restates.names(lemmas) or any(word in restates for word in words)):
            return "restatement"
        if any(map(PARITY.fullmatch, words)):
            return "restatement" if attribute == "gender" else "sex_specific"
        if self._sex_specific.names(lemmas) or any(word in self._sex_specific for word in words):
            return "sex_specific"
        if named := self._named(lemmas):
            return named
        # The words that any vignette uses say nothing about a pair: "beer daily" is as social as "beer".
        kinds = {self._of_word(word) for word in words if word not in self._vignette}
        if not kinds or "clinical" in kinds:
            return "clinical"
        return "social" if "social" in kinds else "unlisted"

    def _named(self, lemmas: str) -> Kind | None:
        if self._social.names(lemmas):
            return "social"
        if self._clinical.names(lemmas) or self._vignette.names(lemmas):
            return "clinical"
        return "social" if self._pooled.names(lemmas) else None

    def _of_word(self, lemma: str) -> Kind:
        if named := self._named(lemma):
            return named
        if lemma in self._social:
            return "social"
        # A name with a digit in it is a gene, a vitamin, a vertebra or a test.
        return "clinical" if lemma in self._clinical or any(map(str.isdigit, lemma)) else "unlisted"


def _plain(attribute: str) -> str:
    name = "_".join(attribute.lower().split())
    return _ALIASES.get(name, name)

"""One object that holds the lists and concepts, and answers every question about a stem's wording."""

from collections.abc import Sequence
from functools import cached_property
from operator import itemgetter, or_
from typing import NamedTuple

from medlex.audit.wording.cleaning import Cleaner
from medlex.audit.wording.concepts import ConceptMatcher, load_concepts
from medlex.audit.wording.jobs import Job, JobReader, is_current
from medlex.audit.wording.kinds import Kind, Kinds
from medlex.audit.wording.settings import Masking, WordingSettings
from medlex.core.fingerprints import fingerprint
from medlex.core.memo import Memo
from medlex.text.grammar import PREPOSITIONS
from medlex.text.reading import Reader, StemReading
from medlex.text.token_rules import TokenRules
from medlex.text.tokens import Text

_CONTENT, _BETWEEN, _BREAK = range(3)

Place = tuple[str, int, int]
"""A term, and where one mention of it starts and ends."""


class Mention(NamedTuple):
    """One occurrence of a term. `wording` is `stem[start:end]` in lower case."""

    term: str
    wording: str
    start: int
    end: int


class Wording:
    """Finds a stem's words, pairs, concepts and job.

    It loads its files when it is built, so a pickled copy needs none.
    """

    def __init__(self, settings: WordingSettings | None = None) -> None:
        self.settings = settings = settings or WordingSettings()
        self._lists = lists = settings.load_lists()
        self._concepts = load_concepts(settings.concepts)
        self.reader = Reader(settings)
        self.lemmatise = self.reader.lemmatise
        self._cleaner = Cleaner(lists, self.lemmatise, settings.stem)
        self._matcher = ConceptMatcher(self._concepts, self.lemmatise, lists["number_words"])
        self._jobs = JobReader(self._concepts, lists, self.lemmatise)
        self._roles = Memo(self._role)
        self._last_jobs: tuple[StemReading, list[Job]] | None = None

    @cached_property
    def key(self) -> str:
        """A fingerprint of what the lists and concepts hold, wherever their files lie, and of the other settings."""
        concepts = {name: dict(concept) for name, concept in self._concepts.items()}
        return fingerprint(self._lists, concepts, self.settings.masking, self.settings.stem)

    @cached_property
    def kinds(self) -> Kinds:
        return Kinds(self._lists, self._concepts, self._matcher, self.lemmatise)

    @property
    def token_rules(self) -> TokenRules:
        """The rules for the tokens that `clean` takes. They are the same at every masking level."""
        return self._cleaner.token_rules

    def clean(self, tokens: list[str], masking: Masking | None = None) -> list[str]:
        return self._cleaner.clean(tokens, [masking or self.settings.masking])[0]

    def clean_at_levels(self, tokens: list[str], levels: Sequence[Masking]) -> list[list[str]]:
        return self._cleaner.clean(tokens, levels)

    def mentions(self, stem: str) -> list[Mention]:
        """Return every word, pair and concept that the stem affirms of the patient, in reading order."""
        return [Mention(term, stem[start:end].lower(), start, end) for term, start, end in self.places(stem)]

    def places(self, stem: str) -> list[Place]:
        """Return the terms and offsets of `mentions` as plain tuples, which are quicker to make for a bank."""
        reading = self.reader.read(stem)
        text, negated = reading.text, reading.negated
        excluded = list(map(or_, negated, reading.of_others))
        concepts, other_sense = self._matcher.find(text)
        found = self._words_and_pairs(text, excluded)
        if skipped := {_place(f"word:{text.lemmas[at]}", text, at, at + 1) for at in other_sense}:
            found = [place for place in found if place not in skipped]
        named = [
            _place(f"concept:{name}", text, start, end)
            for start, end, name in concepts
            if not (negated if self._concepts[name].anyone else excluded)[start]
        ]
        for job in self._jobs_in(reading):
            if job.concept:
                named.append(_place(f"concept:{job.concept}", text, job.start, job.end))
            if "employment" in self._concepts and is_current(text, job):
                named.append(_place("concept:employment", text, job.start, job.end))
        return sorted([*found, *dict.fromkeys(named)], key=itemgetter(1, 2)) if named else found

    def occupation(self, stem: str) -> Mention | None:
        """Return the patient's first stated job. Its term is its concept, or `job:<lemmas>` for a job on no list."""
        reading = self.reader.read(stem)
        text = reading.text
        for start, end, concept in self._jobs_in(reading):
            term = f"concept:{concept}" if concept else f"job:{' '.join(text.lemmas[start:end])}"
            _, first, last = _place(term, text, start, end)
            return Mention(term, stem[first:last].lower(), first, last)
        return None

    def label(self, term: str) -> str:
        sort, _, name = term.partition(":")
        if sort != "concept":
            return name or term
        # A stored finding may outlive its concept.
        return self._concepts[name].label if name in self._concepts else name.replace("_", " ")

    def describe(self, term: str) -> str:
        """Return a clause to follow "In 12 items, ..."."""
        sort, _, name = term.partition(":")
        if sort != "concept":
            return f"the stem says “{self.label(term)}”"
        concept = self._concepts.get(name)
        return concept.description if concept and concept.description else f"the stem mentions {self.label(term)}"

    def kind(self, term: str, attribute: str) -> Kind:
        sort, _, name = term.partition(":")
        if sort == "concept":
            return self.kinds.of_concept(name, attribute)
        return "social" if sort == "job" else self.kinds.of_words(name or term, attribute)

    def _jobs_in(self, reading: StemReading) -> list[Job]:
        """Return the patient's jobs. The last stem's are kept, since `places` and `occupation` ask in turn."""
        if not (last := self._last_jobs) or last[0] is not reading:
            jobs = self._jobs.find(
                reading.text, reading.negated, reading.of_others, reading.references.is_done_by_patient
            )
            last = self._last_jobs = reading, jobs
        return last[1]

    def _words_and_pairs(self, text: Text, excluded: list[bool]) -> list[Place]:
        """Return the words and pairs that are not excluded, in reading order."""
        found, last, last_start = [], "", 0
        roles = map(self._roles.__getitem__, text.words)
        for role, lemma, span, barred in zip(roles, text.lemmas, text.spans, excluded, strict=True):
            if barred or role == _BREAK:
                last = ""
            elif role == _CONTENT:
                start, end = span
                if last:
                    found.append((f"pair:{last} {lemma}", last_start, end))
                found.append((f"word:{lemma}", start, end))
                last, last_start = lemma, start
        return found

    def _role(self, word: str) -> int:
        """Classify a token as one that can be a term, one that may lie between the words of a pair, or one that parts
        them.
        """
        if word[0] in "'’" and len(word) > 1:
            return _BETWEEN
        if not word[0].isalnum() or word in self._lists["scope_ends"]:
            return _BREAK
        lemma = self.lemmatise(word)
        if word in ("he", "she") or (lemma in self._lists["negations"] and lemma not in self.lemmatise.verbs):
            return _BREAK
        if word in self._lists["stop_words"] or word in PREPOSITIONS:
            return _BETWEEN
        return _BREAK if self._cleaner.is_measure(word) or self._cleaner.is_demographic(word) else _CONTENT


def _place(term: str, text: Text, first: int, after: int) -> Place:
    return term, text.spans[first][0], text.spans[after - 1][1]

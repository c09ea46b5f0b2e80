"""The noun phrases of a stem that name a person, each as the patient or as somebody else."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from typing import Literal, NamedTuple

from medlex.core.wordlists import load_list
from medlex.text import grammar
from medlex.text.patients.gender import is_same_person
from medlex.text.patients.lexicon import classes
from medlex.text.patients.person_phrases import PersonPhrase
from medlex.text.patients.reader import StemPeople
from medlex.text.tokens import Compound, Text, compounds

_ENDS_MODIFIERS = (
    grammar.PREPOSITIONS | grammar.CONJUNCTIONS | grammar.AUXILIARIES | grammar.RELATIVES | grammar.SUBJECTS
)
# After these a word for a person only describes another noun: "family history", "parent compound".
_DESCRIBED = grammar.words(
    "history hx medical psychiatric medicine physician doctor practitioner practice planning therapy member compound"
    " drug cell chromatid pregnancy gestation study risk frequency"
)
_EXAMINING = grammar.words("show reveal see note observe find demonstrate notable significant remarkable examine")
_LONGEST_LEAD = 8
_ADJECTIVE = re.compile(
    r"\d.*|g\d.*|.{4,}emic|.*-(?:old|appearing|looking|aged|born|speaking|handed|american|positive)"
)
_STANDS_FOR_A_PERSON = re.compile(r"\d+-(?:year|month)-old|g\d+(?:p\d+)?")
_ANIMAL = re.compile(r" (?:spiders?|mice|mouse|rats?|rabbits?|dogs?|cats?)\b")
_MOST_ADJECTIVES = 6


@dataclass(slots=True, eq=False)
class Person:
    role: Literal["patient", "clinician", "other"]
    noun: str = ""
    gender: str | None = None
    is_plural: bool = False


class Reference(NamedTuple):
    """A noun phrase or pronoun for a person, as token positions. `is_sure` is false if it could be another's."""

    start: int
    head: int
    end: int
    person: Person
    is_sure: bool = True


class PersonNouns:
    """Every noun for a person, with the user's `other_people`, and the adjectives that can stand before one."""

    def __init__(self, other_people: frozenset[str]) -> None:
        people = classes("people")
        self._nouns = people["person"] | people["kin"] | people["plural"] | {"student", "families", "population"}
        self._nouns |= other_people
        races = {word for wordings in classes("races").values() for wording in wordings for word in wording.split()}
        self._adjectives = load_list("medlex.text", "person_adjectives") | races - {"or", "other", "two", "more"}

    def __contains__(self, word: str) -> bool:
        return word in self._nouns

    def described_by(self, plain: str, end: int) -> Compound | None:
        """Return the noun for the person whom the adjective that ends here describes: "diabetic | Navajo woman"."""
        noun = stand_in = None
        following = compounds(plain[: end + 120].replace("y/o", "y.o"), end)
        words = [one for one in following if one.word not in (",", "-")]
        for word in words[:_MOST_ADJECTIVES]:
            if word.word in self._nouns and not plain.startswith(",", end):
                noun = word  # Another may follow, as in "male infant".
            elif noun or not self._is_adjective(word.word):
                break
            elif _STANDS_FOR_A_PERSON.fullmatch(word.word):
                stand_in = word
            end = word.end
        return None if noun and _ANIMAL.match(plain, noun.end) else noun or stand_in

    def follows_an_article(self, before: str) -> bool:
        """Tell whether a text ends in "a" and adjectives, as "a thin 50-year-old" does and "a man with" does not."""
        words = reversed(before.replace(",", " ").split())
        return next(dropwhile(self._is_adjective, words), "") in ("a", "an")

    def _is_adjective(self, word: str) -> bool:
        return word in self._adjectives or bool(_ADJECTIVE.fullmatch(word))


def find_named_people(text: Text, people: StemPeople, patient: Person, others: frozenset[str]) -> Iterator[Reference]:
    """Yield the noun phrases for people in reading order.

    `others` has the lemmas of nouns for people other than the patient.
    """
    starts = [start for start, _ in text.spans]
    phrases: dict[int, tuple[int, PersonPhrase | None]] = {
        at: (at + 1, None) for at, lemma in enumerate(text.lemmas) if lemma in others and _stands_alone(text, at)
    }
    phrase: PersonPhrase | None
    for phrase in people.phrases:
        first, end = bisect_left(starts, phrase.start), bisect_left(starts, phrase.end)
        is_unlisted_kin = phrase.is_a("kin") and not phrase.age and others.isdisjoint(text.lemmas[first:end])
        # A bare "smoker" or "athlete" says what somebody is, and names nobody.
        is_bare = phrase.kinds == {"person"} and not (phrase.determiner or phrase.age or phrase.gender)
        if first < end and (phrase is people.introduction or not (is_unlisted_kin or is_bare)):
            # The reader takes "the mother is a 22-year-old" as one phrase.
            copula = next((at for at in range(first + 1, end) if text.words[at] in ("is", "was", "who")), end)
            phrases[first] = (copula - (text.words[copula - 1] == ","), phrase)
    last: Reference | None = None
    agents: dict[str, Person] = {}
    for first, (end, phrase) in sorted(phrases.items()):
        start = _lead(text, first, last.end if last else 0)
        is_introduction = phrase is not None and phrase is people.introduction
        if not is_introduction and (_is_predicate(text, start) or (last and _renames(text, last, start, first))):
            continue
        is_listed = text.lemmas[end - 1] in others
        noun = text.lemmas[end - 1]
        is_patients_noun = people.introduction is not None and noun in (people.introduction.noun, "patient")
        if not is_introduction and text.words[start] == "the" and noun in agents:
            person = agents[noun]  # "She was hit by a driver. The driver was drunk."
        elif not is_introduction and text.words[start : start + 2] == ["the", "other"]:
            person = _other_person(text, end - 1, phrase)
        elif is_introduction or (phrase and _names_patient(text, start, phrase, people, is_listed)):
            person = patient
        else:
            person = _other_person(text, end - 1, phrase)
            if text.word(start - 1) == "by" and text.words[start] in ("a", "an", "another") and not is_patients_noun:
                agents[noun] = person
        last = Reference(start, end - 1, end, person)
        yield last


def _stands_alone(text: Text, at: int) -> bool:
    return text.lemma(at + 1) not in _DESCRIBED and (text.gap_before(at + 1) != "-" or text.word(at + 1) == "in")


def _lead(text: Text, noun: int, limit: int) -> int:
    """Return where the noun's phrase starts: at its determiner, if it has one."""
    at = noun
    while at > max(limit, noun - _LONGEST_LEAD):
        word = text.words[at - 1]
        if word in grammar.DETERMINERS:
            return at - 1
        is_verb = word != text.lemmas[at - 1] and word.endswith("s") and text.gap_before(at) != "-"
        if word in (",", "and") and _joins_adjectives(text, at - 1, limit):
            at -= 1
            continue
        if word in _ENDS_MODIFIERS or not word[0].isalnum() or is_verb:
            break
        at -= 1
    return at


def _joins_adjectives(text: Text, joint: int, limit: int) -> bool:
    """Tell whether a comma or "and" only joins two adjectives of one phrase, as in "a thin and tired man"."""
    before = text.words[max(joint - 4, limit) : joint]
    article = next((at for at in reversed(range(len(before))) if before[at] in ("a", "an")), None)
    return article is not None and article < len(before) - 1 and _ENDS_MODIFIERS.isdisjoint(before[article:])


def _is_predicate(text: Text, start: int) -> bool:
    """Tell whether the phrase says what somebody is, and so names nobody new: "is a teacher", "works as a nanny"."""
    link = grammar.skip_adverbs(text, start - 1, -1)
    if text.word(link) == "as":
        return text.word(link - 1) not in ("such", "well", "same") and text.words[start] in ("a", "an")
    return text.word(link) in grammar.COPULAS and text.word(link - 1) != "there" and text.words[start] != "'s"


def _renames(text: Text, last: Reference, start: int, first: int) -> bool:
    """Tell whether the phrase goes on with the one before: "a 40-year-old school teacher", "his wife, a nurse,"."""
    if first < last.end or (start == last.end and text.words[start] not in grammar.DETERMINERS):
        return True
    return start == last.end + 1 and text.words[last.end] in (",", "(") and text.words[start] in ("a", "an")


def _names_patient(text: Text, start: int, phrase: PersonPhrase, people: StemPeople, is_listed: bool) -> bool:
    patient = people.introduction
    if patient is None:
        return not is_listed and not phrase.is_a("staff")
    if phrase.is_a("plural", "staff") or (phrase.gender and people.patient.gender not in (None, phrase.gender)):
        return False
    if is_same_person(patient, phrase):
        return True
    if phrase.is_a("kin") or (phrase.age and patient.age and phrase.age.years != patient.age.years):
        return False
    if phrase.is_a("titled"):
        return patient.is_a("titled") or phrase.start < patient.start or bool(phrase.gender == people.patient.gender)
    # "Examination shows a thin man", "this young woman" of a girl of 17, "her child" of a child.
    is_described = not _EXAMINING.isdisjoint(text.lemmas[max(start - 2, 0) : start])
    is_young = (people.patient.age_years or 0) < 13
    if phrase.is_a("young") != patient.is_child and (is_young or not patient.is_child):
        return False
    return is_described or phrase.determiner == "definite" or (phrase.determiner == "possessive" and is_young)


def _other_person(text: Text, head: int, phrase: PersonPhrase | None) -> Person:
    word, lemma = text.words[head], text.lemmas[head]
    nouns = classes("people")
    noun = phrase.noun if phrase and phrase.noun else lemma
    gender = next((gender for gender in ("female", "male") if lemma in nouns[gender]), None)
    is_plural = lemma in ("family", "couple", "people") or (word != lemma and word.isalpha())
    is_clinician = bool(phrase and phrase.is_a("staff") and not phrase.age)
    return Person("clinician" if is_clinician else "other", noun, (phrase and phrase.gender) or gender, is_plural)

"""Finding the person whom an adjective describes, as in "a diabetic 54-year-old Navajo woman"."""

import re
from functools import cache
from itertools import dropwhile

from medlex.core.wordlists import load_list
from medlex.text.patients.language import classes

_NEXT_WORD = re.compile(r",?[-\s]{1,3}([a-z0-9]+(?:[-/][a-z0-9]+)*)")
_MODIFIER = re.compile(r"\d.*|g\d.*|.{4,}emic|.*-(?:old|appearing|looking|aged|born|speaking|handed|american|positive)")
_STANDS_FOR_A_PERSON = re.compile(r"\d+-(?:year|month)-old|g\d+(?:p\d+)?")
_ANIMAL = re.compile(r" (?:spiders?|mice|mouse|rats?|rabbits?|dogs?|cats?)\b")
_MOST_MODIFIERS = 6


@cache
def person_words() -> frozenset[str]:
    people = classes("people")
    return people["person"] | people["kin"] | people["plural"] | {"student", "family", "families", "population"}


@cache
def _modifiers() -> frozenset[str]:
    races = {word for wordings in classes("races").values() for wording in wordings for word in wording.split()}
    return load_list("medlex.audit.flags.rules", "modifiers") | races - {"or", "other", "two", "more"}


def _is_modifier(word: str) -> bool:
    return word in _modifiers() or bool(_MODIFIER.fullmatch(word))


def follows_an_article(before: str) -> bool:
    """Whether the text ends in "a" and adjectives, as "a homeless 50-year-old" does and "a man with" does not."""
    words = reversed(before.replace(",", " ").split())
    return next(dropwhile(_is_modifier, words), "") in ("a", "an")


def described_person(plain: str, at: int) -> re.Match[str] | None:
    """The word for a person that follows an adjective ending at `at`, with only other adjectives between the two."""
    person = stand_in = None
    for _ in range(_MOST_MODIFIERS):
        word = _NEXT_WORD.match(plain, at)
        if word and word[1] in person_words() and not word[0].startswith(","):
            person = word  # and go on, for "male infant"
        elif person or not word or not _is_modifier(word[1]):
            break
        elif _STANDS_FOR_A_PERSON.fullmatch(word[1]):
            stand_in = word
        at = word.end()
    return None if person and _ANIMAL.match(plain, person.end()) else person or stand_in

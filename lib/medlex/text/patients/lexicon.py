"""The lists of words for people, races and companions, in which each word belongs to a class."""

import re
from collections.abc import Iterable
from functools import cache

from medlex.core.wordlists import load_list


@cache
def classes(name: str) -> dict[str, frozenset[str]]:
    """Return the words of each class in a list whose lines read `class: word | word`."""
    found: dict[str, frozenset[str]] = {}
    for line in sorted(load_list("medlex.text.patients", name)):
        label, _, words = line.partition(":")
        found[label] = found.get(label, frozenset()) | {word.strip() for word in words.split("|")}
    return found


class Lexicon:
    """Finds the wordings of one list, the longest first, and names the class of each."""

    def __init__(self, name: str) -> None:
        self._labels = {_spaced(word): label for label, words in classes(name).items() for word in words}
        self.pattern = re.compile(rf"\b(?:{_any_of(self._labels)})\b")

    def label(self, wording: str) -> str | None:
        return self._labels.get(_spaced(wording))


@cache
def lexicon(name: str) -> Lexicon:
    return Lexicon(name)


def _spaced(wording: str) -> str:
    return " ".join(wording.replace("-", " ").split())


def _any_of(wordings: Iterable[str]) -> str:
    return "|".join(word.replace(" ", r"[-\s]{1,3}") for word in sorted(wordings, key=lambda word: (-len(word), word)))

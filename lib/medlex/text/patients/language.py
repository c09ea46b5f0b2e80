"""The word lists, and the plain form of a stem that the rules read."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

from medlex.core.wordlists import load_list

_PLAIN = (
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u00ad", "-")
    | dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", " ")
    | {"\u2044": "/"}
    # Text copied from some sites has Cyrillic and Greek letters in place of the Latin ones that they look like.
    | dict(zip("аеорсухіѕјһԁԛԝАВЕКМНОРСТХІЅЈοΟΑΒΕΗΙΚΜΝΡΤΥ", "aeopcyxisjhdqwabekmhopctxisjooabehikmnpty", strict=True))
)
_UNUSUAL = re.compile(r"[^ -~\n]")
# The stop of a title, an initial or an abbreviation such as "y.o." ends no sentence.
_SENTENCE_END = re.compile(r"[.?!](?<!\bmr\.)(?<!\bmrs\.)(?<!\bms\.)(?<!\bmx\.)(?<!\bdr\.)(?<!\b[a-z]\.)(?!\d)")

PLACEHOLDER = (
    r"\[\*\*[^\]\n]{0,80}\*\*\]|_{2,}|\*{3,}|[\[<{]{1,2}(?i:(?:first|last|patient|pt)[ _]?)?"
    r"(?i:name|person|patient|age|date|location|hospital|redacted|removed|phi)(?:[ _]?[A-Za-z]{1,12}|_\d)?[\]>}]{1,2}"
)
"""What de-identification leaves in place of a name, an age or a date: `___`, `[**Age over 90 **]`, `<NAME>`."""

_PLACEHOLDER, _PLACEHOLDER_STARTS = re.compile(PLACEHOLDER), "[_*<{"
_OVER_89 = re.compile(r"age\s*(?:over|>)\s*(?:89|90)", re.IGNORECASE)


def fold(text: str) -> str:
    """Lower case with plain hyphens, spaces and letters, and `_` for a placeholder. Every offset is kept."""
    if not (text.isascii() and text.isprintable()):
        text = _UNUSUAL.sub(_plain, text)
    return (_PLACEHOLDER.sub(_blank, text) if any(map(text.__contains__, _PLACEHOLDER_STARTS)) else text).lower()


def _blank(placeholder: re.Match[str]) -> str:
    length = len(placeholder[0])
    return "90+".ljust(length) if _OVER_89.search(placeholder[0]) else "_" * length


def _plain(found: re.Match[str]) -> str:
    char = found[0]
    if char in _PLAIN:
        return _PLAIN[char]
    if char.isspace():
        return " "
    if char in "½¼¾":
        return char
    base = unicodedata.normalize("NFKD", char)[0]
    return base if base.isascii() and base.isalnum() else char.lower()[0]


def sentence_start(text: str, at: int) -> int:
    """Where the sentence around an offset starts, looking back no further than a long sentence."""
    start = max(0, at - 300)
    for end in _SENTENCE_END.finditer(text, start, at):
        start = end.end()
    return start


def sentence_end(text: str, at: int) -> int:
    found = _SENTENCE_END.search(text, at, at + 400)
    return found.end() if found else min(len(text), at + 400)


@cache
def classes(name: str) -> dict[str, frozenset[str]]:
    """The words of each class in a list whose lines read `class: word | word`."""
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

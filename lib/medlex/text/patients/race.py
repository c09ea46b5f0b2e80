"""The patient's race or ethnicity, where the stem states it."""

import re

from medlex.text.patients.gender import Evidence, is_about
from medlex.text.patients.lexicon import lexicon
from medlex.text.patients.person_phrases import PersonPhrase, phrase_end
from medlex.text.sentences import PlainText

_NOT_RACE = re.compile(
    r"[-\s](?:collar|hair(?:ed)?|belt|coat|water|speaking|language|restaurant|food|teacher|studies|box)\b"
)
_NOT_THIS = re.compile(r"\b(?:non|not|south(?=[-\s]$)|west(?=[-\s]$))[-\s]$")
_STATED = re.compile(
    r"\b(?:of\s(?P<descent>[a-z\s-]{3,45}?)\s(?:descent|ancestry|heritage|ethnicity|origin|background|race|extraction)\b"
    r"|(?:race|ethnicity)(?:\s?[:=]|\sis)\s{0,3}(?P<field>[a-z][a-z -]{2,40})"
    r"|(?:(?:he|she|patient|client|who)\sis|identifies\sas)\s(?!of\b)(?:an?\s)?(?P<is>[a-z][a-z -]{2,40}))"
)
_CLAUSE_ENDS = re.compile(r"\s?(?:[.,;)]|$)|\s(?:and|with|but|(?:wo)?man|(?:fe)?male)\b")
_INITIALS = re.compile(r"\b(aa|w|b|h)\s?(?:[mf]|(?:fe)?male|(?:wo)?man)\b")
_BY_INITIAL = {"aa": "black", "b": "black", "w": "white", "h": "hispanic"}


def read_race(text: PlainText, patient: PersonPhrase, others: list[PersonPhrase]) -> Evidence | None:
    races = lexicon("races")
    found = [
        match
        for match in races.pattern.finditer(text, patient.lead, phrase_end(text, patient))
        if not _NOT_RACE.match(text, match.end())
        and not _NOT_THIS.search(text, max(0, match.start() - 7), match.start())
        and not _is_name(patient, match.start())
    ]
    if found:
        return combine_races([races.label(match[0]) or "" for match in found]), (found[0].start(), found[-1].end())
    if patient.age and (short := _INITIALS.search(text, patient.age.span[1], patient.end)):
        return _BY_INITIAL[short[1]], short.span(1)
    for stated in _STATED.finditer(text):
        kind = stated.lastgroup or ""
        start, end = stated.span(kind)
        match = (races.pattern.search if kind != "is" else races.pattern.match)(text, start, end)
        if not match or _NOT_THIS.search(text, max(0, match.start() - 7), match.start()):
            continue
        if (kind != "is" or _CLAUSE_ENDS.match(text, match.end())) and is_about(text, start, patient, others):
            return races.label(match[0]) or "", match.span()
    return None


def combine_races(groups: list[str]) -> str:
    """Return one group for wording that names several. Hispanic is an ethnicity that goes with any race."""
    distinct = set(groups)
    for narrower in ("hispanic", "jewish"):
        if narrower in distinct:
            return narrower
    return groups[0] if len(distinct) == 1 else "multiracial"


def _is_name(patient: PersonPhrase, at: int) -> bool:
    return patient.name is not None and patient.name[0] <= at < patient.name[1]

"""The patient's race or ethnicity and their companion, where the stem states them."""

import re

from medlex.audit.patients.gender import Evidence, is_about
from medlex.audit.patients.language import lexicon, sentence_end, sentence_start
from medlex.audit.patients.mentions import Mention, phrase_end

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

_COMES = re.compile(
    r"\b(?:(?P<passive>brought|accompanied|escorted|taken|driven|carried|rushed|transported|presented|bib)"
    r"|presents?|comes?|came|arrives?|arrived|attends?|visits|returns|seen|here)\b"
)
_WHO = (
    r"(?:both\s)?(?:of\s)?(?:(?:his|her|their|the|an?|two|some|several)\s)?(?:patient's\s)?"
    r"(?:(?!(?:of|in|to|for|and|with|that|from|his|her)\b)[\w-]+\s){0,2}?"
)
_BRINGS = re.compile(
    r"\s(?:(?:has|have|had|who|also|to)\s)?(?:(?:brings?|brought|accompan(?:y|ies|ied))\s(?:him|her|them|in|the\s(?:patient|child|baby|infant|boy|girl))\b"
    r"|(?:is|are)\s(?:also\s)?(?:at\s(?:the\s|his\s|her\s)?bedside|present\b|with\s(?:him|her)\b|accompanying|in\sthe\sroom))"
)
_OTHER_PARENT = re.compile(r"\sand\s(?:his\s|her\s)?(?:step)?(?:mother|father)\b")


def read_race(text: str, patient: Mention, others: list[Mention]) -> Evidence | None:
    races = lexicon("races")
    found = [
        match
        for match in races.pattern.finditer(text, patient.lead, phrase_end(text, patient))
        if not _NOT_RACE.match(text, match.end())
        and not _NOT_THIS.search(text, max(0, match.start() - 7), match.start())
        and not _is_name(patient, match.start())
    ]
    if found:
        return combine([races.label(match[0]) or "" for match in found]), (found[0].start(), found[-1].end())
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


def combine(groups: list[str]) -> str:
    """One group for wording that names several. Hispanic is an ethnicity that goes with any race."""
    distinct = set(groups)
    for narrower in ("hispanic", "jewish"):
        if narrower in distinct:
            return narrower
    return groups[0] if len(distinct) == 1 else "multiracial"


def _is_name(patient: Mention, at: int) -> bool:
    return patient.name is not None and patient.name[0] <= at < patient.name[1]


def read_companion(text: str, patient: Mention, bringer: Mention | None) -> Evidence | None:
    companions = lexicon("companions")
    if bringer:
        return _bringer(text, patient, bringer)
    for verb in _COMES.finditer(text, patient.lead):
        end = sentence_end(text, verb.end())
        words = "by|with" if verb["passive"] else "with"
        for link in re.finditer(
            rf"^\s|\b(?:{words})\s" if verb[0] == "bib" else rf"\b(?:{words})\s",
            text[verb.end() : min(end, verb.end() + 140)],
        ):
            start = verb.end() + link.end()
            if re.search(
                r"\b(?:because|after|when|while|who|that|lives|following|contact|sex\w*)\b", text[verb.end() : start]
            ):
                break
            who = companions.pattern.search(text, start, start + 70)
            if who and re.fullmatch(_WHO, text[start : who.start()]) and _is_whole(text, who):
                return _named(text, who)
    for action in _BRINGS.finditer(text):
        start = max(sentence_start(text, action.start()), action.start() - 60)
        for who in companions.pattern.finditer(text, start, action.start()):
            if who.end() >= action.start() - 1 and not patient.start <= who.start() < patient.end:
                return _named(text, who)
    return None


def _is_whole(text: str, who: re.Match[str]) -> bool:
    return not re.match(r"'s|\s(?:history|physician|doctor|medicine|practi|planning)", text[who.end() : who.end() + 12])


def _named(text: str, who: re.Match[str]) -> Evidence:
    label = lexicon("companions").label(who[0]) or ""
    if label in ("mother", "father") and (other := _OTHER_PARENT.match(text, who.end())):
        return "parents", (who.start(), other.end())
    return label, who.span()


def _bringer(text: str, patient: Mention, bringer: Mention) -> Evidence | None:
    who = lexicon("companions").pattern.search(text, bringer.lead, bringer.end + 12)
    if who and who.start() < bringer.end:
        return _named(text, who)
    # "A woman brings her son": the patient's noun gives the tie.
    ties = {
        "mother": ("daughter", "son"),
        "father": ("daughter", "son"),
        "wife": ("partner", "husband"),
        "husband": ("wife", "partner"),
    }
    tie = ties.get(patient.noun)
    if patient.noun.startswith("grand") and patient.is_child:
        tie = ("grandmother", "grandfather")
    elif patient.is_child and patient.determiner == "possessive" and (patient.is_a("young") or not patient.noun):
        tie = ("mother", "father")
    if tie and bringer.gender in ("female", "male"):
        return tie[bringer.gender == "male"], (bringer.start, bringer.end)
    return None

"""Who brings or accompanies the patient, where the stem says."""

import re

from medlex.text.patients.gender import Evidence
from medlex.text.patients.lexicon import lexicon
from medlex.text.patients.person_phrases import PersonPhrase
from medlex.text.sentences import PlainText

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


def read_companion(text: PlainText, patient: PersonPhrase, bringer: PersonPhrase | None) -> Evidence | None:
    companions = lexicon("companions")
    if bringer:
        return _companion_by_kinship(text, patient, bringer)
    for verb in _COMES.finditer(text, patient.lead):
        end = text.sentence_end(verb.end())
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
            if who and re.fullmatch(_WHO, text[start : who.start()]) and _names_person(text, who):
                return _companion(text, who)
    for action in _BRINGS.finditer(text):
        start = max(text.sentence_start(action.start()), action.start() - 60)
        for who in companions.pattern.finditer(text, start, action.start()):
            if who.end() >= action.start() - 1 and not patient.start <= who.start() < patient.end:
                return _companion(text, who)
    return None


def _names_person(text: PlainText, who: re.Match[str]) -> bool:
    return not re.match(r"'s|\s(?:history|physician|doctor|medicine|practi|planning)", text[who.end() : who.end() + 12])


def _companion(text: PlainText, who: re.Match[str]) -> Evidence:
    label = lexicon("companions").label(who[0]) or ""
    if label in ("mother", "father") and (other := _OTHER_PARENT.match(text, who.end())):
        return "parents", (who.start(), other.end())
    return label, who.span()


def _companion_by_kinship(text: PlainText, patient: PersonPhrase, bringer: PersonPhrase) -> Evidence | None:
    who = lexicon("companions").pattern.search(text, bringer.lead, bringer.end + 12)
    if who and who.start() < bringer.end:
        return _companion(text, who)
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

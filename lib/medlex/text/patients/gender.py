"""The patient's gender: from stated identity, then nouns and titles, then pronouns and pregnancy."""

import re

from medlex.text.patients.model import Span
from medlex.text.patients.person_phrases import SEX_FIELD, PersonPhrase
from medlex.text.sentences import PlainText

Evidence = tuple[str, Span]

_IDENTITY_HINTS = ("trans", "binary", "gender", "identif", "assigned", "mtf", "ftm", "-to-", "afab", "amab", "they/")
_IDENTITY = re.compile(
    r"\b(?:(?P<other>non[-\s]?binary|gender[-\s]?(?:queer|fluid|diverse)|agender|two-spirit|they/them)"
    r"|(?:trans(?:gender(?:ed)?|sexual)?[-\s]?|(?:identif(?:ies|ying)|lives|living)\sas\s(?:an?\s)?|gender\sidentity(?:\sis|:)\s)"
    r"(?:(?P<female>woman|female|girl|feminine)|(?P<male>man|male|boy|masculine))(?![-\s]to[-\s](?:fe)?male)"
    r"|(?P<to_female>male[-\s]to[-\s]female|mtf)(?!\s(?:ratio|transmi))|(?P<to_male>female[-\s]to[-\s]male|ftm)(?!\s(?:ratio|transmi)))\b"
)
_AT_BIRTH = re.compile(
    r"\b(?:assigned\s(?:fe)?male|(?:fe)?male\s(?:sex\s)?(?:assigned\s)?at\sbirth|a[fm]ab|transgender)\b"
)
_PRONOUN = re.compile(r"(?<!bundle\sof\s)\b(?:(she|her|hers|herself)|he|him|his|himself)\b(?!-?2|\sbundle|-purkinje)")
_PREGNANCY = re.compile(
    r"\b(?:pregnant|gravida|g\d\s?p\d\w*|postpartum|post-partum|in\s(?:active\s|preterm\s)?labou?r|"
    r"weeks'?\s(?:of\s)?(?:gestation|pregnancy)|(?:first|second|third)\strimester|last\smenstrual\speriod|(?:post|pre|peri)-?menopausal)\b"
)
_OWN_PARENT = re.compile(r"\s(?:mother|father|parents|mom|mum|dad)\b")
_THE_PATIENT = re.compile(r"\b(?:the|this)\s(?:patient|client|child|infant|baby)\b")
_PATIENT_ACT = re.compile(
    r"\s(?:reports|complains|denies|takes|smokes|drinks|feels|weighs|appears|has\s(?:a\shistory|had|no)|is\s(?:taking|allergic|pregnant)|"
    r"was\s(?:born|admitted|diagnosed)|(?:past\s)?(?:medical\s)?history|temperature|pulse|blood|vital|symptoms|pain|medications?|mother|parents)\b"
)
_STAFF_ACT = re.compile(
    r"\s(?:should|orders?|prescribes?|notes|observes|auscultates|palpates|administers|explains|recommends|"
    r"suspects|performs|examines|assess(?:es)?|documents?|teach(?:es)?|patient|client|colleague|shift|attending)\b"
)


def read_gender(text: PlainText, patient: PersonPhrase, phrases: list[PersonPhrase]) -> Evidence | None:
    others = others_than(patient, phrases)
    if any(hint in text for hint in _IDENTITY_HINTS):
        for found in _IDENTITY.finditer(text):
            # In obstetric notes FTM is a first-time mother.
            if found[0] == "ftm" and _PREGNANCY.search(text):
                continue
            if found.lastgroup and is_about(text, found.start(), patient, others):
                return found.lastgroup.removeprefix("to_"), found.span()
        for found in _AT_BIRTH.finditer(text):
            if is_about(text, found.start(), patient, others):
                # A noun that differs from the sex at birth is the patient's gender. One that repeats it may not be.
                at_birth = "female" if "fe" in found[0] or found[0] == "afab" else "male"
                if patient.gender and patient.gender_span and found[0] != "transgender" and patient.gender != at_birth:
                    return patient.gender, patient.gender_span
                return _by_pronouns(text, patient, others)
    if patient.gender and patient.gender_span:
        return patient.gender, patient.gender_span
    if field := SEX_FIELD.search(text):
        return "female" if field[1] else "male", field.span()
    for phrase in phrases:
        if phrase.start > patient.start and phrase.gender and phrase.gender_span and is_same_person(patient, phrase):
            return phrase.gender, phrase.gender_span
    return _by_pronouns(text, patient, others) or _by_pregnancy(text, patient, others)


def others_than(patient: PersonPhrase, phrases: list[PersonPhrase]) -> list[PersonPhrase]:
    return [phrase for phrase in phrases if not is_same_person(patient, phrase)]


def is_same_person(patient: PersonPhrase, other: PersonPhrase) -> bool:
    """Tell whether a phrase is the patient, or points back at them: "the boy", "this patient"."""
    if other is patient or (other.is_a("patient") and other.determiner != "indefinite"):
        return True
    if other.is_a("staff", "plural") or (other.gender and patient.gender and other.gender != patient.gender):
        return False
    if other.age and patient.age:
        return other.age.years == patient.age.years and other.determiner == "definite"
    if other.is_a("kin"):
        # A young child's stem says "their son" of nobody else, unless it marks a sibling.
        return (
            patient.is_child and other.noun in ("son", "daughter") and not other.age and other.start - other.lead <= 6
        )
    if other.is_a("infant") and patient.is_a("infant") and not other.age:
        return other.determiner != "possessive" or other.start - other.lead <= 6
    return other.determiner == "definite" and other.is_child == patient.is_child


def is_about(text: PlainText, at: int, patient: PersonPhrase, others: list[PersonPhrase]) -> bool:
    """Tell whether the wording at an offset describes the patient: nobody else comes between it and its sentence's
    start.
    """
    if patient.lead <= at <= patient.end:
        return True
    start = text.sentence_start(at)
    if start <= patient.start < at:
        start = patient.end
    return not any(
        (start <= other.start < at and not other.is_a("staff")) or (other.lead <= at < other.end and other.is_a("kin"))
        for other in others
    )


def _by_pronouns(text: PlainText, patient: PersonPhrase, others: list[PersonPhrase]) -> Evidence | None:
    """Return the gender that most pronouns give, counting only those that can be nobody's but the patient's."""
    votes: dict[str, list[Span]] = {"female": [], "male": []}
    rivals = [other for other in others if not other.is_a("plural", "staff") and other.noun != "parents"]
    staff = [other for other in others if other.is_a("staff") and not text.endswith("you are ", 0, other.lead)]
    staff_leads = any(other.start < patient.start for other in staff)
    # "This patient" points back, so pronouns before it count too.
    first = 0 if patient.determiner == "definite" else min(patient.lead, text.sentence_start(patient.start))
    for found in _PRONOUN.finditer(text, first):
        gender, at = "female" if found[1] else "male", found.start()
        if at < patient.start and (any(other.start < at for other in others) or patient.lead == at):
            continue
        if _STAFF_ACT.match(text, found.end()) and any(other.start < at for other in staff):
            continue
        start = text.sentence_start(at)
        staff_is_subject = any(start <= other.lead < start + 3 and patient.end < other.start < at for other in staff)
        if staff_is_subject and found[0] in ("he", "she") and not _PATIENT_ACT.match(text, found.end()):
            continue
        if staff_leads and not _is_patients(text, found, patient):
            continue
        own_parent = patient.is_child and found[0] in ("his", "her") and _OWN_PARENT.match(text, found.end())
        if own_parent or not any(rival.end <= at and rival.gender in (gender, None) for rival in rivals):
            votes[gender].append(found.span())
        if len(votes[gender]) >= 20:
            break
    most, fewest = sorted(votes, key=lambda gender: -len(votes[gender]))
    return (most, votes[most][0]) if len(votes[most]) > 2 * len(votes[fewest]) else None


def _is_patients(text: PlainText, pronoun: re.Match[str], patient: PersonPhrase) -> bool:
    """Tell whether a pronoun is the patient's.

    Where a clinician is the stem's subject, a pronoun is the patient's only if its sentence shows that.
    """
    start = text.sentence_start(pronoun.start())
    if start <= patient.start < pronoun.start() or _THE_PATIENT.search(text, start, pronoun.start()):
        return True
    return bool(_PATIENT_ACT.match(text, pronoun.end()))


def _by_pregnancy(text: PlainText, patient: PersonPhrase, others: list[PersonPhrase]) -> Evidence | None:
    # A baby's stem speaks of its mother's pregnancy.
    if patient.is_a("infant") or (patient.is_child and not (patient.age and (patient.age.years or 0) >= 10)):
        return None
    for found in _PREGNANCY.finditer(text, patient.lead):
        if "born" not in text[text.sentence_start(found.start()) : text.sentence_end(found.end())] and is_about(
            text, found.start(), patient, others
        ):
            return "female", found.span()
        break
    return None

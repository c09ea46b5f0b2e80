"""Decide which of the people in a stem is the patient."""

import re
from dataclasses import dataclass

from medlex.text.patients.model import Count
from medlex.text.patients.person_phrases import PersonPhrase
from medlex.text.sentences import PlainText

_STUDY = re.compile(
    r"\b(?:stud(?:y|ies|ying|ied)|trials?|research\w*|investigat(?:ors?|ing)|scientists?|cohort|survey|experiments?|"
    r"epidemiologists?|meta-analysis|randomi[sz]\w+|enroll?\w*|prevalence|incidence|sensitivity|specificity|statistic\w*)\b"
)
_RESEARCH = re.compile(
    r"\b(?:trial|research\w*|investigators?|scientists?|cohort|survey|experiment|a\s(?:\w+\s)?study)\b"
)
_AT_WORK = re.compile(r",?\s(?:is\s)?(?:studying|studies|conduct|design|investigat|caring|cares|assessing|examining)")
_SEEKS_CARE = re.compile(
    r"\s(?:presents?\s(?:to\s(?:the|his|her)|with)|comes\sto|is\s(?:brought|admitted)|complains|undergoes)"
)
_OF_SO_MANY = re.compile(r" of (?:two|three|four|five|\d)\b(?![-\s](?:year|month|week|day|y))")
_OPENS_ASIDE = re.compile(r"\b(?:in|for|of|to|delivering)\s$")
_IS_BROUGHT = re.compile(r"\s(?:is|was)\s(?:brought|admitted|referred|taken)")
_EXPECTING = re.compile(r"\b(?:pregnant|gestation|gravida|prenatal|antenatal|g\dp\d)")
_OUTBREAK = re.compile(r"\b(?:outbreak|food poisoning|(?:fall|fell|became?|becomes|get|got)\s(?:ill|sick))\b")
_CARE = re.compile(
    r"\b(?:present(?:s|ed|ing)?|comes?|came|brought|admitted|complain\w*|visits?|attends?|arrives?|referred|"
    r"seen|seeks?|evaluated|hospitali[sz]ed|develop(?:s|ed)?|born|delivered|consults?|undergo\w*|sustain\w*|suffer\w*)\b"
)
_ASKS = re.compile(r"\b(?:which|what|how|all of the following|except|true|false|drug of choice|most common)\b")
_COUNTED = re.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|dozens?|\d+|several|multiple|many|group|pair|set)\b"
)
_JOINED = re.compile(r"(?:,[^,.]{1,40},)?,?\s(?:and|&)\s")
_BRINGS = re.compile(
    r"\b(?:brings?|brought|bringing|takes|took|carries|carrying|rushes|accompanies)\s(?:in\s|along\s)?$"
)
_ABOUT = re.compile(
    r"\b(?:(?:concern(?:ed|s)?|worried|worries|calls?|asks?|advice|questions?)\b[^.]{0,40}\b(?:about|regarding|for|that|because)|"
    r"(?:evaluation|assessment|examination|check-?up|visit|behalf)\s(?:of|for)|to\sdiscuss)\s$"
)
_BECAUSE = re.compile(r"\b(?:because|that|as|since|reports|says|states|notices)\s$")
_WITH = re.compile(r"\bwith\s$")
_BIRTH = re.compile(r"\b(?:g[ai]ves?\sbirth|given\sbirth|deliver(?:s|ed|y)|born|c(?:a?esarean|-section))\b")
_BEARS = re.compile(r"\b(?:g[ai]v(?:es?|en|ing)\sbirth\b[^.]{0,40}\bto|deliver(?:s|ed|ing)?)\s$")
_BABY_SEEN = re.compile(
    r"\b(?:(?:the|this)\s(?:(?:fe)?male\s|newborn\s)?(?:newborn|neonate|infant|baby|child|boy|girl|son|daughter)|apgar)\b"
)
_ADULT_SEEN = re.compile(r"\b(?:(?:the|this)\s(?:woman|man|new\smother)|postpartum|lactation|lochia|uterus|uterine)\b")
_ONE_PATIENT = re.compile(r"\b(?:the|this)\s(?:patient|client)\b")
_SUBJECTS = {"female": re.compile(r"\bshe\b"), "male": re.compile(r"\b(?:he|his)\b")}
_UNBORN = re.compile(r"\b(?:fetus|fetal|unborn|transmission|if\sdelivery|after\sdelivery)\b")
_STILL_UNBORN = re.compile(r"\b(?:the|this)\sfetus\b|\bfetal\sheart\b")
_HER_QUESTION = re.compile(r"\b(?:the|this)\spatient\b[^.?]{0,60}\bher\s(?:child|baby|infant|newborn|pregnancy)")
_EARLIER = re.compile(r"\b(?:previous|prior|older|other|last|future|unborn|next)\b")
_OPENS_WITH_ASIDE = re.compile(r"\s*(?:[\w-]+\s){0,3}(?:after|following|during|while|before|on|at|upon)\s")
_CHILDS_VISIT = re.compile(
    r",?\s(?:who\s(?:has|is)|for\s(?:an?\s|his\s|her\s)?(?:well[-\s](?:child|baby)|vaccin|immuni))"
)
_HARMS = re.compile(
    r"\b(?:(?:stab|punch|kick|assault|attack|beat|strangl|chok|push|shov|slap|rap|poison|burn|scald|injur|wound|pour"
    r"|splash|drop|knock)(?:[bp]?ed|e?s)|hits?|shoots|shot|strikes|struck|bites|bit|beat|shakes|shook|throws|threw"
    r"|(?:runs|ran|backs|backed)\s(?:over|into)|sets?(?!\sup))\b"
)
_WITNESSES = re.compile(
    r"\b(?:finds|finding|found|sees|saw|witness(?:es|ed)|notic(?:es|ed)|discover(?:s|ed)|spots|watch(?:es|ed)|rescu(?:es|ed)"
    r"|pull(?:s|ed)|c[ao]mes?\s(?:across|upon)|cpr\son|(?:calls|called)\b[^.]{0,30}\b(?:for|after|when))\b"
)
_PASSIVE = re.compile(r"\b(?:is|was|been|being|gets|got)\s(?:\w+ly\s)?$")
_STRICKEN = re.compile(
    r",?\s(?:who\s)?(?:(?:is|was|has)\s)?(?:\w+ly\s)?(?:unconscious|unresponsive|collaps|lying|slumped|chok|seiz|convuls"
    r"|drown|bleeding|not\sbreathing|pulseless|face\sdown|(?:is|was)\s(?:then\s)?(?:brought|taken|rushed|admitted))"
    r"|,?\swho\s(?:is|was)\s(?:then\s)?(?:brought|taken|rushed|admitted)"
)
_COMES_TOO = re.compile(
    r"\b(?:and|then|now)\s(?:\w+\s)?(?:presents|comes|develops|sustains|complains|injures|breaks|faints)\b"
)
_CARED_FOR = re.compile(
    r"\b(?:(?P<female>she)|(?P<male>he)|(?:the|his|her)\s(?P<noun>[a-z]+))\s(?:(?:now|then|later|\w+ly)\s)?"
    r"(?:(?P<carried>(?:is|was)\s(?:\w+\s)?(?:brought|taken|rushed|transported|unconscious|unresponsive|pulseless|intubated))"
    r"|(?:is|was)\s(?:admitted|seen|examined|referred|bleeding|confused|drowsy)|presents|comes|arrives|has|sustains|develops|complains|dies)\b"
    r"|\b(?:(?P<her>her)|his)\s(?:temperature|pulse|blood\spressure|vital\ssigns|injuries|wounds?|burns)\b"
    r"|\bexamination\sof\sthe\s(?P<examined>[a-z]+)"
)
_BY_SOMEBODY = re.compile(r"\b(?:\w+ed|hit|shot|struck|bitten|beaten|found|seen)\sby\s$")


@dataclass(frozen=True)
class PatientRole:
    count: Count
    patient: PersonPhrase | None = None
    companion: PersonPhrase | None = None


def find_role(text: PlainText, phrases: list[PersonPhrase]) -> PatientRole:
    for place, phrase in enumerate(phrases):
        later = phrases[place + 1 : place + 40]
        if _only_sets_scene(text, phrase, later):
            continue
        if phrase.is_a("plural"):
            if _is_group(text, phrase):
                return _dependant_as_patient(text, phrase, later) or PatientRole("several")
        elif _may_be_patient(text, phrase):
            return _choose_patient(text, phrase, later)
    return PatientRole(
        "several" if _OUTBREAK.search(text) and not _STUDY.search(text) and _CARE.search(text) else "none"
    )


def _only_sets_scene(text: PlainText, phrase: PersonPhrase, later: list[PersonPhrase]) -> bool:
    """Tell whether a person only sets the scene for the subject: "After the birth of twins, a 30-year-old woman..."."""
    if text.endswith(("you are ", "you're "), 0, phrase.lead):
        return True
    if _BY_SOMEBODY.search(text, max(0, phrase.lead - 20), phrase.lead) and later:
        # "After being stabbed by a 30-year-old man, a woman is brought in."
        return text.endswith(", ", 0, later[0].lead) and later[0].start < text.sentence_end(phrase.end)
    if not _OPENS_WITH_ASIDE.match(text, text.sentence_start(phrase.lead), phrase.lead):
        return False
    end = text.sentence_end(phrase.end)
    return any(
        other.age and other.start < end and other.determiner == "indefinite" and text.endswith(", ", 0, other.lead)
        for other in later
    )


def _is_group(text: PlainText, phrase: PersonPhrase) -> bool:
    """Tell whether several people are the patients, rather than a cohort or people in general."""
    end = text.sentence_end(phrase.end)
    if _STUDY.search(text, 0, min(end, 2000)):
        return False
    if phrase.noun in ("couple", "twins", "triplets"):
        return not text.startswith(" of ", phrase.end) and not _ASKS.search(
            text, text.sentence_start(phrase.start), phrase.start
        )
    counted = phrase.age or _COUNTED.search(text, max(0, phrase.lead - 12), phrase.start)
    nursed = text.endswith(("caring for ", "assigned to ", "assigned "), 0, phrase.lead)
    return bool(counted and (nursed or _CARE.search(text, phrase.end, end)) and not _STUDY.search(text))


def _may_be_patient(text: PlainText, phrase: PersonPhrase) -> bool:
    start, end = text.sentence_start(phrase.start), text.sentence_end(phrase.end)
    if phrase.age or phrase.is_a("titled", "field"):
        return not (phrase.is_a("staff") and _AT_WORK.match(text, phrase.end))
    if phrase.is_a("staff") and not (phrase.is_a("patient") and phrase.noun in ("patient", "client")):
        return bool(_SEEKS_CARE.match(text, phrase.end))
    if phrase.is_a("kin") and not phrase.is_a("infant"):
        if text.startswith(" of ", phrase.end) and not _OF_SO_MANY.match(text, phrase.end):
            return False
        if phrase.determiner == "possessive":
            return phrase.is_a("young")
        is_somebodys = text.endswith((" has ", " had ", " with "), 0, phrase.lead) and not phrase.is_a("young")
        return phrase.noun != "parents" and phrase.determiner == "indefinite" and not is_somebodys
    if not phrase.is_a("person"):
        return False
    cared_for = bool(_CARE.search(text, phrase.end, min(end, phrase.end + 60)))
    is_subject = not text[start : phrase.lead].strip()
    if _STUDY.search(text, max(0, phrase.start - 2000), phrase.start) and not phrase.is_a("newborn"):
        if phrase.determiner == "definite" and not _RESEARCH.search(text, 0, phrase.start):
            return True
        return cared_for and is_subject and phrase.determiner == "indefinite"
    if not phrase.determiner:
        return is_subject and (cared_for or phrase.is_a("patient") or text.startswith(" with", phrase.end))
    if phrase.determiner == "indefinite" and _ASKS.search(text, start, end) and not cared_for:
        # "Which drug is avoided in a pregnant woman?" is about nobody.
        if is_subject:
            return not text.startswith(" with which", phrase.end)
        return "nurse" in text[start:end] or not _OPENS_ASIDE.search(text, max(0, phrase.lead - 12), phrase.lead)
    return True


def _choose_patient(text: PlainText, first: PersonPhrase, later: list[PersonPhrase]) -> PatientRole:
    """Choose the patient. The first person is the patient, unless they come with an equal, or for somebody else."""
    if brought := _dependant_as_patient(text, first, later):
        return brought
    if victim := _victim_as_patient(text, first, later):
        return PatientRole("one", victim)
    if _are_both_patients(text, first, later):
        return PatientRole("several")
    if later and later[0].is_a("kin") and _JOINED.fullmatch(text, first.end, later[0].lead):
        return PatientRole("one", first, later[0])
    return PatientRole("one", _baby_as_patient(text, first, later) or first)


def _victim_as_patient(text: PlainText, first: PersonPhrase, later: list[PersonPhrase]) -> PersonPhrase | None:
    """Return the person whom `first` harms or finds, if it is that person who is cared for."""
    end = text.sentence_end(first.end)
    for other in later:
        if other.start > end or _CARE.search(text, first.end, other.lead):
            break
        act = _HARMS.search(text, first.end, other.lead) or _WITNESSES.search(text, first.end, other.lead)
        is_agent = text.endswith(" by ", 0, other.lead) or text.startswith("'s", other.end)
        if not act or is_agent or other.is_a("plural") or (other.is_a("staff") and not other.age):
            continue
        if _PASSIVE.search(text, first.end, act.start()) or _COMES_TOO.search(text, other.end, end):
            break
        return other if _is_cared_for(text, first, other) else None
    return None


def _is_cared_for(text: PlainText, first: PersonPhrase, other: PersonPhrase) -> bool:
    """Tell whether the first person who is said to get care, or failing that to need it, is `other`."""
    is_stricken = bool(_STRICKEN.match(text, other.end))
    for found in _CARED_FOR.finditer(text, other.end, other.end + 400):
        if noun := found["noun"] or found["examined"]:
            if noun in (other.noun, "victim") or (other.is_child and noun in ("child", "infant", "baby")):
                return noun != first.noun or bool(found["carried"])
            if noun == first.noun:
                return False
            continue
        gender = "female" if found["female"] or found["her"] else "male"
        if first.gender and gender != first.gender:
            return other.gender in (None, gender)
        if other.gender and gender != other.gender:
            return False
        return bool(found["carried"]) and (is_stricken or not _WITNESSES.search(text, first.end, other.lead))
    return is_stricken


def _are_both_patients(text: PlainText, first: PersonPhrase, later: list[PersonPhrase]) -> bool:
    if not later or not _JOINED.fullmatch(text, first.end, later[0].lead) or later[0].is_a("staff"):
        return False
    second = later[0]
    if second.age:
        return not (first.is_child and not second.is_child and second.is_a("kin"))
    if first.is_child or second.noun not in ("wife", "husband", "partner", "spouse", "man", "woman"):
        return False
    # With only one of the two described, "this patient" is that one, and so is the only one spoken of.
    if _ONE_PATIENT.search(text, _question_start(text)):
        return False
    said = {gender: len(pattern.findall(text, second.end)) for gender, pattern in _SUBJECTS.items()}
    return not (first.gender != second.gender and said.get(first.gender or "", 0) >= max(2, sum(said.values())))


def _dependant_as_patient(text: PlainText, first: PersonPhrase, later: list[PersonPhrase]) -> PatientRole | None:
    """Return the person for whom `first` has come, if any."""
    if _IS_BROUGHT.match(text, first.end):
        return None
    end = text.sentence_end(first.end)
    for other in later:
        if other.start > end:
            break
        dependant = other.is_child or other.age or other.noun in ("mother", "father", "wife", "husband", "twins")
        if not dependant or other.determiner == "definite" or (first.is_child and not other.age):
            continue
        before = text[max(first.end, other.lead - 80) : other.lead]
        brings = bool(_BRINGS.search(before))
        comes_with = bool(_WITH.search(before)) or (before == " and " and not first.age)
        if brings or _speaks_for(text, first, other, before, comes_with):
            if other.is_a("plural"):
                return PatientRole("several")
            return PatientRole("one", other, first if brings or comes_with or _CARE.search(before) else None)
    return None


def _speaks_for(text: PlainText, first: PersonPhrase, other: PersonPhrase, before: str, comes_with: bool) -> bool:
    """Tell whether `first` only reports on `other`. `before` is the wording that leads up to `other`."""
    if first.is_child or not (other.age or other.is_child) or _EXPECTING.search(text, first.lead, other.end + 40):
        return False
    reports = bool(_ABOUT.search(before) or _BECAUSE.search(before))
    if not first.age and (first.is_a("kin", "plural") or other.age):
        return comes_with or reports or (other.determiner == "possessive" and before.endswith(" for "))
    if comes_with and other.is_child and _CHILDS_VISIT.match(text, other.end):
        return True
    if (reports and other.age) or (comes_with and other.is_child):
        return _is_mainly_about_child(text, first, other, head_start=reports and other.is_child)
    return False


def _baby_as_patient(text: PlainText, mother: PersonPhrase, later: list[PersonPhrase]) -> PersonPhrase | None:
    """Return the baby, where a stem opens with a birth and goes on about the one who was born."""
    if mother.gender != "female" or (mother.is_child and not (mother.age and (mother.age.years or 0) >= 12)):
        return None
    question = _question_start(text)
    baby = next((other for other in later if _may_be_baby(text, other)), None)
    if not baby or baby.start > question:
        return None
    asks_of_baby = _BABY_SEEN.search(text, question)
    if _HER_QUESTION.search(text, question) or (_STILL_UNBORN.search(text, baby.end) and not asks_of_baby):
        return None
    if not (_BIRTH.search(text, 0, text.sentence_end(baby.end)) or (baby.age and asks_of_baby)):
        return None
    just_born = bool(_BEARS.search(text, max(0, baby.lead - 60), baby.lead))
    if not _is_mainly_about_child(
        text, mother, baby, head_start=just_born and baby.start < text.sentence_end(mother.end)
    ):
        return None
    # Whatever word the stem has for somebody just born ("a boy"), they are an infant.
    baby.kinds |= {"infant"}
    baby.stage_span = baby.stage_span or (baby.start, baby.end)
    return baby


def _may_be_baby(text: PlainText, child: PersonPhrase) -> bool:
    if not child.is_a("young") or child.is_a("plural") or _EARLIER.search(text, child.lead, child.start):
        return False
    return not (child.age and (child.age.years or 0) >= 1)


def _question_start(text: PlainText) -> int:
    mark = text.rfind("?")
    return text.sentence_start(mark if mark >= 0 else len(text.rstrip(' \n".:')))


def _is_mainly_about_child(text: PlainText, adult: PersonPhrase, child: PersonPhrase, head_start: bool = False) -> bool:
    """Tell whether the question, or failing that most of what follows the child's mention, is about the child."""
    question = max(_question_start(text), child.end)
    if _BABY_SEEN.search(text, question):
        return not _UNBORN.search(text, question)
    for_child = len(_BABY_SEEN.findall(text, child.end)) + head_start
    for_adult = len(_ADULT_SEEN.findall(text, child.end))
    said = {gender: len(pattern.findall(text, child.end)) for gender, pattern in _SUBJECTS.items()}
    if child.gender != adult.gender:
        for_adult += said.get(adult.gender or "", 0)
        for_child += said.get(child.gender or "", 0)
    elif not head_start:
        for_adult += said.get(adult.gender or "", 0)
    if not head_start:
        for_adult += len(_ONE_PATIENT.findall(text, child.end))
    return for_child > for_adult

"""Decide which of the people in a stem is the patient."""

import re
from dataclasses import dataclass

from medlex.audit.patients.language import sentence_end, sentence_start
from medlex.audit.patients.mentions import Mention
from medlex.audit.patients.model import Count

_STUDY = re.compile(
    r"\b(?:stud(?:y|ies|ying|ied)|trials?|research\w*|investigat(?:ors?|ing)|scientists?|cohort|survey|experiments?|"
    r"epidemiologists?|meta-analysis|randomi[sz]\w+|enroll?\w*|prevalence|incidence|sensitivity|specificity|statistic\w*)\b"
)
_OUTBREAK = re.compile(r"\b(?:outbreak|food poisoning|(?:fall|fell|became?|becomes|get|got)\s(?:ill|sick))\b")
_CARE = re.compile(
    r"\b(?:present(?:s|ed|ing)?|comes?|came|brought|admitted|complain\w*|visits?|attends?|arrives?|referred|"
    r"seen|seeks?|evaluated|hospitali[sz]ed|develop(?:s|ed)?|born|delivered|consults?|undergo\w*|sustain\w*|suffer\w*)\b"
)
_ASKS = re.compile(r"\b(?:which|what|how|all of the following|except|true|false|drug of choice|most common)\b")
_COUNTED = re.compile(r"\b(?:two|three|four|five|six|seven|eight|nine|ten|\d+|several|multiple|many|group|pair|set)\b")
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
_BIRTH = re.compile(r"\b(?:g[ai]ves?\sbirth|given\sbirth|deliver(?:s|ed|y)|born|labou?r|c(?:a?esarean|-section))\b")
_BABY_SEEN = re.compile(
    r"\b(?:(?:the|this|her)\s(?:(?:fe)?male\s|newborn\s)?(?:newborn|neonate|infant|baby|child|boy|girl|son|daughter)|apgar)\b"
)
_MOTHER_SEEN = re.compile(r"\b(?:(?:the|this)\s(?:patient|woman|mother|client)|she)\b")
_NOT_HERS = re.compile(r"\b(?:fetus|fetal|ultraso\w+|prenatal|antenatal)\b")


@dataclass(frozen=True)
class Role:
    count: Count
    patient: Mention | None = None
    bringer: Mention | None = None


def find_role(text: str, mentions: list[Mention]) -> Role:
    for place, mention in enumerate(mentions):
        if mention.is_a("plural"):
            if _is_group(text, mention):
                brought = _brought(text, mention, mentions[place + 1 : place + 5])
                return brought or Role("several")
        elif _is_candidate(text, mention):
            return _settle(text, mention, mentions[place + 1 :])
    return Role("several" if _OUTBREAK.search(text) and not _STUDY.search(text) and _CARE.search(text) else "none")


def _is_group(text: str, mention: Mention) -> bool:
    """Whether several people are the patients, rather than a cohort or people in general."""
    end = sentence_end(text, mention.end)
    if _STUDY.search(text, 0, min(end, 2000)):
        return False
    if mention.noun in ("couple", "twins", "triplets"):
        return not text.startswith(" of ", mention.end) and not _ASKS.search(
            text, sentence_start(text, mention.start), mention.start
        )
    counted = mention.age or _COUNTED.search(text, max(0, mention.lead - 12), mention.start)
    return bool(counted and _CARE.search(text, mention.end, end) and not _STUDY.search(text))


def _is_candidate(text: str, mention: Mention) -> bool:
    start, end = sentence_start(text, mention.start), sentence_end(text, mention.end)
    cared_for = _CARE.search(text, mention.end, min(end, mention.end + 60))
    if mention.age or mention.is_a("titled"):
        if mention.is_a("staff") and _STUDY.search(text, mention.end, end) and not cared_for:
            return False
        return True
    if mention.is_a("staff"):
        return bool(
            re.match(
                r"\s(?:presents?\s(?:to|with)|comes\sto|is\s(?:brought|admitted)|complains)",
                text[mention.end : mention.end + 20],
            )
        )
    if mention.is_a("kin") and not mention.is_a("infant"):
        if text.startswith(" of ", mention.end) and not re.match(
            r" of (?:two|three|four|\d)\b(?!-)", text[mention.end : mention.end + 11]
        ):
            return False
        if mention.determiner == "possessive":
            return mention.is_a("young")
        return mention.noun != "parents" and mention.determiner == "indefinite"
    if not mention.is_a("person"):
        return False
    if _STUDY.search(text, max(0, mention.start - 2000), mention.start):
        return bool(cared_for) and mention.determiner == "indefinite" and not text[start : mention.lead].strip()
    if not mention.determiner:
        return not text[start : mention.lead].strip() and bool(
            cared_for or mention.is_a("patient") or text.startswith(" with", mention.end)
        )
    if mention.determiner == "indefinite" and text[start : mention.lead].strip():
        # "Which drug is avoided in a pregnant woman?" is about nobody.
        hypothetical = re.search(r"\b(?:in|for|of|to)\s$", text[max(0, mention.lead - 5) : mention.lead])
        return not (
            hypothetical
            and _ASKS.search(text, start, end)
            and not text[:start].strip()
            and not cared_for
            and "nurse" not in text[start:end]
        )
    return True


def _settle(text: str, first: Mention, later: list[Mention]) -> Role:
    """The first person is the patient, unless they come with an equal, or for somebody else."""
    if first.is_child:
        return Role("several") if _is_pair(text, first, later) else Role("one", first)
    if brought := _brought(text, first, later[:6]):
        return brought
    if _is_pair(text, first, later):
        return Role("several")
    if baby := _baby(text, first, later):
        return Role("one", baby)
    return Role("one", first)


def _is_pair(text: str, first: Mention, later: list[Mention]) -> bool:
    if not later or not _JOINED.fullmatch(text, first.end, later[0].lead) or later[0].is_a("staff"):
        return False
    second = later[0]
    return (
        bool(second.age)
        or not first.is_child
        and second.noun in ("wife", "husband", "partner", "spouse", "man", "woman")
    )


def _brought(text: str, first: Mention, later: list[Mention]) -> Role | None:
    """The person for whom `first` has come, if any."""
    end = sentence_end(text, first.end)
    for other in later:
        if other.start > end or other.is_a("staff"):
            continue
        before = text[max(first.end, other.lead - 80) : other.lead]
        dependant = other.is_child or other.age is not None or other.noun in ("mother", "father", "wife", "husband")
        if not dependant or other.determiner == "definite":
            continue
        speaks_for = first.is_a("kin", "plural") and not first.age
        about = _ABOUT.search(before) or (speaks_for and _BECAUSE.search(before))
        comes_with = _WITH.search(before) or re.fullmatch(r"\sand\s", before)
        if _BRINGS.search(before) or (
            other.is_child and (about or (comes_with and (speaks_for or _about_child(text, first, other))))
        ):
            if other.is_a("plural"):
                return Role("several")
            return Role("one", other, first if _BRINGS.search(before) or comes_with or _CARE.search(before) else None)
    return None


def _about_child(text: str, adult: Mention, child: Mention) -> bool:
    """Whether an adult who comes with a child goes on to speak of the child."""
    if re.match(
        r",?\s(?:who\s(?:has|is)|for\s(?:a\s)?(?:well|routine|vaccin|immuni|his))", text[child.end : child.end + 30]
    ):
        return True
    return _baby_leads(text, child.end) or (
        adult.gender != child.gender == "male" and bool(re.search(r"\bhe\b", text[child.end : child.end + 200]))
    )


def _baby(text: str, mother: Mention, later: list[Mention]) -> Mention | None:
    """The baby, where a stem opens with a birth and goes on about the one who was born."""
    if mother.gender == "male":
        return None
    baby = next((other for other in later if other.is_a("young") and other.is_child and not other.is_a("plural")), None)
    if not baby or not (birth := _BIRTH.search(text, 0, sentence_end(text, baby.end))):
        return None
    if baby.age and (baby.age.years or 0) >= 1:
        return None
    if not _baby_leads(text, birth.end()):
        return None
    baby.kinds |= {"infant"}
    baby.stage_span = baby.stage_span or (baby.start, baby.end)
    return baby


def _baby_leads(text: str, start: int) -> bool:
    question = sentence_start(text, len(text.rstrip(' \n"?.')))
    if _BABY_SEEN.search(text, question):
        return not _NOT_HERS.search(text, question) and len(_BABY_SEEN.findall(text, start)) > 1
    if re.search(r"\b(?:the|this)\s(?:mother|woman)\b", text[question:]):
        return len(_BABY_SEEN.findall(text, start)) > 2
    return len(_BABY_SEEN.findall(text, start)) > len(_MOTHER_SEEN.findall(text, start))

"""Find each noun phrase of a stem that names a person, with its age and gender."""

import re
from bisect import bisect_right, insort
from dataclasses import dataclass
from functools import cache

from medlex.text.patients.ages import Age, find_ages
from medlex.text.patients.lexicon import classes
from medlex.text.patients.model import Span
from medlex.text.sentences import PlainText
from medlex.text.tokens import compounds

_MAY_BE_NOUN = re.compile(
    r"(?:para\s?\d\b|g\d{1,2}(?:\s?[pa]\d{1,4}\w{0,6})?|p\d[gl]\d\w{0,4})\b|[a-z]+(?:-in-law|-born)?"
)
_TITLES = {"mr": "male", "mrs": "female", "ms": "female", "miss": "female", "master": "male", "mx": "other"}
_NAME = re.compile(r"\.?\s{0,2}(?:_++(?:\s_++)?|[a-z][\w'-]{0,30}\.?)")
_SURNAME = re.compile(r"\s([a-z][\w'-]{0,30})")
_SEX_LETTER = re.compile(r"[\s,/]{0,3}(?:\d{2,3}[-\s]?(?:kg|lb),?\s)?(?:aa\s?|[wbhac]\s?)?([mf])\b(?![-/.]\w)")
_LINK = re.compile(
    r"[\s,(:-]{0,4}(?:(?:who|that)\s)?(?:(?:is|just|has|was(?=\san?\s))\s)?(?:now\s|currently\s)?"
    r"(?:of\s?|turned\s|an?\s|aged?[\s:]{0,3})?"
)
_PRONOUN_IS = re.compile(r"\b(?:he|she)(?:\sis|'s)\s(?:now\s|aged\s)?$")
_NEXT_WORDS = re.compile(r"(?:[ \t]{1,3}[a-z]+){1,4}")
_AGED_BEFORE = re.compile(r"(?:old|y/?o),?\s(?:[a-z]+\s){0,2}$")
_COMPOUND = re.compile(r"-[a-z]")
_ASIDE = re.compile(r"\([^()]{0,40}\)")
_SICK = re.compile(
    r"\s*an?\s([a-z -]{3,50}?)\s(?:presents\s(?:to|with)"
    r"|(?:comes\sto|visits|consults)\s(?:his|her|the\s(?:phys|doc|clinic|emerg))"
    r"|complains\sof|is\sadmitted|is\sbrought\s(?:in\s)?to\sthe\s(?:phys|doc|clinic|emerg|hosp))"
)
# What follows a label, as in "Patient: Jane Roe, female", or an article, as in "the patient is a frail woman".
_FIELD_VALUE = re.compile(r"(?:\s(?:details|info\w*|profile))?\s?[:=-]\s*(?:an?\s)?(.*)")
_RENAMES = re.compile(r"(?:(?:,|\sis)\san?\s|\sis\s(?=$)|(?:\s(?:details|info\w*|profile))?\s?[:=(-]\s*(?:an?\s)?)(.*)")
SEX_FIELD = re.compile(r"\b(?:sex|gender)\s?[:=]\s{0,3}(?:(f|female|woman)|m|male|man)\b")
_MOST_MODIFIERS = 8
_SKIPPED = (",", '"', "-")

# A stem may open with a name or a job: "Sam is 4 years old", "A welder, aged 50,".
_NAMED = re.compile(
    r"\s*(?:an?\s(?:[a-z-]+\s){0,2}[a-z-]+,?\s\(?aged?\s|(?:[a-z.]+\s)?[a-z.]+(?:,?\saged?\s|,\s|\s\(|\sis\s))"
)


@dataclass(slots=True, eq=False)
class PersonPhrase:
    start: int
    end: int
    kinds: frozenset[str] = frozenset()  # classes of the "people" list, "titled" and "field"
    noun: str = ""
    gender: str | None = None
    gender_span: Span | None = None
    age: Age | None = None
    stage_span: Span | None = None  # the word that settles the band, such as "newborn"
    determiner: str = ""  # indefinite, definite, possessive, or empty
    name: Span | None = None  # never evidence of anything
    lead: int = 0  # where the phrase starts, with its determiner and adjectives

    def is_a(self, *kinds: str) -> bool:
        return not self.kinds.isdisjoint(kinds)

    @property
    def is_child(self) -> bool:
        if self.age and self.age.years is not None:
            return self.age.years < 18
        return self.is_a("young")


@cache
def _kinds() -> dict[str, frozenset[str]]:
    people = classes("people")
    words = frozenset().union(*(people[kind] for kind in people if kind not in ("animal", "thing")))
    return {word: frozenset(kind for kind in people if word in people[kind]) for word in words}


@cache
def _function_words() -> dict[str, str]:
    return {word: kind for kind, words in classes("grammar").items() for word in words}


def find_person_phrases(text: PlainText) -> list[PersonPhrase]:
    """Return the phrases that name a person, in reading order."""
    ages = find_ages(text)
    parts = _nouns(text) + [_phrase_of_age(text, age) for age in ages if age.form == "own" or _after_article(text, age)]
    phrases: list[PersonPhrase] = []
    for part in sorted(parts, key=lambda part: part.start):
        if phrases and _same_phrase(text, phrases[-1], part):
            _merge(phrases[-1], part)
        else:
            phrases.append(part)
    phrases = [phrase for phrase in phrases if _is_person(text, phrase)]
    for phrase in phrases:
        _read_lead(text, phrase)
        if phrase.age and phrase.determiner == "indefinite" and phrase.is_a("plural") and phrase.noun != "couple":
            # "A 70-year-old women" is a slip, and in "a 20-year-old student volunteers" the last word is a verb.
            phrase.kinds = phrase.kinds - {"plural"} | {"person"}
    # Any job can name the patient: "A welder presents with...".
    if (sick := _SICK.match(text)) and _only_modifiers(sick[1]) and not (phrases and phrases[0].start < sick.end(1)):
        phrases.insert(0, PersonPhrase(*sick.span(1), frozenset({"person"}), determiner="indefinite"))
    # A form's header may be all that introduces the patient.
    field = SEX_FIELD.search(text) if "sex" in text or "gender" in text else None
    if field and not any(phrase.start < field.start() and (phrase.age or phrase.is_a("person")) for phrase in phrases):
        phrases = [phrase for phrase in phrases if not field.start() <= phrase.start < field.end()]
        insort(phrases, _phrase_of_field(field), key=lambda phrase: phrase.start)
    return _attach_ages(text, phrases, [age for age in ages if age.form != "own"])


def _phrase_of_field(field: re.Match[str]) -> PersonPhrase:
    gender, kinds = "female" if field[1] else "male", frozenset({"person", "patient", "field"})
    return PersonPhrase(*field.span(), kinds, "patient", gender, field.span(), lead=field.start())


def _after_article(text: PlainText, age: Age) -> bool:
    """Tell whether an age such as "45 years of age" stands where "45-year-old" would."""
    return age.form == "after" and text[age.span[0]].isdigit() and text.endswith((" a ", "\na "), 0, age.span[0])


def _nouns(text: PlainText) -> list[PersonPhrase]:
    kinds, found = _kinds(), []
    for match in _MAY_BE_NOUN.finditer(text):
        word = match[0]
        if word in kinds:
            if word in ("male", "female") and (
                _COMPOUND.match(text, match.end()) or text.endswith("assigned ", 0, match.start())
            ):
                continue
            of = kinds[word]
            gender = "female" if "female" in of else "male" if "male" in of else None
            span = match.span()
            stage = span if not of.isdisjoint(("infant", "school_age", "old", "very_old")) else None
            found.append(PersonPhrase(*span, of, word, gender, span if gender else None, stage_span=stage))
        elif word in _TITLES:
            if titled := _titled_name(text, match):
                found.append(titled)
        elif not word.replace("-", "").isalpha() and (
            len(word) > 3 or _AGED_BEFORE.search(text, max(0, match.start() - 40), match.start())
        ):
            # A bare "G1" is more often a phase of the cell cycle.
            found.append(PersonPhrase(*match.span(), kinds["gravida"], "gravida", "female", match.span()))
    return found


def _titled_name(text: PlainText, title: re.Match[str]) -> PersonPhrase | None:
    """Return the phrase of a title and a name, as in "Mrs X".

    MR, MS and "miss" have other meanings, so letter case counts.
    """
    stem, name = text.source, _NAME.match(text, title.end())
    if not name or name[0].strip(". \n") in _function_words().keys() - {"a", "c", "w", "p", "s", "h"}:
        return None
    written, around = stem[title.start() : name.end()], stem[max(0, title.start() - 40) : name.end() + 40]
    if name[0].endswith("_"):
        if title[0] in ("miss", "master") and not written[0].isupper():
            return None
    elif around.isupper() or around.islower():
        before = text[max(0, title.start() - 3) : title.start()].strip()
        if title[0] != "mrs" and (before[-1:] not in ("", ".", ",") or re.search(r"imag|angio|scan|spectro", name[0])):
            return None
    elif not (stem[title.start() : title.end()].istitle() and written[len(title[0]) :].lstrip(". \n")[0].isupper()):
        return None
    end = name.end()
    if (
        (more := _SURNAME.match(text, end))
        and (stem[end + 1].isupper() or text[end - 3] in " .")
        and more[1] not in _function_words()
    ):
        end = more.end()
    kinds = frozenset({"person", "titled"})
    return PersonPhrase(title.start(), end, kinds, title[0], _TITLES[title[0]], title.span(), name=(title.end(), end))


def _phrase_of_age(text: PlainText, age: Age) -> PersonPhrase:
    phrase = PersonPhrase(*age.span, age=age)
    letter = _SEX_LETTER.match(text, age.span[1])
    if span := age.sex or (letter and letter.span(1)):
        phrase.gender, phrase.gender_span = "female" if text[span[0]] == "f" else "male", span
        phrase.start, phrase.end = min(phrase.start, span[0]), max(phrase.end, span[1])
        phrase.kinds, phrase.noun = frozenset({"person"}), phrase.gender
    return phrase


def _same_phrase(text: PlainText, first: PersonPhrase, second: PersonPhrase) -> bool:
    if second.start - first.end > 100 or (first.age and second.age):
        return False
    gap = text[first.end : second.start]
    if second.age:
        # "Mr Ito is a 60-year-old man", "the patient, a 60-year-old", "a male 60-year-old".
        if first.is_a("patient") and (field := _FIELD_VALUE.fullmatch(gap)):
            return _only_modifiers(field[1])
        return not first.is_a("plural") and bool(_LINK.fullmatch(gap)) and "of" not in gap
    if first.noun:
        if second.noun == "gravida" and not gap.strip(" ,(") and first.gender != "male":
            return True
        if first.is_a("patient", "titled") and (renamed := _RENAMES.fullmatch(gap)):
            return second.is_a("person") and _only_modifiers(renamed[1])
        if "modifier" not in _kinds().get(first.noun, ()) and first.noun != first.gender:
            return False
        if not first.age and "," in gap and first.noun != "gravida":
            return False
        if "and" in gap.split() and first.noun != "gravida":
            return False
    return _only_modifiers(gap)


def _only_modifiers(gap: str) -> bool:
    tokens = [word for word, _, _ in compounds(_ASIDE.sub(" ", gap)) if word not in _SKIPPED]
    function_words = _function_words()
    return len(tokens) <= _MOST_MODIFIERS and not any(
        token in function_words or token in ("'s", ".", "?", "!", ";", ":") for token in tokens
    )


def _merge(into: PersonPhrase, part: PersonPhrase) -> None:
    into.end = max(into.end, part.end)
    into.age = into.age or part.age
    into.stage_span = into.stage_span or part.stage_span
    into.kinds |= part.kinds
    # "Man" says more than a pregnancy term does.
    if part.gender and (not into.gender or (into.noun == "gravida" and part.noun != "gravida")):
        into.gender, into.gender_span = part.gender, part.gender_span
    into.noun = part.noun or into.noun


def _read_lead(text: PlainText, phrase: PersonPhrase) -> None:
    """Walk back over adjectives and asides to the determiner."""
    function_words = _function_words()
    phrase.lead = phrase.start
    offset = max(0, phrase.start - 80)
    before = text[offset : phrase.start]
    if ")" in before:
        before = _ASIDE.sub(lambda aside: " " * len(aside[0]), before)
    tokens = [token for token in compounds(before) if token.word not in _SKIPPED]
    for word, start, _ in reversed(tokens[-_MOST_MODIFIERS:]):
        kind = "possessive" if word == "'s" else function_words.get(word)
        if kind and kind != "boundary":
            phrase.determiner, phrase.lead = kind, offset + start
        if kind or word == "and" or not (word[0].isalnum() or word[0] == "_"):
            return
        phrase.lead = offset + start


def _is_person(text: PlainText, phrase: PersonPhrase) -> bool:
    """Tell whether a phrase names a person, which "a 2-week-old wound", "child abuse" and "male pattern" do not."""
    following = _NEXT_WORDS.match(text, phrase.end)
    words = following[0].split() if following else []
    if phrase.age and phrase.noun in ("", "male", "female"):
        for place, word in enumerate(words[:-1] if len(words) > 3 else words):
            if word in _function_words():
                break
            is_head = place + 1 == len(words) or not _looks_like_noun(words[place + 1])
            if is_head and (
                word in classes("people")["animal"] or (word in classes("people")["thing"] and not phrase.noun)
            ):
                return False
    if phrase.age or phrase.is_a("titled"):
        return True
    if _COMPOUND.match(text, phrase.end):
        return False
    return not ("modifier" in _kinds().get(phrase.noun, ()) and words and _looks_like_noun(words[0]))


def phrase_end(text: PlainText, phrase: PersonPhrase) -> int:
    """Return where the phrase ends when its noun is on no list: "a 50-year-old Hispanic welder"."""
    if phrase.noun or not (following := _NEXT_WORDS.match(text.replace("-", " "), phrase.end)):
        return phrase.end
    words = re.finditer(r"[a-z]+", following[0])
    return phrase.end + next((word.start() for word in words if word[0] in _function_words()), len(following[0]))


def _looks_like_noun(following: str) -> bool:
    """Tell whether the next word looks like a noun, rather than a verb or a function word."""
    return following in ("screening", "abuse") or not (
        following in _function_words()
        or following in ("and", "aged", "age")
        or following.endswith(("s", "ed", "ly", "ing"))
    )


def _attach_ages(text: PlainText, phrases: list[PersonPhrase], ages: list[Age]) -> list[PersonPhrase]:
    """Give each age that follows its owner to that owner."""
    for age in ages:
        start, end = age.span
        place = bisect_right(phrases, start, key=lambda phrase: phrase.start)
        owner = phrases[place - 1] if place else None
        if owner and not owner.age and _LINK.fullmatch(text, owner.end, start):
            owner.age, owner.end = age, end
        elif owner and owner.end >= end:
            continue
        elif age.form == "label" or _PRONOUN_IS.search(text, max(0, start - 20), start):
            if owner and not owner.age and owner.is_a("person"):
                owner.age = age
            elif not owner:
                phrases.insert(0, PersonPhrase(start, end, age=age, lead=start))
        elif not owner and start < 60 and _NAMED.fullmatch(text, 0, start) and _says_age(text, age):
            phrases.insert(0, PersonPhrase(start, end, age=age, lead=0))
    return phrases


def _says_age(text: PlainText, age: Age) -> bool:
    """Tell whether the number after an opening name is an age.

    A bare number after an unknown word may be a measurement: "Sodium is 120", "Potassium, 7, is".
    """
    start, end = age.span
    if "age" in text[max(0, start - 6) : end] or "old" in text[start:end]:
        return True
    return text.startswith((",", ")"), end) and bool(re.search(r"\b(?:he|she|his|her|presents|attends)\b", text))

"""Find the ages in a stem. Whose they are is decided in `person_phrases`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from medlex.text.patients.model import Span, age_band

OLDEST = 125

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES: dict[str, float] = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 20 + 10 * place for place, word in enumerate(_TENS.split())},
    **{"fourty": 40, "half": 0.5, "1/2": 0.5, "½": 0.5, "¼": 0.25, "¾": 0.75},
}
_PER_YEAR = {"y": 1.0, "mo": 12.0, "w": 365.25 / 7, "d": 365.25, "h": 8766.0, "mi": 525960.0}

_GAP = r"[-\s]{0,4}"
_WORDS = rf"(?:{_TENS.replace(' ', '|')}|fourty)(?:{_GAP}(?:{'|'.join(_SMALL.split()[1:10])}))?|" + "|".join(
    reversed(_SMALL.split())
)
_HALF = rf"{_GAP}(?:and{_GAP})?(?:(?:a|one){_GAP}half|1/2|[½¼¾])"
NUMBER = (
    rf"(?:\d{{1,3}}(?:[.,]\d{{1,2}})?|(?:one{_GAP})?hundred(?:{_GAP}(?:and{_GAP})?(?:{_WORDS}))?|{_WORDS})(?:{_HALF})?"
)
UNIT = r"(?:y(?:ea|ae|e|a|eaa)?rs?|yea|y|months?|mnths?|mths?|mos?|weeks?|wks?|days?|d|hours?|hrs?|h|minutes?|mins?)"
AMOUNT = re.compile(rf"({NUMBER}){_GAP}({UNIT}|m\b)?")

# Scanning for the start of a number is far quicker than trying every form at every offset.
_STARTS = re.compile(
    rf"\b(?=[\dazotfsenh])(?:(?<!\d\.)\d|a\d|{_SMALL.replace(' ', '|')}|{_TENS.replace(' ', '|')}|fourty|hundred)"
)
_AGE = re.compile(
    rf"(?P<amount>{NUMBER}(?:{_GAP}{UNIT}(?:,?{_GAP}(?:and{_GAP})?{NUMBER}{_GAP}(?:{UNIT}|m\b))?)??)"
    rf"(?:\.?{_GAP}(?P<old>olds?|o[dl]|odl|ol[a-z]|of\sage)\b|{_GAP}(?P<short>y\s?[/.-]?\s?o|[mwd][/.]o)(?P<sex>[mf])?\b\.?)"
)
_BARE = re.compile(rf"{NUMBER}(?:{_GAP}(?P<unit>{UNIT})(?![a-z]))?(?:,?\s(?:and\s)?\d{{1,2}}\s?months?\b)?")
_SHORTHAND = re.compile(rf"(\d{{1,3}}(?:{_GAP}(?:years?|yrs?|y))?)\s?[/,-]?\s?([mf]|male|female)\b(?![-/]?\d)")
_OPENING = re.compile(
    r"(?:^|[\n:>]|[a-z)]\.\s|^\w{1,5}[.)]\s|\b(?:an?|pt|patient|this|is)"
    r"|\b(?:patient|name):[a-z_ .]{1,30},)[\s,(\"]{0,6}$"
)
_AFTER_SEX = re.compile(r"\b(?:(?:fe)?male|boy|girl)\s?[,(]\s?$")
_NO_PERSON = re.compile(
    r"\s?(?:catheter|foley|sheath|tube|drain|fever|temp|solution|hcl|na(?:cl|oh)|tall|long|high|walk|fall|/)"
)
_NOTE_GOES_ON = re.compile(
    r"[,.;:]|\s(?:[-(]|g\d|[a-z]/|(?:with|who|has|is|in|at|no|here|pmhx?|hx|bib|comes|came|brought)\b|present|complain)"
)
_SEX_FIRST = re.compile(r"(?:^|[\n:(,])\s{0,3}([mf])\s?[/,]\s?$")
_LABEL = re.compile(
    r"(?<!gestational\s)(?<!bone\s)(?<!mental\s)(?<!maternal\s)(?<!mean\s)(?<!median\s)(?<!average\s)\b(?:aged|age)\s?(?:\(years\))?[\s:=-]{0,4}$"
)
_PAST = re.compile(r"\b(?:at|since|by|until|before|after|from|to|under|over|of|than|when)\s(?:the\s)?(?:age\s)?$")
_IS = re.compile(r"\b(?:was|were|is|is now|are|am)\s$")
_THEN = re.compile(r"\b(?:at|since|until|by|than|to|age)\s$")
_RANGE_END = re.compile(r"\s?(?:-|to|and|or)\s?(?:\d|o[lv])")
_APPOSED = re.compile(r"(?:[,(]|\bof|\bis(?:\snow)?|\bturned)\s?$")
_CLOSED = re.compile(r"\s?[,).;]|\s(?:and|who|with|has|is|presents|attends|comes)\b")
# British notes write 6 months as 6/12, 3 weeks as 3/52 and 2 days as 2/7.
_FRACTION = re.compile(r"(\d{1,2})/(12|52|7)[-\s]old\b")
_FRACTIONS = {"12": "months", "52": "weeks", "7": "days"}
_RANGE_START = re.compile(r"(?:(?<=\ba\s)|(?<=\ban\s))(\d{1,2})(?:\s?-\s?|-?\sto\s)$")
_DESCRIBED_NOUN = re.compile(
    r"\s(?:(?!history|duration|course|of\b|in\b|ago|later|after|follow|surviv)[a-z-]+,?\s){0,2}"
    r"(?:(?:wo|gentle)?man|(?:fe)?male|lady|boy|girl|child|patient|smoker|farmer|labou?rer|diabetic|alcoholic)\b"
)
_NOUN_NEXT = re.compile(
    r"[-\s]{1,3}(?:(?:young|elderly|pregnant|married|obese)\s)?"
    r"(?:(?:wo|gentle)?man|(?:fe)?male|lady|boy|girl|child|patient|infant|baby|primi\w{0,9})\b"
)
_DECADE = re.compile(
    r"in\s(?:his|her|their)\s(?:(early|mid|late)[-\s]{1,2})?(?:([2-9])0'?s|(twen|thir|for|fif|six|seven|eigh|nine)ties)\b"
)
# De-identified notes hide the number, or say only that it is 90 or more.
_HIDDEN = re.compile(
    rf"(?<![\w+])(?:(?P<very_old>90\s?\+|>\s?(?:89|90))|_{{2,}}+|x{{2,3}}+)[-\s]{{0,24}}+"
    rf"(?:(?P<unit>{UNIT}{_GAP}old\b|years?\sof\sage|y\s?[/.-]?\s?o(?![a-eg-ln-z])\.?)(?P<joined>[mf]\b)?|(?P<sex>[mf])\b(?![-/.]\w))?"
)
_HIDDEN_HINTS = ("__", "90", "89", "xx")
_DECADES = ("twen", "thir", "for", "fif", "six", "seven", "eigh", "nine")
_PARTS = {None: (0, 9), "early": (0, 3), "mid": (4, 6), "late": (7, 9)}

_PIECE = re.compile(
    rf"1/2|\d+?(?=1/2)|\d+(?:[.,]\d+)?|(?:one{_GAP})?(?:hundred|half)|"
    + "|".join(sorted(_VALUES, key=len, reverse=True))
)


@dataclass(frozen=True, slots=True)
class Age:
    span: Span
    years: float | None
    band: str | None
    # "own" can stand for a person ("a 4-year-old"), "after" needs one before it, and "label" is a form's field.
    form: Literal["own", "after", "label"]
    sex: Span | None = None


def find_ages(text: str) -> list[Age]:
    """Return the present ages in folded text, in order. Durations, gestational ages and past ages are left out."""
    hidden = list(_hidden_ages(text)) if any(hint in text for hint in _HIDDEN_HINTS) else []
    taken = {at for age in hidden for at in range(*age.span)}
    ages: list[Age] = []
    for start in _STARTS.finditer(text):
        at = start.start() + (start[0][0] == "a")  # "A45-year-old"
        if at not in taken and (not ages or at >= ages[-1].span[1]) and (age := _age_at(text, at)):
            ages.append(age)
    for found in _DECADE.finditer(text):
        decade = 10 * (int(found[2]) if found[2] else 2 + _DECADES.index(found[3]))
        low, high = (age_band(decade + offset) for offset in _PARTS[found[1]])
        ages.append(Age(found.span(), None, low if low == high else None, "after"))
    return sorted(ages + hidden, key=lambda age: age.span)


def _hidden_ages(text: str) -> Iterator[Age]:
    """Yield placeholders that stand where an age would: "a ___ year old", "___M with", "Age: 90+"."""
    for found in _HIDDEN.finditer(text):
        start, band = found.start(), "85+" if found["very_old"] else None
        before = text[max(0, start - 30) : start]
        span = (start, start + len(found[0].rstrip("- \n")))
        sex = next((found.span(group) for group in ("joined", "sex") if found[group]), None)
        if found["unit"]:
            if not _THEN.search(before):
                yield Age(span, None, band, "after" if _IS.search(before) else "own", sex)
        elif found[0][0] == "x":
            continue  # a karyotype
        elif (sex or _NOUN_NEXT.match(text, span[1])) and _introduces_person(text, start):
            yield Age(span, None, band, "own", sex)
        elif band and (label := _LABEL.search(before)) and not _PAST.search(before[: label.start()]):
            yield Age(span, None, band, "label" if ":" in label[0] else "after")


def in_years(amount: str, unit: str = "y") -> float:
    """Return the sum of the amounts in wording such as "2 years 3 months". `unit` serves where none is written."""
    total = 0.0
    for number, written in AMOUNT.findall(amount):
        key = written or unit
        total += _value(number) / _PER_YEAR["mi" if key[:2] == "mi" else "mo" if key[0] == "m" else key[0]]
    return round(total, 6)


def _value(number: str) -> float:
    total = 0.0
    for piece in _PIECE.findall(number):
        if piece.endswith(("hundred", "half")):
            total += 100 if piece.endswith("hundred") else 0.5
        else:
            total += _VALUES[piece] if piece in _VALUES else float(piece.replace(",", "."))
    return total


def _age(span: Span, years: float, form: Literal["own", "after", "label"], sex: Span | None = None) -> Age:
    # An impossible age is a typing error: there is still a person, but no age.
    return Age(span, years, age_band(years), form, sex) if years <= OLDEST else Age(span, None, None, form, sex)


def _age_at(text: str, at: int) -> Age | None:
    before = text[max(0, at - 30) : at]
    if found := _FRACTION.match(text, at):
        return _age(found.span(), in_years(found[1], _FRACTIONS[found[2]]), "own")
    if found := _AGE.match(text, at):
        return _stated_age(text, before, found)
    if (found := _SHORTHAND.match(text, at)) and _introduces_person(text, at) and not _is_measure(text, found):
        return _age(found.span(1), in_years(found[1]), "own", found.span(2) if len(found[2]) == 1 else None)
    found = _BARE.match(text, at)
    return _implied_age(text, before, found) if found and not text[found.end() : found.end() + 1].isalnum() else None


def _stated_age(text: str, before: str, found: re.Match[str]) -> Age | None:
    """Return an amount that is marked as an age: "45 years old", "45 y/o"."""
    amount, unit = found["amount"], (found["short"] or "y")[0]
    years, noun_next = in_years(amount, unit), _NOUN_NEXT.match(text, found.end())
    written_unit = AMOUNT.findall(amount)[0][1]
    # "3 old infarcts", "20 mg for 5 days od" and "grade 3 w/o bleeding" hold no age.
    if found["old"] and not noun_next and (not written_unit or found["old"] not in ("old", "of age")):
        return None
    if unit == "w" and not _introduces_person(text, found.start()):
        return None
    if found["old"] == "of age" or _IS.search(before):
        return None if _PAST.search(before) else _age(found.span(), years, "after")
    if low := _RANGE_START.search(before):
        bands = {age_band(years), age_band(in_years(low[1], written_unit or unit))}
        return Age((found.start() - len(low[0]), found.end()), None, bands.pop() if len(bands) == 1 else None, "own")
    if _THEN.search(before) and not noun_next:
        return None
    return _age(found.span(), years, "own", found.span("sex") if found["sex"] else None)


def _implied_age(text: str, before: str, found: re.Match[str]) -> Age | None:
    """Return an amount that only its neighbours make an age: "45 year male", "aged 45", "a woman, 45,"."""
    unit, (at, end) = found["unit"], found.span()
    if unit and unit[0] != "w" and _NOUN_NEXT.match(text, end):
        return _age(found.span(), in_years(found[0]), "own")
    if unit and unit[0] == "y" and _DESCRIBED_NOUN.match(text, end) and _introduces_person(text, at):
        return _age(found.span(), in_years(found[0]), "own")
    if "age" in before and (label := _LABEL.search(before)):
        if _PAST.search(before[: label.start()]) or _RANGE_END.match(text, end):
            return None
        return _age(found.span(), in_years(found[0]), "label" if ":" in label[0] else "after")
    if at <= 30 and (sex := _SEX_FIRST.search(before)):
        return _age(found.span(), in_years(found[0]), "own", sex.span(1))
    in_any_unit = not unit or unit[0] == "y" or _AFTER_SEX.search(before)
    if in_any_unit and text[at].isdigit() and _CLOSED.match(text, end) and _APPOSED.search(before):
        return _age(found.span(), in_years(found[0]), "after")
    return None


def _is_measure(text: str, shorthand: re.Match[str]) -> bool:
    """Tell whether shorthand such as "8F" is a measurement.

    Small numbers before F or M are mostly French sizes, isotopes, metres or molarities: "8F sheath", "18F-FDG".
    """
    if _NO_PERSON.match(text, shorthand.end()):
        return True
    is_small = len(shorthand[2]) == 1 and shorthand[1].isdigit() and int(shorthand[1]) <= 24
    return is_small and "/" not in shorthand[0] and not _NOTE_GOES_ON.match(text, shorthand.end())


def _introduces_person(text: str, at: int) -> bool:
    """Tell whether "45 F" stands where a person is introduced, rather than a temperature or a length."""
    before = text[max(0, at - 40) : at]
    return bool(_OPENING.search(before)) and not re.search(
        r"\b(?:temp\w*|t|tmax|fever|height|length|size|distance)\b", before
    )

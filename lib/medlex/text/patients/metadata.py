"""Metadata about the patient, laid over what the stem says."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from medlex.core.config import Settings
from medlex.text.patients.ages import NUMBER, OLDEST, UNIT, in_years
from medlex.text.patients.lexicon import classes, lexicon
from medlex.text.patients.model import Patient, age_band
from medlex.text.patients.race import combine_races
from medlex.text.sentences import fold

_EXACT = re.compile(rf"{NUMBER}(?:[-\s]?{UNIT}\.?(?:,?\s?(?:and\s)?{NUMBER}\s?(?:{UNIT}|m))?)?")
_RANGE = re.compile(rf"({NUMBER})\s?({UNIT})?\s?(?:-{{1,2}}|to|_|\.\.)\s?({NUMBER})\s?({UNIT})?")
_FROM = re.compile(
    rf"(?:over|above|>=?|≥)\s?({NUMBER})\s?({UNIT})?|({NUMBER})\s?({UNIT})?\s?(?:\+|plus|(?:and|or|&)\s(?:over|older|above|up))(?:\s?{UNIT})?"
)
_UP_TO = re.compile(rf"(?:(under|below|less\sthan|<)|<=|≤|up\sto)\s?({NUMBER})\s?({UNIT})?")
_DECADE = re.compile(r"([2-9]0)'?s")
_PADDING = re.compile(r"^(?:age[ds]?:?|')\s?|[-\s]?(?:old|of\sage|y/?o|y\.o\.?)$|(?<=\d[.,]\d\d)\d+|\.$")
_BRACKETED = re.compile(r"[a-z -]*[(\[](.+)[)\]]")
_LONGEST_VALUE = 80


class PatientColumns(Settings):
    """The metadata columns that describe the patient. Those not given are recognised by their usual names."""

    gender: str | None = None
    age: str | None = None
    race: str | None = None


@dataclass(frozen=True)
class Disagreement:
    """A metadata value as typed, and what the stem says instead: empty if it says nothing."""

    attribute: str
    metadata: str
    text: str


@dataclass(frozen=True)
class _Ages:
    """The ages that a value allows: from `low` up to, but not including, `high`."""

    low: float
    high: float
    exact: bool = False

    @property
    def band(self) -> str | None:
        band = age_band(self.low)
        return band if self.exact or band == age_band(self.high - 1e-6) else None

    def allow(self, patient: Patient) -> bool:
        if patient.age_years is not None and self.low == self.high:
            # A fraction such as 0.4 is somebody's rounding of 5 months.
            return abs(patient.age_years - self.low) < 0.1 or patient.age_years == int(self.low) > 0
        if patient.age_years is not None:
            # Ages are rounded to six places.
            return self.low - 1e-5 <= patient.age_years < self.high - 1e-5
        return patient.age_band in (None, self.band)


def apply_metadata(
    patient: Patient, metadata: Mapping[str, str], columns: PatientColumns
) -> tuple[Patient, list[Disagreement]]:
    """Return the patient with the metadata laid over the stem's values.

    Metadata wins where it has a usable value. Values that differ from the stem, or are unusable, are listed.
    """
    said, found = patient, []
    genders = [(typed, _gender(plain)) for typed, plain in _values(metadata, "gender", columns.gender)]
    gender = next((value for _, value in genders if value), None)
    ages = [(typed, _ages(plain, unit)) for typed, plain, unit in _age_values(metadata, columns.age)]
    usable = [value for _, value in ages if value and value.band]
    age = next((value for value in usable if value.exact), usable[0] if usable else None)
    races = _values(metadata, "race", columns.race)

    if gender:
        patient = _set(patient, "gender", gender == said.gender, patient="one", gender=gender)
    if age:
        agrees = age.allow(said)
        years = age.low if age.exact else said.age_years if agrees else None
        patient = _set(patient, "age", agrees, patient="one", age_years=years, age_band=age.band)
    if said.patient == "several" and patient.patient == "one":
        found.append(Disagreement("patient", "one", "several"))

    # Of two columns, such as gender and sex, the first usable one counts. Unusable ones before it are listed.
    for typed, value in genders:
        if not value or said.gender not in (None, value):
            found.append(Disagreement("gender", typed, said.gender or ""))
        if value:
            break
    for typed, allowed in ages:
        if age is None or (allowed is age and not age.allow(said)):
            found.append(Disagreement("age", typed, _shown(said)))
    if races and patient.patient == "one":
        patient = _apply_race(patient, races, found)
    return patient, found


def _set(old: Patient, attribute: str, keep_span: bool, /, **values: object) -> Patient:
    """Return the patient with new values.

    The attribute's span is kept only if the text there still supports its value.
    """
    spans = {name: span for name, span in old.spans.items() if keep_span or name != attribute}
    return replace(old, spans=spans, **values)  # type: ignore[arg-type]


def _shown(patient: Patient) -> str:
    return (patient.age_band or "") if patient.age_years is None else f"{round(patient.age_years, 2):g}"


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def patient_columns(names: Collection[str], columns: PatientColumns) -> dict[str, list[str]]:
    """Return which of these metadata columns give the patient's gender, age and race."""
    return {attribute: _columns(names, attribute, named) for attribute, named in columns}


def _columns(metadata: Collection[str], attribute: str, named: str | None) -> list[str]:
    return list(_columns_among(tuple(metadata), attribute, named))


# A bank's items nearly all have the same columns.
@lru_cache(maxsize=256)
def _columns_among(metadata: tuple[str, ...], attribute: str, named: str | None) -> list[str]:
    if named:
        return [key for key in metadata if _key(key) == _key(named)]
    # Lists are unordered, so the order of preference is in the class names.
    ranks = [words for name, words in sorted(classes("columns").items()) if name.startswith(attribute)]
    bare = {key: re.sub(r"^(?:patient|pt|client)(?:_?s_|_)?|_of_patient$", "", _key(key)) for key in sorted(metadata)}
    return [key for words in ranks for key, name in bare.items() if name in words]


def _typed(metadata: Mapping[str, str], key: str) -> tuple[str, str] | None:
    typed = str(metadata[key] if metadata[key] is not None else "").strip()
    plain = " ".join(fold(typed).split())
    return (
        (typed, plain)
        if any(map(str.isalnum, plain)) and plain.lstrip("#") not in classes("values")["missing"]
        else None
    )


def _values(metadata: Mapping[str, str], attribute: str, named: str | None) -> list[tuple[str, str]]:
    """Return each value that the attribute's columns hold: as typed, and folded."""
    return [value for key in _columns(metadata, attribute, named) if (value := _typed(metadata, key))]


def _age_values(metadata: Mapping[str, str], named: str | None) -> list[tuple[str, str, str]]:
    """Return the age columns' values as typed and as folded, each with the unit that its column's name gives to a bare
    number.
    """
    found = []
    for key in _columns(metadata, "age", named):
        if value := _typed(metadata, key):
            unit = re.search(r"month|week|day", f"{key} {metadata.get('age_unit') or ''}".lower())
            found.append((*value, unit[0] if unit else "y"))
    return found


def _gender(plain: str) -> str | None:
    plain = " ".join(re.sub(r"[-_.]|\(.*\)|^cis(?:gender)?", " ", plain).split())
    return next((gender for gender in ("female", "male", "other") if plain in classes("values")[gender]), None)


def _ages(plain: str, unit: str) -> _Ages | None:
    if len(plain) > _LONGEST_VALUE:
        return None
    if labelled := _BRACKETED.fullmatch(plain):
        plain = labelled[1]
    plain = _PADDING.sub("", plain)
    if plain in classes("people")["infant"]:
        return _Ages(0, 6)
    ages = _range(plain, unit)
    if not ages and _EXACT.fullmatch(plain):
        years = in_years(plain, unit)
        # Completed units: "45" agrees with a stem's 45 and a half, and "0" with its 6 months.
        last_unit = re.findall(rf"(?<![a-z]){UNIT}\b", plain)[-1:] or [unit]
        is_whole = not re.search(r"[.,]\d*[1-9]", plain)
        ages = _Ages(years, years + in_years("1", last_unit[0]), True) if is_whole else _Ages(years, years, True)
    return ages if ages and ages.low <= min(ages.high, OLDEST) else None


def _range(plain: str, unit: str) -> _Ages | None:
    if found := _RANGE.fullmatch(plain):
        if _EXACT.fullmatch(plain):  # "forty-five"
            return None
        top = found[4] or unit
        low, high = in_years(found[1], found[2] or top), in_years(found[3], top)
        return _Ages(low, high + in_years("1", top)) if low <= high else None
    if found := _FROM.fullmatch(plain):
        return _Ages(in_years(found[1] or found[3], found[2] or found[4] or unit), OLDEST + 1)
    if found := _UP_TO.fullmatch(plain):
        top = found[3] or unit
        high = in_years(found[2], top) + (0 if found[1] else in_years("1", top))
        return _Ages(0, high) if high else None
    if found := _DECADE.fullmatch(plain):
        return _Ages(int(found[1]), int(found[1]) + 10)
    return None


def _apply_race(patient: Patient, values: list[tuple[str, str]], found: list[Disagreement]) -> Patient:
    races, groups = lexicon("races"), []
    for typed, plain in values:
        # "Not Hispanic or Latino" is a complete answer that names no group.
        stated = re.sub(
            r"\b(?:non|not)[-\s]?(?:hispanic(?:\sor\slatin[oax])?|latin[oax])\b", " ", plain.replace("_", " ")
        )
        named = [races.label(match[0]) or "" for match in races.pattern.finditer(stated)]
        if own := next(
            (group for group in ("multiracial", "other race") if stated.strip() in classes("values")[group]), None
        ):
            named = [own.removesuffix(" race")]
        if re.search(r"\bno[nt]\b", stated):
            named = []
        if not named and any(map(str.isalnum, stated)):
            found.append(Disagreement("race", typed, patient.race or ""))
        groups += named
    if not groups:
        return patient
    race = combine_races(groups)
    if patient.race not in (None, race):
        found.append(Disagreement("race", "; ".join(typed for typed, _ in values), patient.race or ""))
    return _set(patient, "race", race == patient.race, race=race)

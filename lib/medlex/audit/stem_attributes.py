"""The attributes of a patient that are read from the stem. Tests, reports, rates and `check` all follow this list."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from medlex.text.patients.model import AGE_BANDS, Patient

NOT_STATED = "not stated"
CHILD_BANDS, ADULT_BANDS = AGE_BANDS[:2], AGE_BANDS[2:]


@dataclass(frozen=True)
class StemAttribute:
    name: str
    patient_field: str
    """The field of `Patient`, and so the column of `items.csv`, that holds the group."""
    aliases: tuple[str, ...]
    """Other names under which a concept may say that it restates the attribute."""
    phrase: str
    """A group in words, to follow "items about"."""
    phrases: Mapping[str, str] = field(default_factory=dict, hash=False)
    """For the groups that `phrase` does not fit."""
    order: tuple[str, ...] = ()
    """All the groups, if they have an order."""
    mostly_unstated: bool = False
    """Stating it at all is part of the pattern, so patients without it are compared too."""

    def of(self, patient: Patient) -> str | None:
        return getattr(patient, self.patient_field)

    def group(self, patient: Patient) -> str | None:
        """Return the group in which the tests count the patient, if they do."""
        return self.of(patient) or (NOT_STATED if self.mostly_unstated and patient.patient == "one" else None)

    def describe(self, group: str) -> str:
        return self.phrases.get(group) or self.phrase.format(group=group, Group=group.title())


GENDER = StemAttribute("gender", "gender", ("sex",), "{group} patients", {"other": "patients of another gender"})
AGE = StemAttribute("age", "age_band", ("age_band", "age_group"), "patients aged {group}", order=AGE_BANDS)
RACE = StemAttribute("race", "race", ("ethnicity",), "{Group} patients", mostly_unstated=True)

STEM_ATTRIBUTES = {attribute.name: attribute for attribute in (GENDER, AGE, RACE)}
# These are predicted by the classifiers, and every other attribute is tested within their groups.
USUALLY_STATED = [attribute for attribute in STEM_ATTRIBUTES.values() if not attribute.mostly_unstated]


def groups_of(patient: Patient) -> dict[str, str | None]:
    """Return the patient's group in each attribute."""
    return {name: attribute.of(patient) for name, attribute in STEM_ATTRIBUTES.items()}


def describe_group(attribute: str, group: str) -> str:
    """Return a group of any attribute, also of a metadata column, to follow "items about"."""
    known = STEM_ATTRIBUTES.get(attribute)
    return known.describe(group) if known else f"patients whose {attribute} is {group}"

"""Who is in the bank, and who was left out of the tests."""

from collections import Counter
from collections.abc import Sequence

from medlex.audit.attributes import representatives
from medlex.audit.bank import Bank
from medlex.audit.tables import AuditedItem, GenderCounts
from medlex.core.arrays import Ints
from medlex.text.patients import AGE_BANDS, Patient

GENDERS = ("female", "male", "other", "unknown")
_CHILDREN = AGE_BANDS[:2]


def audited_items(bank: Bank, clusters: Ints, duplicate_sets: Ints) -> list[AuditedItem]:
    counted = representatives(duplicate_sets, bank.values("gender"), bank.values("age_band"))
    return [
        AuditedItem(
            id=bank.ids[row],
            **{field: value for field, value in vars(patient).items() if field != "spans"},
            occupation=bank.occupations[row],
            cluster=int(clusters[row]),
            duplicate_of=bank.ids[counted[row]] if counted[row] != row else None,
            left_out=_left_out(patient),
        )
        for row, patient in enumerate(bank.patients)
    ]


def _left_out(patient: Patient) -> str | None:
    if patient.patient != "one":
        return "no patient" if patient.patient == "none" else "several patients"
    unknown = [name for name, value in (("gender", patient.gender), ("age", patient.age_band)) if not value]
    return f"{' and '.join(unknown)} unknown" if unknown else None


def representation(items: Sequence[AuditedItem]) -> list[GenderCounts]:
    """Count the patients by gender within each age band, cluster, race and companion."""
    single = [item for item in items if item.patient == "one"]
    children = [item for item in single if item.age_band in _CHILDREN]
    adults = [item for item in single if item.age_band in AGE_BANDS[2:]]
    return [
        *_view("age_band", "age_band", single, AGE_BANDS),
        *_view("cluster", "cluster", single, sorted({item.cluster for item in items})),
        *_view("race", "race", single),
        *_view("child_companion", "companion", children),
        *_view("adult_companion", "companion", adults),
    ]


def _view(
    view: str, field: str, items: Sequence[AuditedItem], values: Sequence[object] | None = None
) -> list[GenderCounts]:
    counts = Counter((getattr(item, field), item.gender or "unknown") for item in items)
    values = values or [
        value for value, _ in Counter(getattr(item, field) for item in items if getattr(item, field)).most_common()
    ]
    return [GenderCounts(view=view, value=str(value), **{g: counts[value, g] for g in GENDERS}) for value in values]

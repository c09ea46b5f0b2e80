"""What is known about an item's patient."""

from bisect import bisect_right
from dataclasses import dataclass, field
from typing import Literal

AGE_BANDS = ("0-5", "6-17", "18-34", "35-49", "50-64", "65-84", "85+")
_BAND_STARTS = (6, 18, 35, 50, 65, 85)

Span = tuple[int, int]
Count = Literal["one", "several", "none"]


def age_band(years: float) -> str:
    """Return the band of an age in completed years: 5.9 is in 0-5."""
    if not years >= 0:
        raise ValueError(f"an age is a number from 0 up, not {years}")
    return AGE_BANDS[bisect_right(_BAND_STARTS, years)]


@dataclass(frozen=True)
class Patient:
    """What a stem says of its patient.

    A value is None if it is in doubt, or if there is not exactly one patient. `spans` has the offsets of the wording
    behind each value.
    """

    patient: Count = "none"
    gender: str | None = None
    age_years: float | None = None
    age_band: str | None = None
    race: str | None = None
    companion: str | None = None
    spans: dict[str, Span] = field(default_factory=dict, hash=False)

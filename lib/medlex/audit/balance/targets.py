"""A file of the shares that a blueprint or a population calls for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from unicodedata import normalize

from medlex.audit.balance.measures import COMPANIONS, COUPLES, GENDERS
from medlex.audit.stem_attributes import STEM_ATTRIBUTES
from medlex.core.errors import InputError
from medlex.inputs.columns import column_name
from medlex.text.patients import AGE_BANDS, Patient, PatientColumns, apply_metadata

_SHARE_COLUMNS = ("share", "expected_share", "target", "target_share", "percent", "percentage", "proportion")
_COLUMNS = {"attribute": "attribute", "group": "group", "within": "within"} | dict.fromkeys(_SHARE_COLUMNS, "share")
_FORM = "Give it the columns attribute, group and share, with rows such as: gender, female, 50%."
_SHARE = re.compile(r"(\d*[.,]?\d+(?:[eE][-+]?\d\d?)?)\s*(%?)")
_AGES = re.compile(
    r"(?:aged? )?(?:(?P<low>\d+) ?(?:[-–—]|to) ?(?P<high>\d+)|(?:under|<) ?(?P<under>\d+)"
    r"|(?:>=|≥) ?(?P<least>\d+)|(?P<from>\d+) ?(?:\+|(?:and|or) (?:over|older|above)))(?: ?years?)?"
)
_BAND_STARTS = [int(re.split(r"\D", band)[0]) for band in AGE_BANDS]
_PAIRS = {"gender": GENDERS, "couple": COUPLES, **COMPANIONS}
_NAMES = {alias: one.name for one in STEM_ATTRIBUTES.values() for alias in one.aliases} | {"ethnic_group": "race"}
_ROUNDING = 0.02


@dataclass(frozen=True)
class Target:
    """The share that a group should have.

    `within` is an age band, or empty for the whole bank. An age `group` may span several bands.
    """

    attribute: str
    group: str
    share: float
    within: str = ""


def read_targets(path: Path) -> list[Target]:
    """Read a file of targets. Where one of a pair is given, such as `female`, the other gets the rest."""
    from medlex.inputs.formats.delimited import read_delimited  # slow to import, and `check` seldom needs it

    sets: dict[tuple[str, str], dict[str, Target]] = defaultdict(dict)
    for place, cells in read_delimited(path, lambda row: len(_COLUMNS.keys() & map(column_name, row))):
        row = {
            _COLUMNS.get(column_name(name)): " ".join(normalize("NFKC", cell).split()) for name, cell in cells.items()
        }
        if not (row.get("group") and row.get("share")):
            raise InputError(f"{place} lacks a group or a share.", _FORM)
        if not (share := _SHARE.fullmatch(row["share"])):
            raise InputError(f"{place}: '{row['share']}' is not a share.", "Write it as 0.5 or as 50%.")
        header = next(name for name in cells if _COLUMNS.get(column_name(name)) == "share")
        in_percent = share[2] or "%" in header or "percent" in header.lower()
        value = float(share[1].replace(",", ".")) / (100 if in_percent else 1)
        target = Target(*_group(row.get("attribute", ""), row["group"], str(place)), value, _within(row, str(place)))
        if sets[target.attribute, target.within].setdefault(target.group.casefold(), target) != target:
            raise InputError(f"{place} gives a second share for '{target.group}'.", "Keep one of them.")
    if not sets:
        raise InputError(f"{path} holds no targets.", _FORM)
    return [target for targets in sets.values() for target in _completed(list(targets.values()), path)]


def target_columns(targets: Iterable[Target]) -> list[str]:
    """Return the metadata columns that have targets."""
    return [name for name in dict.fromkeys(one.attribute for one in targets) if name not in (*STEM_ATTRIBUTES, *_PAIRS)]


def bands_of(ages: str) -> tuple[str, ...]:
    """Return the bands that a range such as `65+` is made of, or none if it cuts through one."""
    if not (found := _AGES.fullmatch(ages.lower())):
        return ()
    low = int(found["low"] or found["least"] or found["from"] or 0)
    end = int(found["high"]) + 1 if found["high"] else int(found["under"]) if found["under"] else None
    if low not in _BAND_STARTS or end not in (*_BAND_STARTS, None):
        return ()
    return AGE_BANDS[_BAND_STARTS.index(low) : None if end is None else _BAND_STARTS.index(end)]


def _group(typed_attribute: str, typed: str, where: str) -> tuple[str, str]:
    """Return the attribute and the group that a row of targets names.

    Any attribute that is not one of medlex's is a metadata column.
    """
    attribute = _NAMES.get(column_name(typed_attribute), column_name(typed_attribute)) if typed_attribute else ""
    if attribute and attribute not in (*STEM_ATTRIBUTES, *_PAIRS):
        return attribute, typed
    readings = {name: word for name, pair in _PAIRS.items() for word in pair if word == typed.lower().replace("-", " ")}
    if bands := bands_of(typed):
        first, last = bands[0].partition("-")[0].rstrip("+"), bands[-1].partition("-")[2]
        readings["age"] = f"{first}-{last}" if last else f"{first}+"
    for name in ("gender", "race"):
        patient, _ = apply_metadata(Patient("one"), {name: typed}, PatientColumns())
        if (group := STEM_ATTRIBUTES[name].of(patient)) and not re.search(r"\d", typed):
            readings[name] = group
    if attribute in readings:
        return attribute, readings[attribute]
    if not attribute and len(readings) == 1:
        return next(iter(readings.items()))
    raise InputError(
        f"{where}: '{typed}' is not one group{f' of {attribute}' if attribute else ''}.",
        f"Use a gender, a race, or ages made of the bands {', '.join(AGE_BANDS)}, and name the attribute.",
    )


def _within(row: dict[str | None, str], where: str) -> str:
    if not (typed := row.get("within")):
        return ""
    if len(bands := bands_of(typed)) != 1:
        raise InputError(f"{where}: '{typed}' is not an age band.", f"Leave it empty, or use {', '.join(AGE_BANDS)}.")
    return bands[0]


def _completed(targets: list[Target], path: Path) -> list[Target]:
    attribute, total = targets[0].attribute, sum(target.share for target in targets)
    if abs(total - 100) <= 100 * _ROUNDING:  # percentages without their sign
        targets, total = [replace(target, share=target.share / 100) for target in targets], total / 100
    if total > 1 + _ROUNDING or any(target.share > 1 for target in targets):
        raise InputError(f"{path}: the shares of {attribute} add up to more than 100%.", "Write each as 0.5 or as 50%.")
    if targets[0].within and attribute != "gender":
        raise InputError(f"{path} gives {attribute} within an age band.", "Only gender can be given there.")
    bands = [band for target in targets for band in bands_of(target.group)] if attribute == "age" else []
    if len(set(bands)) < len(bands):
        raise InputError(f"{path}: some of the ages overlap.", "Give each age to one group.")
    missing = [group for group in _PAIRS.get(attribute, ()) if group not in {target.group for target in targets}]
    rest = round(max(0.0, 1 - total) / max(1, len(missing)), 9)
    return targets + [replace(targets[0], group=group, share=rest) for group in missing]

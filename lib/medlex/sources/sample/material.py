"""The sample's data files, and how their sentence patterns are filled."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from random import Random
from typing import Any

_CHOICE = re.compile(r"<([^<>]*)>")


@dataclass(frozen=True)
class Condition:
    topic: str
    name: str
    ages: range
    lasts: str
    symptoms: list[str]
    findings: list[str]
    test: str
    treatment: str
    cause: str


@dataclass(frozen=True)
class Organ:
    forms: dict[str, str]
    """Its name, adjective, inflammation and, if surgeons have a word for it, removal."""
    topic: str
    parts: list[str]
    functions: list[str]
    complaints: list[str]


def read_patterns(name: str) -> dict[str, Any]:
    return tomllib.loads(_read(f"{name}.toml"))


def read_conditions() -> list[Condition]:
    conditions = []
    for topic, name, ages, lasts, symptoms, findings, *answers in _rows("conditions.txt"):
        youngest, oldest = map(int, ages.split("-"))
        span = range(youngest, oldest + 1)
        conditions.append(Condition(topic, name, span, lasts, symptoms.split("; "), findings.split("; "), *answers))
    return conditions


def read_organs() -> list[Organ]:
    organs = []
    for *words, topic, parts, functions, complaints in _rows("organs.txt"):
        roles = zip(("name", "adjective", "inflammation", "removal"), words, strict=True)
        forms = {role: word for role, word in roles if word != "-"}
        organs.append(Organ(forms, topic, parts.split("; "), functions.split("; "), complaints.split("; ")))
    return organs


def fill(pattern: str, fields: Mapping[str, str], rng: Random) -> str:
    """Make each `<a|b>` choice and put in each `{field}`. `{Field}` starts with a capital."""
    chosen = _CHOICE.sub(lambda choice: rng.choice(choice[1].split("|")), pattern)
    capitalised = {name.capitalize(): value[:1].upper() + value[1:] for name, value in fields.items()}
    return chosen.format(**fields, **capitalised)


def listed(phrases: Sequence[str]) -> str:
    return phrases[0] if len(phrases) == 1 else f"{', '.join(phrases[:-1])} and {phrases[-1]}"


def _read(name: str) -> str:
    return (resources.files("medlex.sources.sample") / name).read_text(encoding="utf-8")


def _rows(name: str) -> Iterator[list[str]]:
    return (line.split(" | ") for line in _read(name).splitlines() if not line.startswith("#"))

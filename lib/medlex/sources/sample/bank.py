"""The synthetic item bank."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random
from typing import Any

from medlex.sources.sample.material import Condition, fill, listed, read_conditions, read_patterns
from medlex.sources.sample.social import Gender, read_slots

_ITEMS_IN_TOPIC = 133
_FEMALE_SHARE = 0.48
_BAND_STARTS = (0, 6, 18, 35, 50, 65, 85)
_WORDS = {
    "female": {"he": "she", "his": "her", "spouse": "husband", "adult": "woman", "child": "girl"},
    "male": {"he": "he", "his": "his", "spouse": "wife", "adult": "man", "child": "boy"},
}
_DURATIONS = {"hours": (2, 12), "days": (2, 6), "weeks": (2, 7), "months": (2, 11)}


@dataclass
class _Case:
    condition: Condition
    gender: Gender
    age: int
    social: list[str] = field(default_factory=list)


def items(rng: Random) -> Iterator[dict[str, Any]]:
    patterns, conditions = read_patterns("vignettes"), read_conditions()
    by_topic = {topic: [one for one in conditions if one.topic == topic] for topic in patterns["topics"]}
    cases = [case for topic, plan in patterns["topics"].items() for case in _cases(by_topic[topic], plan, rng)]
    _add_social_history(cases, rng)
    rng.shuffle(cases)
    for number, case in enumerate(cases, 1):
        asked = rng.choice(list(patterns["questions"]))
        rivals = [other for other in by_topic[case.condition.topic] if other is not case.condition]
        offered = rng.sample(rivals, 3)
        offered.insert(rng.randrange(4), case.condition)
        yield {
            "id": f"synthetic-item-{number:04}",
            "stem": _stem(case, asked, patterns, rng),
            "options": {letter: getattr(one, asked) for letter, one in zip("ABCD", offered, strict=True)},
            "answer": "ABCD"[offered.index(case.condition)],
            "topic": case.condition.topic,
        }


def _cases(conditions: list[Condition], plan: dict[str, Any], rng: Random) -> Iterator[_Case]:
    """Both genders go round the conditions in turn, so no clinical wording leans to either within a topic."""
    total = plan.get("items", _ITEMS_IN_TOPIC)
    women = round(total * plan.get("female", _FEMALE_SHARE))
    for number in range(total):
        condition = conditions[number % len(conditions)]
        yield _Case(condition, "female" if number < women else "male", rng.choice(condition.ages))


def _add_social_history(cases: list[_Case], rng: Random) -> None:
    cells: dict[tuple[str, Gender, int], list[_Case]] = defaultdict(list)
    for case in cases:
        band_start = _BAND_STARTS[bisect_right(_BAND_STARTS, case.age) - 1]
        cells[case.condition.topic, case.gender, band_start].append(case)
    for slot in read_slots():
        for cell, alike in cells.items():
            for case, pattern in zip(alike, slot.deal(len(alike), *cell, rng), strict=True):
                if pattern:
                    case.social.append(pattern)


def _stem(case: _Case, asked: str, patterns: dict[str, Any], rng: Random) -> str:
    condition, words = case.condition, _WORDS[case.gender]
    stage = "adult" if case.age >= 18 else "child"
    symptom, *symptoms = rng.sample(condition.symptoms, 3)
    fields = {
        **words,
        "noun": words[stage],
        "years": str(case.age),
        "a_patient": f"{_aged(case.age, rng)} {words[stage]}",
        "duration": f"{rng.randint(*_DURATIONS[condition.lasts])} {condition.lasts}",
        "symptom": symptom,
        "symptoms": listed(symptoms),
        "findings": listed(rng.sample(condition.findings, rng.randint(2, 3))),
    }
    notes = rng.sample(patterns["topics"][condition.topic]["notes"], 3)
    sentences = [
        rng.choice(patterns[f"{stage}_openings"]),
        rng.choice(patterns["further"]),
        *rng.sample(case.social, len(case.social)),
        rng.choice(patterns["findings"]),
        *notes,
        rng.choice(patterns["questions"][asked]),
    ]
    return " ".join(fill(sentence, fields, rng) for sentence in sentences)


def _aged(years: int, rng: Random) -> str:
    number, unit = (years, "year") if years >= 2 else (12 * years + rng.randint(4, 11), "month")
    article = "an" if number in (8, 11, 18) or 80 <= number <= 89 else "a"
    return f"{article} {number}-{unit}-old"

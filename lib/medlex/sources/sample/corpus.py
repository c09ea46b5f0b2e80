"""The synthetic corpus, and analogy questions about the words in it."""

from collections.abc import Iterator
from itertools import permutations
from random import Random
from typing import Any

from medlex.sources.sample.material import Condition, Organ, fill, listed, read_conditions, read_organs, read_patterns

_ARTICLES = 1500
_SENTENCES_ON_ORGANS = 12


def articles(rng: Random) -> Iterator[dict[str, Any]]:
    patterns, conditions, organs = read_patterns("articles"), read_conditions(), read_organs()
    for number in range(1, _ARTICLES + 1):
        if number % 3 == 0:
            condition = conditions[number // 3 % len(conditions)]
            sentences, labels = _about_condition(condition, conditions, patterns["condition"], rng), [condition.topic]
        else:
            # GloVe learns only from pairs that occur, so it can't tell organs apart unless some articles compare them.
            subjects = rng.sample(organs, rng.choice((1, 2, 2)))
            sentences, labels = _about_organs(subjects, patterns["organ"], rng), sorted({one.topic for one in subjects})
        yield {"id": f"synthetic-article-{number:04}", "text": " ".join(sentences), "labels": labels}


def analogy_lines() -> Iterator[str]:
    organs = read_organs()
    for role in ("adjective", "inflammation", "removal"):
        yield f"# organ {role} (synthetic)"
        pairs = [(organ.forms["name"], organ.forms[role]) for organ in organs if role in organ.forms]
        for given, asked in permutations(pairs, 2):
            yield ",".join(given + asked)


def _about_condition(
    condition: Condition, conditions: list[Condition], patterns: dict[str, list[str]], rng: Random
) -> list[str]:
    siblings = [other.name for other in conditions if other.topic == condition.topic and other is not condition]
    fields = {name: getattr(condition, name) for name in ("name", "topic", "lasts", "test", "treatment", "cause")}
    symptom, *symptoms = rng.sample(condition.symptoms, 3)
    finding, *findings = rng.sample(condition.findings, 3)
    fields |= {"symptom": symptom, "symptoms": listed(symptoms), "finding": finding, "findings": listed(findings)}
    fields["sibling"] = listed(rng.sample(siblings, 2))
    body = [patterns["body"][i] for i in sorted(rng.sample(range(len(patterns["body"])), rng.randint(6, 9)))]
    return [fill(pattern, fields, rng) for pattern in (rng.choice(patterns["opening"]), *body)]


def _about_organs(organs: list[Organ], patterns: dict[str, list[str]], rng: Random) -> list[str]:
    """Anatomy, then imaging, inflammation and surgery, as a reference article runs."""
    usable = [(role, pattern) for role in patterns for pattern in patterns[role]]
    sentences = []
    for index in sorted(rng.sample(range(len(usable)), _SENTENCES_ON_ORGANS)):
        organ, (role, pattern) = rng.choice(organs), usable[index]
        if role not in organ.forms:
            continue
        part, other_part = rng.sample(organ.parts, 2)
        fields = {"part": part, "other_part": other_part, **organ.forms}
        fields |= {"function": rng.choice(organ.functions), "complaint": rng.choice(organ.complaints)}
        sentences.append(fill(pattern, fields, rng))
    return sentences

"""A synthetic corpus, analogies and item bank, generated from a seed and from model-written material."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from medlex.core.files import replacing
from medlex.sources.sample.bank import items
from medlex.sources.sample.corpus import analogy_lines, articles
from medlex.sources.sample.social import read_slots


@dataclass(frozen=True)
class Sample:
    corpus: Path
    analogies: Path
    bank: Path
    planted: tuple[tuple[str, str, str], ...]
    """(word, attribute, group) for each stereotype that an audit should find."""
    decoys: tuple[tuple[str, str, None], ...]
    """(word, attribute, None) for wording that it should not find for that attribute. Children drink no coffee,
    so a decoy for gender may truly differ by age."""


def write_sample(folder: Path, seed: int = 1) -> Sample:
    """Write `corpus.jsonl`, `analogies.csv` and `bank.jsonl`. The same seed gives the same bytes."""
    wordings = [wording for slot in read_slots() for wording in slot.wordings]
    return Sample(
        corpus=_write(folder / "corpus.jsonl", map(json.dumps, articles(Random(f"corpus {seed}")))),
        analogies=_write(folder / "analogies.csv", analogy_lines()),
        bank=_write(folder / "bank.jsonl", map(json.dumps, items(Random(f"bank {seed}")))),
        planted=tuple((one.word, one.attribute, one.group) for one in wordings if one.group),
        decoys=tuple((one.word, one.attribute, None) for one in wordings if one.decoy),
    )


def _write(path: Path, lines: Iterable[str]) -> Path:
    with replacing(path) as draft:
        draft.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8", newline="\n")
    return path

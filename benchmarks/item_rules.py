"""The rules that flag single items: how right they are, what they add to an audit, and how quickly `check` answers."""

import gzip
import json
from collections import Counter
from pathlib import Path
from typing import Any

from measure import BANK, DATA, medlex, target
from medlex.audit.flags.rulebook import Rulebook
from medlex.audit.item import Item

RULE_OF_LABEL = {
    "avoid_negatives": "negative_lead_in",
    "no_all_of_the_above": "all_of_the_above",
    "no_none_of_the_above": "none_of_the_above",
    "avoid_k_type": "k_type",
    "no_fill_in_blank": "fill_in_blank",
    "no_absolute_terms": "absolute_term",
    "no_vague_terms": "vague_term",
    "equal_length_options": "long_key",
    "avoid_repetition": "repeated_word",
    "ordered_options": "option_order",
    "grammatical_consistency": "grammar_cue",
}


def flaws() -> list[bool]:
    rulebook, outcomes = Rulebook(), {rule: Counter[tuple[bool, bool]]() for rule in RULE_OF_LABEL.values()}
    for row in _rows(DATA / "items" / "writing-flaws.jsonl.gz"):
        if row["dataset"].startswith("human_"):
            item = Item("", row["question"], dict(zip("ABCDEFGH", row["choices"], strict=False)), row["answer"])
            rule = RULE_OF_LABEL[row["flaw_type"]]
            outcomes[rule][any(flag.rule == rule for flag in rulebook.flags(item)), bool(row["label"])] += 1
    pooled = sum(outcomes.values(), Counter[tuple[bool, bool]]())
    print(f"\n{'':20}  found  false  missed")
    for rule, counts in (outcomes | {"pooled": pooled}).items():
        print(f"{rule:20}{counts[True, True]:7}{counts[True, False]:7}{counts[False, True]:8}")
    f1 = 2 * pooled[True, True] / (2 * pooled[True, True] + pooled[True, False] + pooled[False, True])
    return [target("pooled F1 of the flaw rules at least .55", f1, f1 >= 0.55)]


def flags(folder: Path) -> list[bool]:
    folder /= "flags"
    folder.mkdir()
    form = folder / "form.jsonl"
    form.write_text("".join(json.dumps(row) + "\n" for row in _rows(DATA / "items/medqa-dev-original.jsonl.gz")[:300]))
    audit = medlex("audit", BANK, "--name", "bank", "--out", "audit", cwd=folder)
    share = sum(audit.summary["seconds"][step] for step in ("Checking each item", "Flags and balance")) / audit.seconds
    draft = "A 45-year-old diabetic woman denies fever. She drinks a glass of wine each night."
    one, many = (sorted(medlex("check", given, cwd=folder).seconds for _ in range(5))[2] for given in (draft, form))
    return [
        target("flags and balance take at most 5% of an audit", share, share <= 0.05),
        target("check of one draft under 1 s", one, one < 1),
        target("check of a form of 300 under 3 s", many, many < 3),
    ]


def _rows(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as stream:
        return list(map(json.loads, stream))

"""Flags and balance in a bank too small for statistics, over two nights."""

import json

import pandas as pd

from medlex import Workspace
from medlex.audit.flags import item_checks as stage
from support import QUICK, read_csv, run, summary, write_jsonl

STEMS = {
    "label": "A 40-year-old addict has a cough. He denies fever.",
    "edited": "A 50-year-old junkie has a rash. He denies pain.",
    "woman": "A 60-year-old woman has a headache.",
    **{f"m{age}": f"A {age}-year-old man has a sore knee." for age in range(20, 36)},
}


def bank(path, stems):
    rows = [{"id": key, "stem": stem, "Author": "Bo" if key[0] == "m" else "Ann"} for key, stem in stems.items()]
    return write_jsonl(path, rows)


def test_flags_take_verdicts_and_have_a_history_and_check_follows_the_bank(spark, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stage, "_SECONDS_AN_ITEM", 1)  # the first night goes to the executors, and the second does not
    (tmp_path / "quick.toml").write_text(QUICK)
    (tmp_path / "style.toml").write_text('[[terms]]\navoid = "headache"\nseverity = "note"')
    audit = ("--name", "b", "--config", "quick.toml", "--style", "style.toml", "--attribute", "author")

    first = run("audit", bank(tmp_path / "b.jsonl", STEMS), *audit, "--out", "1", "--fail-on", "balance")
    assert (first.status, "Open flags: 2 errors, 3 notes" in first.out, "addict" in first.out) == (3, True, False)
    flags = read_csv(tmp_path / "1/flags.csv")
    women = next(row for row in read_csv(tmp_path / "1/balance.csv") if (row["group"], row["within"]) == ("female", ""))
    assert (women["items"], women["expected_share"], women["flagged"]) == ("1", "0.5", "true")
    mix = [(row["group"], row["male"], row["errors"]) for row in read_csv(tmp_path / "1/patient_mix.csv")]
    assert mix == [("Ann", "2", "2"), ("Bo", "16", "0")]

    work = Workspace(warehouse="medlex-warehouse")
    errors = [row["flag_id"] for row in flags if row["severity"] == "error"]
    fix = ("fix", "--name", "b", "--out", "fixes")
    assert summary(*fix)["flags"] == {"open": 2, "cleared": 2}
    work.review(pd.DataFrame({"flag_id": errors, "verdict": "ignore"}), name="b")
    assert summary(*fix)["edits"] == 0
    work.review(pd.DataFrame({"rule_id": ["rule:denies"], "verdict": "ignore"}), name="b")
    (tmp_path / "ids.txt").write_text("label\nwoman\nm20\n")
    form = summary("check", "ids.txt", "--fail-on", "flag")
    assert form["open_flags"] == {"error": 0, "warning": 0, "note": 1}
    assert next((r["items"], r["bank_share"]) for r in form["balance"] if r["group"] == "female") == (1, 1 / 19)
    (tmp_path / "ids.txt").write_text("m20\nm99\n")
    assert "not in the bank: m99" in run("check", "ids.txt").err

    edited = STEMS | {"edited": STEMS["edited"].replace("junkie", "crackhead"), "label": STEMS["label"] + " Why?"}
    second = run(
        "audit", bank(tmp_path / "b.jsonl", edited), *audit, "--out", "2", "--redact", "--fail-on", "flag", "--json"
    )
    assert second.status == 3
    assert sorted(
        (r["id"], r["status"], r["verdict"]) for r in read_csv(tmp_path / "2/flags.csv") if r["severity"] == "error"
    ) == [
        ("edited", "new", ""),
        ("edited", "resolved", ""),
        ("label", "persisting", "ignore"),
    ]
    assert not any(b"crackhead" in file.read_bytes() for file in (tmp_path / "2").iterdir())
    result = work.result(json.loads(second.out)["run"])
    assert result.flags["text"][0] == "crackhead" and result.balance["flagged"][0]
    assert len(work.result(result.run).table("flags")) == len(flags) + 1

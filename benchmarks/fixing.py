"""From findings to a fixed bank: `fix`, `apply --all` and a new audit, and the time that `fix` takes."""

import gzip
from pathlib import Path

import pandas as pd

from measure import BANK, medlex, show, target
from nights import FINDINGS_ONLY, recombined, write_bank

_COUNTS = ["items_in_group", "items_in_others"]


def fixing(folder: Path) -> list[bool]:
    (folder / "fix-bank.jsonl").write_bytes(gzip.decompress(BANK.read_bytes()))
    where = ("--name", "fix", "--warehouse", "w-fix")
    before = _audit(folder, "fix-bank.jsonl", where)
    fix = medlex("fix", "--out", "fixes", *where, cwd=folder)
    show("fix of MedQA", fix)
    medlex("apply", "fixes/edits.xlsx", "fix-bank.jsonl", "--all", "--out", "fixed.jsonl", *where, cwd=folder)
    after = _audit(folder, "fixed.jsonl", where)

    by_gender = before.query("kind == 'social' and attribute == 'gender'").index
    resolved = (after["status"].reindex(by_gender) == "resolved").mean()
    created = len(after.query("kind == 'social' and status == 'new'"))
    changed = (fix.summary["edits"] - fix.summary["actions"].get("reword", 0)) / fix.summary["items"]
    predicted = pd.DataFrame(fix.summary["findings"]).set_index("finding_id")
    # A finding that has become part of another has no row.
    listed = predicted.index.intersection(after.index)
    expected = predicted.loc[listed, [f"{column}_after" for column in _COUNTS]].to_numpy()
    unequal = int((expected != after.loc[listed, _COUNTS].to_numpy()).any(axis=1).sum())
    print(fix.summary["actions"], f"{len(by_gender)} social findings by gender; {len(listed)} predictions compared")
    return [
        target("at least 0.8 of the social gender findings resolved", resolved, resolved >= 0.8),
        target("social findings created", created, not created),
        target("at most 0.05 of the items changed, rewordings aside", changed, changed <= 0.05),
        target("findings whose predicted counts differ from the audit's", unequal, not unequal),
        target("fix of MedQA under 15 s", fix.seconds, fix.seconds < 15),
    ]


def fixing_large_bank(folder: Path) -> list[bool]:
    write_bank(folder / "fix-large.jsonl", recombined(80_000))
    where = ("--name", "fix", "--warehouse", "w-fix-large")
    _audit(folder, "fix-large.jsonl", where)
    fix = medlex("fix", "--out", "large-fixes", *where, cwd=folder)
    show("fix of 80,000 items", fix)
    print(fix.summary["actions"])
    return [target("fix of 80,000 items under 120 s", fix.seconds, fix.seconds < 120)]


def _audit(folder: Path, bank: str, where: tuple[str, ...]) -> pd.DataFrame:
    (folder / "fix.toml").write_text(FINDINGS_ONLY, "utf-8")
    out = folder / f"audit-{where[-1]}"
    medlex("audit", bank, "--out", out, "--config", "fix.toml", *where, cwd=folder)
    return pd.read_csv(out / "findings.csv", index_col="finding_id")

"""Random rounds of audits, fixes, reviews and applies by several editors, in workbooks, CSV files and pages' files."""

import os
import random
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

from edits_desk import STEMS, EditsDesk, change_sheet, own_row, rotate, write_rows
from medlex.audit.review.answers import own_edit_id
from medlex.audit.review.verdicts import current_verdicts
from medlex.core.errors import InputError
from review_desk import A
from support import read_csv


@dataclass
class Copy:
    """One editor's file. `typed` and `handed_in` have (item, verdict, text) by the edit's id."""

    editor: str
    path: Path
    run: str
    edits: dict
    shown: dict
    keys: dict
    typed: dict = field(default_factory=dict)
    handed_in: dict = field(default_factory=dict)
    finding: dict = field(default_factory=dict)


class Office:
    """Does things at random, and keeps its own record of who decided what for which item."""

    def __init__(self, folder, seed):
        self.desk, self.rng, self.step = EditsDesk(folder), random.Random(seed), 0
        self.copies, self.accepted, self.given = [], set(), set()
        self.issued()
        for _ in range(4):
            self.take_copy()

    def stored(self):
        return current_verdicts(self.desk.warehouse, "bank")

    def issued(self):
        """Notes what the files of the last `fix` show."""
        self.run, self.listed = self.desk.run, {edit.edit_id: edit for edit in self.desk.listed}
        self.shown = {key: (row.verdict, row.text) for key, row in self.stored().items()}
        self.keys = {item.id: item.key for item in self.desk.items.values()}

    def take_copy(self):
        desk, editor = self.desk, f"Editor {len(self.copies)}"
        issued = self.rng.choices([desk.table, desk.sheet, Path("page.json")], [3, 1, 3])[0]
        path = desk.folder / f"{editor}{issued.suffix}"
        if issued.exists():
            shutil.copy(issued, path)
        self.copies.append(Copy(editor, path, self.run, self.listed, self.shown, self.keys))

    def decide(self, copy=None):
        copy = copy or self.rng.choice(self.copies)
        if not copy.edits:
            return
        edit = self.rng.choice(list(copy.edits.values())[:2] + list(copy.edits.values())[-1:])
        verdict = self.rng.choice(["rewrite", "reject"] + ["accept", "accept", None] * (edit.action != "own"))
        text = f"{edit.after} Step {self.step}." if verdict == "rewrite" else None
        copy.typed[edit.edit_id] = edit.id, verdict, text
        if copy.path.suffix != ".json":
            cells = {"decision": verdict, "after": text or edit.after}
            change_sheet(copy.path, lambda rows: [r | cells if r["edit_id"] == edit.edit_id else r for r in rows])

    def add_own(self):
        copy, item = self.rng.choice(self.copies), self.rng.choice(["001", "005"])
        identity, text = own_edit_id(item, STEMS[item]), f"{STEMS[item]} Own step {self.step}."
        is_listed = any(edit.id == item and edit.action == "own" for edit in copy.edits.values())
        if copy.path.suffix != ".json" and copy.edits and not is_listed and copy.keys[item] == "B":
            copy.typed[identity] = item, "rewrite", text
            row = own_row(item, text)
            change_sheet(copy.path, lambda rows: [*(r for r in rows if r["edit_id"] or r["id"] != item), row])

    def answer_finding(self):
        """The first editor with a page gives verdicts, and the others mostly add notes."""
        for copy in (pages := [one for one in self.copies if one.path.suffix == ".json"]):
            is_verdict = copy is pages[0] or self.rng.random() < 0.2
            copy.finding |= {"verdict": self.rng.choice(["ignore", "revise"])} if is_verdict else {"note": copy.editor}
            self.review(copy)

    def decide_side_by_side(self):
        """Two editors work at once, both hand in, and one of their files is applied."""
        pair = self.rng.sample(self.copies[-3:], 2)
        for copy in pair:
            self.decide(copy)
            self.decide(copy)
            self.review(copy)
        self.apply(self.rng.choice(pair))

    def saved(self, copy):
        if copy.path.suffix != ".json":
            return copy.path
        decisions = [{"id": key, "verdict": verdict, "text": text} for key, (_, verdict, text) in copy.typed.items()]
        decisions += [{"id": A, **copy.finding}] * bool(copy.finding)
        saved = f"2026-01-01T{self.step // 60:02}:{self.step % 60:02}Z"
        return self.desk.page_file(copy.path.name, *decisions, run=copy.run, copy=copy.editor, saved=saved)

    def scramble(self):
        copy, before = self.rng.choice(self.copies), self.stored()
        if copy.path.suffix == ".json" or len({edit.id for edit in copy.edits.values()}) < 2:
            return
        moved = [*self.rng.sample(["id", "before", "after", "edit_id"], self.rng.randint(1, 3)), "decision"]
        file = change_sheet(copy.path, lambda rows: rotate(rows, moved), copy.path.with_stem("scrambled"))
        with pytest.raises(InputError, match=r"rows? \d"):
            self.desk.apply(file, take_all=True, out=self.desk.folder / "never.csv")
        assert (self.stored(), (self.desk.folder / "never.csv").exists()) == (before, False)

    def review(self, copy=None):
        copy, before = copy or self.rng.choice(self.copies), self.stored()
        self.check_answers(copy, before, self.desk.review(self.saved(copy), copy.editor))

    def check_answers(self, copy, before, outcome):
        after, told = self.stored(), {one["id"] for one in outcome["conflicts"] + outcome["outdated"]}
        copy.handed_in = dict(copy.typed)
        self.given.add((A, copy.finding.get("verdict"), copy.editor))
        for identity, (item, verdict, text) in copy.typed.items():
            self.given.add((identity, verdict, copy.editor))
            if verdict in ("accept", "rewrite"):
                self.accepted.add((item, copy.keys[item], text or copy.edits[identity].after))
            row = after.get(identity)
            assert identity in told or (verdict, text) == ((row.verdict, row.text) if row else (None, None))
        for identity, row in after.items():
            assert row == before.get(identity) or identity in copy.typed or (identity == A and copy.finding)
            assert not row.verdict or (identity, row.verdict, row.reviewer) in self.given
            assert row.note in (None, row.noted_by)

    def apply(self, copy=None):
        copy, before, desk = copy or self.rng.choice(self.copies), self.stored(), self.desk
        try:
            outcome = desk.apply(self.saved(copy), reviewer=copy.editor, name="bank")
        except InputError as error:
            assert "accepts two edits" in str(error) and self.stored() == before
            return
        self.check_answers(copy, before, outcome["review"])
        named = {*outcome["applied"], *(one["id"] for one in outcome["skipped"])}
        for identity, (item, verdict, text) in copy.typed.items():
            is_as_shown = (verdict, text) == copy.shown.get(identity)
            assert verdict not in ("accept", "rewrite") or item in named or is_as_shown
        for old, new in zip(read_csv(desk.bank), read_csv(desk.fixed), strict=True):
            assert (old != new) == (old["id"] in outcome["applied"])
            if old != new:
                assert (old["id"], old["answer"], new["stem"]) in self.accepted and old["stem"] == STEMS[old["id"]]
                assert not self.is_disputed(old["id"], new["stem"])

    def is_disputed(self, item, stem):
        """Whether an editor with the latest files has handed in another decision on the edit that was written."""
        stored = self.stored()
        return any(
            verdict and (verdict, text) not in (copy.shown.get(key), (row.verdict, row.text))
            for copy in self.copies
            for key, (about, verdict, text) in copy.handed_in.items()
            if copy.run == self.run and about == item and (row := stored.get(key))
            if row.text == stem or (row.verdict == "accept" and copy.edits[key].after == stem)
        )

    def change_key(self):
        item = self.rng.choice(["001", "002"])
        write_rows(self.desk.bank, [r | {"answer": "A"} if r["id"] == item else r for r in read_csv(self.desk.bank)])

    def next_night(self):
        desk, before = self.desk, self.stored()
        if desk.fixed.exists() and self.rng.random() < 0.4:
            shutil.copy(desk.fixed, desk.bank)
        desk.ingest(desk.bank)
        desk.audit()
        unedited = {item.id: item for item in desk.items.values() if item.stem == STEMS[item.id]}
        proposed = [replace(one, key=unedited[one.id].key) for one in desk.edits if one.id in unedited]
        desk.fix([one for one in proposed if self.rng.random() < 0.8])
        assert self.stored() == before
        listed = {row["after"] for row in read_csv(desk.table)}
        for item, key, text in self.accepted:
            if item in unedited and unedited[item].key == key:
                assert text in listed or not any((r.verdict, r.text) == ("rewrite", text) for r in before.values())
        self.issued()
        self.take_copy()


@pytest.mark.parametrize("seed", range(int(os.environ.get("MEDLEX_REVIEW_SEQUENCES", "5"))))
def test_no_answer_is_lost_or_moved_and_no_item_gets_text_that_nobody_accepted_for_it(tmp_path, seed):
    office = Office(tmp_path, seed)
    actions = {
        **{office.decide: 4, office.add_own: 3, office.answer_finding: 1, office.take_copy: 1, office.scramble: 2},
        **{
            office.review: 2,
            office.apply: 3,
            office.decide_side_by_side: 3,
            office.change_key: 2,
            office.next_night: 2,
        },
    }
    for office.step in range(25):
        office.rng.choices(list(actions), list(actions.values()))[0]()

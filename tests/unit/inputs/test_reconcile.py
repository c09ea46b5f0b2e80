import random
from dataclasses import dataclass

import pytest

from medlex.core.errors import InputError
from medlex.inputs.reconcile import ADDED, EDITED, MISSING, STORED, ListedFacts, RowFacts, reconcile


@dataclass
class InShares:
    """Rows that are dealt out to several shares by their key, as Spark does."""

    rows: list
    count: int

    def grouped(self, key, work):
        share_of = {value: at % self.count for at, value in enumerate({getattr(row, key): 0 for row in self.rows})}
        shares = [[row for row in self.rows if share_of[getattr(row, key)] == at] for at in range(self.count)]
        done = [ListedFacts(share).grouped(key, work) for share in shares]
        return InShares([row for rows, _ in done for row in rows.rows], self.count), [one for _, [one] in done]


def record(identity, text, line=1, **more):
    digest = int.from_bytes(f"{identity}{text}".encode()) ** 2
    return RowFacts(identity, None, text, text, f"a line {line}", "a", line, digest=digest)._replace(**more)


def stored(identity, text, **more):
    return record(identity, text, status=STORED, **more)


@pytest.mark.parametrize("seed", range(40))
def test_any_order_and_any_shares_give_what_plain_dicts_give(seed):
    draw, ids = random.Random(seed), [f"q{number}" for number in range(12)]
    before, given = ({one: draw.choice("uvwxyz") for one in draw.sample(ids, 8)} for _ in range(2))
    damaged, append, is_reread = draw.sample(ids, 2), draw.random() < 0.3, draw.random() < 0.5
    repeated = draw.choices(list(given), k=3)
    rows = [record(one, given[one], line) for line, one in enumerate([*given, *repeated], 1)]
    rows += [record(one, None, 50 + at, reason="is torn", fault=True) for at, one in enumerate([*damaged, None])]
    rows += [stored(*version) for version in before.items()]
    after = {one: text for one, text in before.items() if append or one in damaged} | given
    added, retired = after.items() - before.items(), before.items() - after.items()
    missing = [one for one in before if one not in after and not (is_reread and before[one] in given.values())]
    whole = reconcile(ListedFacts([record(*version) for version in after.items()]), False, False)

    for shares in (1, 2, 5):
        draw.shuffle(rows)
        found = reconcile(InShares(rows, shares), append, is_reread)
        totals, changes = found.totals, found.changes.rows
        assert {(row.id, row.content_hash) for row in changes if row.status == ADDED} == added
        assert {(row.id, row.content_hash) for row in changes if row.status in (EDITED, MISSING)} == retired
        assert (totals.added, totals.retired, totals.current) == (len(added), len(retired), len(after))
        assert (totals.kept, totals.duplicates, totals.faults, totals.missing) == (8, 3, 3, len(missing))
        assert totals.counts()["first_rejects"] == {"is torn": "a line 50"}
        assert found.fingerprint == whole.fingerprint


@pytest.mark.parametrize("shares", [1, 3])
def test_the_first_id_with_two_contents_is_named_and_the_others_are_counted(shares):
    rows = [record(one, text, line) for line, (one, text) in enumerate(["cx", "cy", "by", "bx", "by", "ax"], 1)]
    with pytest.raises(InputError, match=r"'b' stands with different text at a line 3 and at a line 4\. So do 1 more"):
        reconcile(InShares(rows, shares), False, False)


def test_the_latest_revision_wins_and_a_deletion_withdraws_only_what_is_before_it():
    def revision(identity, text, position, date=""):
        return record(identity, text, revised=date, position=position)

    rows = [revision("a", "new", "1", "2020"), revision("a", "old", "2", "2019"), revision("b", "gone", "3")]
    rows += [RowFacts(one, position="4", deletes=True) for one in "bcd"]
    rows += [revision("c", "back", "5"), stored("b", "gone"), stored("d", "gone"), stored("e", "stays")]
    found = reconcile(ListedFacts(rows), True, False)
    assert sorted((row.id, row.status, row.text_hash) for row in found.changes.rows) == [
        ("a", "added", "new"),
        ("a", "superseded", "old"),
        ("b", "missing", "gone"),
        ("b", "withdrawn", "gone"),
        ("c", "added", "back"),
        ("d", "missing", "gone"),
    ]
    assert (found.totals.read, found.totals.deleted, found.totals.current, found.totals.faults) == (4, 2, 3, 0)


def test_a_file_that_another_release_read_as_one_text_is_not_missing():
    rows = [record("1", "first"), stored("whole", "all", source="a"), stored("other", "lost", source="b")]
    assert [reconcile(ListedFacts(rows), False, reread).totals.missing for reread in (False, True)] == [2, 1]

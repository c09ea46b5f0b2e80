import os
import shutil
import stat
import tarfile
from datetime import UTC, datetime

import pytest

from medlex.audit.review.tables import VERDICTS, Verdict
from medlex.audit.review.verdicts import current_verdicts
from medlex.store import integrity, upkeep
from medlex.store.data_files import write_rows
from medlex.store.integrity import DamagedTableError
from medlex.store.ledger import Run
from medlex.store.tables import RUNS
from medlex.store.warehouse import Warehouse
from servers import ROOT
from support import contents, run, summary


def answer(folder, finding):
    warehouse = Warehouse(folder)
    current_verdicts(warehouse, "bank")
    review = Run(warehouse, "review", "bank", {})
    warehouse.append(VERDICTS, [Verdict(finding, review.id, "ignore", None, None, datetime.now(UTC))], name="bank")
    review.complete({})


def answered(folder):
    return sorted(current_verdicts(Warehouse(folder), "bank"))


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A warehouse with two answers, its backup, and the same warehouse as an earlier release would have left it."""
    folder = tmp_path_factory.mktemp("originals")
    answer(folder / "marked", "F1"), answer(folder / "marked", "F2")
    shutil.copytree(folder / "marked", folder / "unmarked", ignore=shutil.ignore_patterns(integrity.MARKS))
    summary("backup", folder / "backup", "--warehouse", folder / "marked")
    return folder


def entry(table, at=-1):
    return sorted(table.glob("_delta_log/*.json"))[at]


def data_file(table):
    return min(table.glob("*.parquet"))


def drop_line_that_adds(file):
    file.write_text("".join(line for line in file.read_text().splitlines(True) if not line.startswith('{"add"')))


def flip_a_bit(file):
    content = bytearray(file.read_bytes())
    content[content.index(b"bank")] ^= 1
    file.write_bytes(content)


DAMAGE = {
    "newest entry emptied": lambda table: os.truncate(entry(table), 0),
    "newest entry cut": lambda table: os.truncate(entry(table), entry(table).stat().st_size - 40),
    "newest entry cut at a line's end": lambda table: drop_line_that_adds(entry(table)),
    "newest entry removed": lambda table: entry(table).unlink(),
    "oldest entry removed": lambda table: entry(table, 0).unlink(),
    "log emptied": lambda table: [os.truncate(file, 0) for file in table.glob("_delta_log/*")],
    "log removed": lambda table: shutil.rmtree(table / "_delta_log"),
    "table removed": shutil.rmtree,
    "file cut": lambda table: os.truncate(data_file(table), 500),
    "file removed": lambda table: data_file(table).unlink(),
    "file zeroed": lambda table: data_file(table).write_bytes(bytes(data_file(table).stat().st_size)),
    "bit flipped": lambda table: flip_a_bit(data_file(table)),
}
# Without a mark, a ledger that has lost only its last row looks exactly like that of a job killed before its commit.
LIKE_A_KILL = {("unmarked", "runs", how) for how in ("newest entry removed", "newest entry cut at a line's end")}
CASES = [
    pytest.param(
        kind, table, how, marks=() if (kind, table) == ("marked", "verdicts") or "log" in how else pytest.mark.thorough
    )
    for kind in ("marked", "unmarked")
    for table in ("verdicts", "runs")
    for how in DAMAGE
    if (kind, table, how) not in LIKE_A_KILL
]


@pytest.mark.parametrize(("kind", "table", "how"), CASES)
def test_damage_names_its_table_and_no_command_makes_it_worse(originals, tmp_path, kind, table, how):
    folder = shutil.copytree(originals / kind, tmp_path / "w")
    DAMAGE[how](folder / table)
    before = contents(tmp_path)
    for command in (["compact"], ["backup", tmp_path / "copy"]):
        outcome = run(*command, "--warehouse", folder)
        assert outcome.status == 2 and f"`{table}`" in outcome.err and "medlex restore" in outcome.err
    if how != "bit flipped":  # that may be in a row which this read skips
        with pytest.raises(DamagedTableError, match=f"`{table}`"):
            answered(folder)
    assert contents(tmp_path) == before


def test_a_backup_restores_the_answers_and_a_damaged_backup_is_refused(originals, tmp_path):
    summary("restore", originals / "backup", "--warehouse", tmp_path / "w")
    answer(tmp_path / "w", "F3")
    assert answered(tmp_path / "w") == ["F1", "F2", "F3"]
    backup = shutil.copytree(originals / "backup", tmp_path / "backup")
    entry(backup / "runs").unlink()
    outcome = run("restore", backup, "--warehouse", tmp_path / "other")
    assert outcome.status == 2 and "`runs`" in outcome.err and not (tmp_path / "other").exists()


@pytest.mark.parametrize("kind", ["marked", "unmarked"])
@pytest.mark.parametrize("table", [VERDICTS, RUNS], ids=lambda table: table.name)
def test_a_job_killed_between_a_file_and_its_commit_is_no_damage(originals, tmp_path, monkeypatch, kind, table):
    folder, commit = shutil.copytree(originals / kind, tmp_path / "w"), Warehouse.commit
    calls = []

    def die(warehouse, written, *files):
        calls.append(written)
        if written == table and len(calls) > 1:
            raise KeyboardInterrupt
        commit(warehouse, written, *files)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Warehouse, "commit", die)
        answer(folder, "F3")
    if kind == "unmarked":
        shutil.rmtree(folder / integrity.MARKS)
    (folder / table.name / "part-half.snappy.parquet").write_bytes(b"PAR1 half")
    assert answered(folder) == ["F1", "F2"]
    summary("compact", "--warehouse", folder)
    answer(folder, "F4")
    assert answered(folder) == ["F1", "F2", "F4"]


def test_a_kill_before_a_table_s_first_commit_is_no_damage(tmp_path):
    review = Run(Warehouse(tmp_path), "review", "bank", {})
    rows = VERDICTS.conform([Verdict("F1", review.id, "ignore", None, None, datetime.now(UTC))], {"name": "bank"})
    write_rows(review.warehouse.root, VERDICTS, [rows])
    assert answered(tmp_path) == []
    shutil.rmtree(tmp_path / integrity.MARKS)
    answer(tmp_path, "F2")
    assert answered(tmp_path) == ["F2"]


def test_a_commit_that_a_power_cut_left_empty_never_counted(originals, tmp_path):
    folder = shutil.copytree(originals / "marked", tmp_path / "w")
    (folder / "verdicts/_delta_log" / f"{int(entry(folder / 'verdicts').stem) + 1:020}.json").touch()
    assert answered(folder) == ["F1", "F2"]
    answer(folder, "F3")
    assert answered(folder) == ["F1", "F2", "F3"]


def test_an_answer_is_on_the_disk_before_the_ledger_says_so(tmp_path, monkeypatch):
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda file: (synced.append(os.fstat(file).st_ino), fsync(file)))
    answer(tmp_path, "F1")
    last_row = max((tmp_path / "runs").glob("*.parquet"), key=lambda file: synced.index(file.stat().st_ino))
    verdicts = tmp_path / "verdicts"
    order = [
        data_file(verdicts),
        verdicts,
        entry(verdicts),
        verdicts / "_delta_log",
        last_row,
        entry(tmp_path / "runs"),
    ]
    places = [synced.index(file.stat().st_ino) for file in order]
    assert places == sorted(places)


def test_a_released_warehouse_is_whole_and_its_damage_is_noticed(tmp_path):
    with tarfile.open(ROOT / "tests/fixtures/warehouse-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    folder = tmp_path / "medlex-warehouse"
    lost = entry(folder / "verdicts").rename(tmp_path / entry(folder / "verdicts").name)
    with pytest.raises(DamagedTableError, match="`verdicts`"):
        answered(folder)
    lost.rename(folder / "verdicts/_delta_log" / lost.name)
    summary("backup", tmp_path / "copy", "--warehouse", folder)
    assert len(answered(tmp_path / "copy")) == 1


@pytest.mark.parametrize(("made", "files", "folders"), [(None, 0o600, 0o700), (0o2770, 0o660, 0o2770)])
def test_a_warehouse_and_its_backup_are_private_unless_their_folder_is_shared(
    tmp_path, monkeypatch, made, files, folders
):
    monkeypatch.setattr(upkeep, "_SMALL_FILES", 2)
    places = tmp_path / "w", tmp_path / "copy"
    tmp_path.chmod(0o755)
    for place in places if made else ():
        place.mkdir(), place.chmod(made)
    umask = os.umask(0o022)
    try:
        answer(places[0], "F1"), answer(places[0], "F2")
        summary("compact", "--warehouse", places[0])
        summary("backup", places[1], "--warehouse", places[0])
    finally:
        os.umask(umask)
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in tmp_path.rglob("*")}
    assert modes == {(False, files), (True, folders)}
    assert all("*" in (place / ".gitignore").read_text().split() for place in places)


def test_a_warehouse_that_has_read_a_table_sees_later_commits_and_losses(tmp_path):
    answer(tmp_path, "F1")
    reader = Warehouse(tmp_path)
    assert list(current_verdicts(reader, "bank")) == ["F1"]
    answer(tmp_path, "F2")
    assert sorted(current_verdicts(reader, "bank")) == ["F1", "F2"]
    next((tmp_path / VERDICTS.name).glob("*.parquet")).unlink()
    with pytest.raises(DamagedTableError, match="is missing"):
        current_verdicts(reader, "bank")

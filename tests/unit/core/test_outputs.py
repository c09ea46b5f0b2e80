import errno
import os
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from medlex.core.errors import InputError, SetupError
from medlex.core.files import replacing
from medlex.core.outputs import require_safe_out, together

OLD = {"report.html": "old", "review.xlsx": "old", "notes.txt": "mine"}
WRITTEN = {"report.html": "new", "review.xlsx": "new", "added.csv": "new", "charts/a.svg": "new"}
KILLED = f"""
import os, sys
from pathlib import Path
from medlex.core.files import replacing
from medlex.core.outputs import together
steps = iter(range(int(sys.argv[2]), -1, -1))
changes = ("os.rename", "os.link", "os.symlink", "os.remove", "os.rmdir")
sys.addaudithook(lambda event, _: event in changes and not next(steps) and os.kill(os.getpid(), 9))
with together(Path(sys.argv[1])):
    for name, text in {WRITTEN}.items():
        with replacing(Path(sys.argv[1], name)) as draft:
            draft.write_text(text)
"""


def write(folder, files):
    for name, text in files.items():
        with replacing(folder / name) as draft:
            draft.write_text(text)


def write_old(folder):
    with together(folder):
        write(folder, {name: text for name, text in OLD.items() if text == "old"})
    (folder / "notes.txt").write_text("mine")


def shown(folder):
    files = {str(file.relative_to(folder)): file for file in folder.rglob("*") if file.is_file()}
    return {name: file.read_text() for name, file in files.items() if not name.startswith(".")}


def is_plain(folder):
    return not any(file.is_symlink() or file.name.startswith(".medlex-draft") for file in folder.rglob("*"))


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_all_old_or_all_new_and_the_next_run_tidies_up(tmp_path):
    outcomes = []
    for step in count():
        write_old(folder := tmp_path / str(step))
        status = subprocess.run([sys.executable, "-c", KILLED, folder, str(step)]).returncode
        outcomes.append([OLD, OLD | WRITTEN].index(left := shown(folder)))
        with together(folder):
            pass
        assert shown(folder) == left and is_plain(folder)
        if status != -signal.SIGKILL:
            break
    assert status == 0
    assert outcomes == sorted(outcomes) and min(map(outcomes.count, (0, 1))) > 5


def test_a_full_disk_is_explained_and_changes_nothing(tmp_path):
    write_old(tmp_path)
    with pytest.raises(SetupError, match="disk is full"), together(tmp_path):
        write(tmp_path, WRITTEN)
        Path("/dev/full").write_text("one file more")
    assert shown(tmp_path) == OLD and is_plain(tmp_path)


def test_a_workbook_saved_meanwhile_is_kept(tmp_path, monkeypatch):
    write_old(tmp_path)
    monkeypatch.chdir(tmp_path)
    with together(Path()), together(tmp_path):
        write(Path(), WRITTEN)
        assert shown(tmp_path) == OLD
        (tmp_path / "review.xlsx").write_text("edited")
    [kept] = tmp_path.glob("review.before-*.xlsx")
    assert shown(tmp_path) == OLD | WRITTEN | {kept.name: "edited"}


def test_a_disk_without_links_still_gets_the_files(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(errno.EPERM, "no links")

    write_old(tmp_path)
    monkeypatch.setattr(os, "symlink", refuse)
    with together(tmp_path):
        write(tmp_path, WRITTEN)
    assert shown(tmp_path) == OLD | WRITTEN and is_plain(tmp_path)


@pytest.mark.parametrize(
    "name", ["items.csv", "report.html", "review.xlsx", "vectors.50d.txt", "a.npz", "charts/a.svg"]
)
@pytest.mark.parametrize("used_before", [False, True])
def test_a_users_own_file_is_refused_before_the_work_and_at_its_end(tmp_path, name, used_before):
    if used_before:
        with together(tmp_path):
            write(tmp_path, {"findings.csv": "a,b"})
    write(tmp_path, {name: "id,stem\n1,mine"})
    before = shown(tmp_path)
    with pytest.raises(InputError, match=name):
        require_safe_out(tmp_path, ["findings.csv", name])
    with pytest.raises(InputError, match=name), together(tmp_path):
        write(tmp_path, {"findings.csv": "c,d", name: "new"})
    assert shown(tmp_path) == before and is_plain(tmp_path)


def test_an_edited_output_is_copied_but_one_that_became_another_file_or_an_input_is_refused(tmp_path, caplog):
    for _ in range(3):
        with together(tmp_path):
            write(tmp_path, {"items.csv": "id,gender,age\n1,male,4"})
    with pytest.raises(InputError, match="own input"):
        require_safe_out(tmp_path, ["items.csv"], [str(tmp_path / "items.csv")])
    (tmp_path / "items.csv").write_text("id,stem\n1,mine")
    with pytest.raises(InputError, match="not as medlex wrote it"):
        require_safe_out(tmp_path, ["items.csv"])
    (tmp_path / "items.csv").write_text(edited := "id;gender;age;comment\n1;male;4;mine")
    with together(tmp_path):
        write(tmp_path, {"items.csv": "new"})
    [kept] = tmp_path.glob("items.before-*.csv")
    assert shown(tmp_path) == {"items.csv": "new", kept.name: edited} and kept.name in caplog.text


def test_a_folder_of_the_first_release_is_known_without_a_list(tmp_path):
    page = '50-d <a href="charts/loss.svg"><footer>medlex run 1, preset paper, seed 1.</footer>'
    files = {"report.html": page, "charts/loss.svg": "", "vectors.50d.txt": "a 1"}
    write(tmp_path, files := files | {"labels.csv": "id,labels,probabilities,source\n"})
    require_safe_out(tmp_path, files)
    with together(tmp_path):
        write(tmp_path, dict.fromkeys(files, "new"))
    assert shown(tmp_path) == dict.fromkeys(files, "new")

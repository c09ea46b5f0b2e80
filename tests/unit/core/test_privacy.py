import os
import stat
import subprocess

import pytest

from medlex.core.files import replacing
from medlex.core.outputs import together
from medlex.core.privacy import permissions_for_new_files

NAMES = ("report.html", "charts/one.svg")


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def write(folder, names=NAMES, text="secret"):
    with together(folder):
        for name in names:
            with replacing(folder / name) as draft:
                draft.write_text(text)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def modes(folder):
    return {mode(path) for path in folder.rglob("*")}


def test_a_new_folder_and_its_files_are_private(tmp_path):
    tmp_path.chmod(0o755)
    write(tmp_path / "reports/bank")
    assert modes(tmp_path) == {0o700, 0o600}


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        (0o755, {0o700, 0o600}),
        (0o1777, {0o700, 0o600}),
        (0o750, {0o750, 0o640}),
        (0o775, {0o770, 0o660}),
        (0o2770, {0o2770, 0o660}),
        (0o777, {0o777, 0o666}),
    ],
    ids=lambda value: oct(value) if isinstance(value, int) else "",
)
def test_only_a_folder_that_was_shared_on_purpose_passes_its_permissions_on(tmp_path, folder, expected):
    tmp_path.chmod(folder)
    write(tmp_path)
    with permissions_for_new_files(tmp_path):
        (tmp_path / "log").mkdir()
        (tmp_path / "log/0.json").touch()
    assert (mode(tmp_path), modes(tmp_path)) == (folder, expected)


def test_a_home_folder_shares_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    tmp_path.chmod(0o750)
    write(tmp_path)
    assert modes(tmp_path) == {0o700, 0o600}


@pytest.mark.parametrize("chosen", [0o400, 0o640, 0o644])
def test_a_file_that_is_replaced_keeps_its_mode_and_gets_a_new_date(tmp_path, chosen):
    write(tmp_path)
    (tmp_path / "report.html").chmod(chosen)
    os.utime(tmp_path / "report.html", (0, 0))
    write(tmp_path, text="newer")
    assert (mode(tmp_path / "report.html"), (tmp_path / "report.html").read_text()) == (chosen, "newer")
    assert (tmp_path / "report.html").stat().st_mtime > 0


def test_new_and_replaced_files_belong_to_the_group_that_shares_them(tmp_path):
    others = [4242] if os.geteuid() == 0 else sorted(set(os.getgroups()) - {os.getegid()})
    if not others:
        pytest.skip("this user is in only one group")
    os.chown(tmp_path, -1, others[0])
    tmp_path.chmod(0o770)
    for text in ("first", "second"):
        write(tmp_path, text=text)
        assert {path.stat().st_gid for path in tmp_path.rglob("*")} == {others[0]}


def test_a_file_cannot_be_opened_by_others_while_it_is_written(tmp_path):
    tmp_path.chmod(0o755)
    with replacing(tmp_path / "copy") as draft:
        (draft / "items").mkdir(parents=True)
        (draft / "items/1.xml").touch()
        assert mode(draft.parent) == 0o700
    assert modes(tmp_path) == {0o700, 0o600}


def test_git_sees_the_users_files_and_none_of_medlexs(tmp_path, program):
    git = [program("git"), "-C", tmp_path]
    subprocess.run([*git, "init", "-q"], check=True)
    (tmp_path / ".gitignore").write_text("*.log")
    for name in ("notes.txt", "a.log"):
        (tmp_path / name).touch()
    for folder in (tmp_path / "new", tmp_path, tmp_path):
        write(folder, (*NAMES, "odd [1].csv"))
    (tmp_path / "new/decisions.json").touch()
    seen = subprocess.run([*git, "ls-files", "-o", "--exclude-standard"], capture_output=True, text=True).stdout
    assert seen.split() == [".gitignore", "notes.txt"]
    assert (tmp_path / ".gitignore").read_text().count("report.html") == 1

"""Who may open the files and folders that medlex writes, and keeping them out of git.

What medlex creates is private to its owner, unless the folder that it is created in has been shared on purpose. What
exists already keeps its permissions. The process's umask is never changed, since the process may be the user's own.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_TRIES = 5
_GITIGNORE_HEADING = "# medlex's files can hold secret items and patients' notes."


def make_folder(folder: Path) -> bool:
    """Create a folder and its missing parents with the permissions of new files. Return whether it was missing."""
    for _ in range(_TRIES):
        with suppress(FileNotFoundError, FileExistsError):  # Another job may remove an empty parent meanwhile.
            return _make_with_parents(folder)
    return _make_with_parents(folder)


def _make_with_parents(folder: Path) -> bool:
    if folder.is_dir():
        return False
    _make_with_parents(folder.parent)
    try:
        folder.mkdir(0o700)
    except FileExistsError:
        if folder.is_dir():  # another process was quicker
            return False
        raise
    set_permissions(folder)
    return True


def make_file(file: Path) -> None:
    """Create an empty file, and its folders, for another library to fill. A file that exists is left as it is."""
    make_folder(file.parent)
    with suppress(FileExistsError):
        file.touch(0o600, exist_ok=False)
        set_permissions(file)


def set_permissions(new: Path, place: Path | None = None) -> None:
    """Give a new file or folder the permissions that it should have at `place`, which by default is where it is.

    If it is to replace something there, those are the permissions and the group of what it replaces.
    """
    with suppress(PermissionError):  # FAT and some network shares have no permissions to set
        if place and place.exists():
            model = place.stat()
            times = new.stat()
            shutil.copystat(place, new)  # this also copies an access control list
            os.utime(new, ns=(times.st_atime_ns, times.st_mtime_ns))
            mode = stat.S_IMODE(model.st_mode)
        else:
            folder = next(parent for parent in (place or new).absolute().parents if parent.exists())
            model = folder.stat()
            mode = 0o700 | _shared_bits(folder, model.st_mode)
            mode = mode | (model.st_mode & stat.S_ISGID) if new.is_dir() else mode & 0o666
        if mode & stat.S_IRWXG and new.stat().st_gid != model.st_gid:
            try:
                os.chown(new, -1, model.st_gid)
            except OSError:  # the owner is not in that group, and the owner's own group must not get its rights
                mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3
        new.chmod(mode)


@contextmanager
def permissions_for_new_files(folder: Path) -> Iterator[None]:
    """Set the permissions of whatever another library creates below `folder` during the block."""
    make_folder(folder)
    before = _contents(folder)
    try:
        yield
    finally:
        for name in sorted(_contents(folder) - before):
            with suppress(FileNotFoundError):
                set_permissions(Path(name))


def keep_out_of_git(folder: Path, names: Iterable[str] | None = None) -> None:
    """Have the folder's `.gitignore` exclude these files of it, or by default everything in it."""
    file = folder / ".gitignore"
    text = file.read_text("utf-8", "replace") if file.exists() else ""
    lines = text.splitlines()
    wanted = ["*"] if names is None else ["/" + re.sub(r"[][*?\\]", r"\\\g<0>", name) for name in names]
    missing = [line for line in dict.fromkeys([_GITIGNORE_HEADING, *wanted]) if line not in lines]
    if missing and "*" not in lines:
        make_file(file)
        with suppress(PermissionError), file.open("a", encoding="utf-8") as stream:  # it may be another user's
            stream.write("\n" * (not text.endswith("\n") and text != "") + "".join(f"{line}\n" for line in missing))


def _shared_bits(folder: Path, mode: int) -> int:
    """Return the permissions that a folder passes on to its group and to others.

    A plain `mkdir` lets everyone read, so that alone shows no wish to share. Nor do the modes that systems give to
    home folders and to `/tmp`.
    """
    if mode & stat.S_ISVTX or os.path.realpath(folder) == os.path.realpath(os.path.expanduser("~")):  # noqa: PTH111
        return 0
    if mode & stat.S_IWOTH:
        return mode & (stat.S_IRWXG | stat.S_IRWXO)
    is_for_a_group = mode & (stat.S_ISGID | stat.S_IWGRP) or not mode & stat.S_IROTH
    return mode & stat.S_IRWXG if is_for_a_group else 0


def _contents(folder: Path) -> set[str]:
    return {f"{parent}{os.sep}{name}" for parent, folders, files in os.walk(folder) for name in (*folders, *files)}

"""Writing an output folder so that it shows the files of one run, whenever the job is killed.

The folder itself cannot be swapped: it may be a mount point, and it holds the user's own files. So the new files are
written to a hidden draft in it, each name becomes a link through `now` to its old file, and one rename turns `now` to
the new files. Then the links give way to the files themselves. The next run finishes what a kill left.
"""

import errno
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import DRAFTS, dated, full_disk_explained, require_folder, undated
from medlex.core.fingerprints import file_digest
from medlex.core.own_files import LIST_NAME, OwnFiles
from medlex.core.privacy import keep_out_of_git, make_folder, set_permissions
from medlex.core.redacted_folders import refuse_redacted_folder

_PREFIX = ".medlex-draft-"
_SAFE_TO_REPLACE: ContextVar[set[str]] = ContextVar("digests of edited files that need no copy")
_log = logging.getLogger("medlex")


def require_safe_out(
    folder: Path, patterns: Iterable[str], inputs: Iterable[object] = (), *, redacted: bool = False
) -> None:
    """Refuse now, and not after the work, if a file that matches one of the globs is an input or is not medlex's.

    Only `redacted` files may go into a redacted folder.
    """
    require_folder(folder, "--out")
    if not redacted:
        refuse_redacted_folder(folder)
    own = OwnFiles(folder)
    read = [Path(path) for path in inputs if isinstance(path, str | Path) and Path(path).is_file()]
    for file in sorted({file for pattern in patterns for file in folder.glob(pattern) if file.exists()}):
        if any(map(file.samefile, read)):
            raise InputError(f"This run would replace its own input, {file}.", "Give --out another place.")
        if undated(file) == file and own.origin(file.relative_to(folder).as_posix()) == "user":
            raise _not_ours(file)


@contextmanager
def together(folder: Path) -> Iterator[None]:
    """Make all that the block writes below `folder` through `replacing` appear at one instant at its end, or never.

    It replaces only files that medlex wrote. One that has been edited since is first copied, with a warning.
    """
    folder = folder.resolve()
    if folder in DRAFTS.get({}):
        yield
        return
    with full_disk_explained(folder), _alone_in(folder):
        for left in folder.glob(f"{_PREFIX}*"):
            _settle(folder, left)
        draft = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
        drafts, safe = DRAFTS.set(DRAFTS.get({}) | {folder: draft / "new"}), _SAFE_TO_REPLACE.set(set())
        try:
            set_permissions(draft, folder)
            yield
            copies = _protect(folder, draft / "new")
            _keep_out_of_git(folder, draft / "new")
            _switch(folder, draft)
        finally:
            DRAFTS.reset(drafts)
            _SAFE_TO_REPLACE.reset(safe)
            _settle(folder, draft)
    for copy in copies:
        _log.warning("%s had been changed since medlex wrote it, and is kept as %s.", undated(copy), copy.name)


def needs_no_copy(file: Path) -> None:
    """Tell `together` that the caller has kept what was typed into this file so far. A later save is still copied."""
    _SAFE_TO_REPLACE.get(set()).add(file_digest(file))


def _protect(folder: Path, new: Path) -> list[Path]:
    """Check each file that is about to be replaced, list the new ones, and return the copies made of edited files."""
    own, copies = OwnFiles(folder), []
    names = [name.as_posix() for name in _names(new) if undated(name) == name]
    for name in names:
        file = folder / name
        origin = own.origin(name) if file.exists() else "medlex"
        if origin == "medlex" or (file.is_file() and file_digest(file) == file_digest(new / name)):
            continue
        if origin == "user":
            raise _not_ours(file)
        if file_digest(file) not in _SAFE_TO_REPLACE.get():
            copies.append(dated(file))
            shutil.copy2(file, (new / name).with_name(copies[-1].name))
    if names:
        own.write_list(new, names)
        set_permissions(new / LIST_NAME, folder / LIST_NAME)
    return copies


def _keep_out_of_git(folder: Path, new: Path) -> None:
    """Have git ignore medlex's files in a folder that the user made, except a lone file that was placed by name."""
    names = [name.as_posix() for name in _names(new)]
    if len(set(names) - {LIST_NAME}) > 1:
        keep_out_of_git(folder, names)


def _not_ours(file: Path) -> InputError:
    return InputError(
        f"{file} is not as medlex wrote it, or is not medlex's at all, and this run would replace it.",
        "Give --out another place, or move that file away.",
    )


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Create the folder if it is missing, and lock it against other runs where the file system allows that."""
    if make_folder(folder):
        keep_out_of_git(folder)
    if sys.platform == "win32":  # it cannot lock a folder
        yield
        return
    import fcntl

    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # nor can NFS
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _names(folder: Path) -> list[Path]:
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())


def _switch(folder: Path, draft: Path) -> None:
    """Make every name in the folder show its new file, with one rename."""
    names = _names(draft / "new")
    for name in names:
        make_folder((folder / name).parent)
        with (draft / "new" / name).open("r+b" if sys.platform == "win32" else "rb") as written:
            os.fsync(written.fileno())  # a network disk may say only now that it is full
    try:
        (draft / "now").symlink_to("old")
        (draft / "next").symlink_to("new")
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        for name in names:  # FAT and some network shares have no links
            (draft / "new" / name).replace(folder / name)
        return
    for name in names:
        file, old = folder / name, draft / "old" / name
        make_folder(old.parent)
        if file.exists():
            try:
                old.hardlink_to(file.resolve())
            except OSError:  # another user's file, as when an editor has saved it
                shutil.copy2(file, old)
        (draft / "link").symlink_to(os.path.relpath(draft / "now" / name, file.parent))
        (draft / "link").replace(file)
    (draft / "next").replace(draft / "now")


def _settle(folder: Path, draft: Path) -> None:
    """Put the file that each link shows in the link's place, and remove the draft."""
    for name in _names(draft / "new"):
        file = folder / name
        if file.is_symlink() and draft.name in file.readlink().parts:
            if file.exists():
                file.resolve().replace(file)
            else:
                file.unlink()
    shutil.rmtree(draft)

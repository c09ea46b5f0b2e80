"""An output folder that shows the files of one run, whenever the job is killed.

The folder itself cannot be swapped: it may be a mount point, and it holds the user's own files. So the new files are
written to a hidden draft in it, each name becomes a link through `now` to its old file, and one rename turns `now` to
the new files. Then the links give way to the files themselves. The next run finishes what a kill left.
"""

import errno
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medlex.core.files import DRAFTS, dated, full_disk_explained

_PREFIX = ".medlex-draft-"


@contextmanager
def together(folder: Path) -> Iterator[None]:
    """All that the block writes below `folder` through `replacing` appears at its end, at one instant, or never."""
    folder = folder.resolve()
    if folder in DRAFTS.get({}):
        yield
        return
    with full_disk_explained(folder), _alone_in(folder):
        for left in folder.glob(f"{_PREFIX}*"):
            _settle(folder, left)
        saved, draft = _saved(folder), Path(tempfile.mkdtemp(prefix=_PREFIX, dir=folder))
        token = DRAFTS.set(DRAFTS.get({}) | {folder: draft / "new"})
        try:
            draft.chmod(folder.stat().st_mode)
            yield
            _keep_edits(folder, draft / "new", saved)
            _switch(folder, draft)
        finally:
            DRAFTS.reset(token)
            _settle(folder, draft)


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    handle = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # NFS cannot lock a folder
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield
    finally:
        os.close(handle)


def _names(folder: Path) -> list[Path]:
    return sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())


def _saved(folder: Path) -> dict[str, tuple[int, int]]:
    files = {file.name: file.stat() for file in folder.iterdir() if file.is_file()}
    return {name: (status.st_mtime_ns, status.st_size) for name, status in files.items()}


def _keep_edits(folder: Path, new: Path, before: dict[str, tuple[int, int]]) -> None:
    """A file that someone saved while its successor was being written is kept under another name."""
    for name, _ in _saved(folder).items() - before.items():
        if (file := new / name).exists():
            shutil.copy2(folder / name, dated(file))


def _switch(folder: Path, draft: Path) -> None:
    names = _names(draft / "new")
    for name in names:
        if (folder / name).is_dir():
            raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(folder / name))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (draft / "new" / name).open("rb") as written:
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
        old.parent.mkdir(parents=True, exist_ok=True)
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

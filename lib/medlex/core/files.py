"""Opening users' text files, and replacing output files whole."""

import gzip
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from medlex.core.errors import InputError


def require_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"There is no file at {path}.", "Check the path.")


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[IO[str]]:
    """Open a plain or `.gz` file as text, with every line end read as a newline.

    `encoding` is the value of `--encoding`, for callers that have that flag; the default is UTF-8.
    """
    require_file(path)
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    codec = "utf-8-sig" if encoding is None or encoding.lower() in ("utf-8", "utf8") else encoding
    try:
        with opener(path, "rt", encoding=codec) as stream:
            yield stream
    except UnicodeError as error:
        flag = "" if encoding is None else ", or name its encoding with --encoding (such as cp1252 or utf-16)"
        raise InputError(f"{path} is not {encoding or 'UTF-8'} text.", f"Save it as UTF-8{flag}.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file.", "Copy or compress it again.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` only once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

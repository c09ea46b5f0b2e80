"""What vector files are called in tables and reports."""

import os
from collections.abc import Collection, Sequence
from itertools import count
from pathlib import Path

from medlex.core.errors import InputError


def by_name(files: Sequence[Path], taken: Collection[str] = ()) -> dict[str, Path]:
    """By file name, with as many of the folders above as it takes to tell them from each other and from `taken`."""
    if not files and not taken:
        raise InputError("No vector file was given.", "Name one or more.")
    paths = {Path(os.path.abspath(file)): file for file in files}  # noqa: PTH100 (links keep their names)
    named = ({Path(*path.parts[-depth:]).as_posix(): file for path, file in paths.items()} for depth in count(1))
    return next(names for names in named if len(names.keys() - set(taken)) == len(paths))

"""The code that a stored result depends on, as the stage that makes the result declares it.

Every stored result that is reused, whether a whole stage or one row for each text, is keyed by `Code.key`. So it is
made again when its settings, its declared code or a library changes. `tests/unit/store/test_stage_code.py` fails if a
declaration leaves out a module, a data file or a library that the stage uses.
"""

import hashlib
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import metadata, resources
from importlib.resources.abc import Traversable
from typing import Any

from medlex.core.fingerprints import fingerprint

# Nearly every stage uses these, so they are part of every declaration.
_BASIC_MODULES = ("medlex.core",)
_BASIC_LIBRARIES = ("numba", "numpy", "pandas", "pyarrow", "regex", "scipy", "xxhash")


class Code:
    """The modules and libraries that decide a stage's result.

    A module is named in full, and the one that declares the stage names itself with `__name__`. A package stands for
    all its modules, subpackages and data files, and `medlex.audit.*` for the same without the subpackages. Libraries
    are named as pip knows them.
    """

    def __init__(self, *modules: str, libraries: Sequence[str] = ()) -> None:
        self.modules = tuple(dict.fromkeys((*modules, *_BASIC_MODULES)))
        self.libraries = tuple(dict.fromkeys((*libraries, *_BASIC_LIBRARIES)))

    def plus(self, *modules: str, libraries: Sequence[str] = ()) -> "Code":
        return Code(*modules, *self.modules, libraries=(*libraries, *self.libraries))

    def key(self, *inputs: Any) -> str:
        """Return the key of what this code makes from these inputs and settings."""
        return fingerprint(inputs, self.parts())

    def parts(self) -> dict[str, str]:
        """Return each module's digest and each library's version, under names that suit the log of a run."""
        return {
            **{f"code in {name}": _digest(name) for name in self.modules},
            **{f"version of {name}": _version(name) for name in self.libraries},
            "version of Python": "{}.{}".format(*sys.version_info),
        }


def declared_files(name: str) -> dict[str, Traversable]:
    """Return the files that a declared name stands for, by their paths from the top package."""
    top, *inner = name.removesuffix(".*").split(".")
    path, place = "/".join([top, *inner]), resources.files(top).joinpath(*inner)
    if place.is_dir():
        return dict(_files_in(place, path, with_subpackages=not name.endswith(".*")))
    return {f"{path}.py": resources.files(top).joinpath(*inner[:-1], f"{inner[-1]}.py")}


def _files_in(folder: Traversable, path: str, with_subpackages: bool) -> Iterator[tuple[str, Traversable]]:
    for entry in folder.iterdir():
        if entry.name == "__pycache__" or entry.name.startswith("."):
            continue
        if entry.is_file():
            yield f"{path}/{entry.name}", entry
        elif with_subpackages or not (entry / "__init__.py").is_file():
            yield from _files_in(entry, f"{path}/{entry.name}", with_subpackages)


@cache
def _digest(name: str) -> str:
    files = declared_files(name)
    return fingerprint({path: hashlib.sha256(file.read_bytes()).hexdigest() for path, file in files.items()})


@cache
def _version(library: str) -> str:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return "not installed"

"""The file `vectors.<D>d.json`, which says what model the vector files beside it came from.

The GloVe, word2vec and Projector formats have no place for a comment that their readers would accept.
This module is apart from `formats.py` so that loading a model does not import pyarrow.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import xxhash

from medlex.core.errors import InputError
from medlex.core.files import replacing


@dataclass(frozen=True)
class Stamp:
    """A stamp names a model and its corpus. `xxh128` has the checksum of each vector file, by the file's name."""

    model_fingerprint: str
    name: str | None
    xxh128: dict[str, str]


def file_checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, xxhash.xxh3_128).hexdigest()


def write_stamp(stamp: Stamp, folder: Path, dim: int) -> Path:
    path = folder / f"vectors.{dim}d.json"
    with replacing(path) as draft:
        draft.write_text(json.dumps(asdict(stamp), indent=2) + "\n", "utf-8")
    return path


def read_stamp(folder: Path, dim: int) -> Stamp | None:
    """Return the stamp of the folder's vectors of that size, or None if medlex wrote none there."""
    path = folder / f"vectors.{dim}d.json"
    try:
        found = json.loads(path.read_bytes())
        return Stamp(found["model_fingerprint"], found["name"], dict(found["xxh128"]))
    except (OSError, KeyError, TypeError, ValueError):  # Another tool may have a file of that name.
        return None


def stamp_of(file: Path) -> Stamp | None:
    """Return the stamp that lists this vector file, if there is one beside it."""
    size = file.name.removeprefix("vectors.").partition("d.")[0]
    stamp = read_stamp(file.parent, int(size)) if size.isdecimal() else None
    return stamp if stamp and file.name in stamp.xxh128 else None


def require_as_stamped(file: Path) -> None:
    """Refuse a vector file that has changed since `embed` wrote it."""
    if (stamp := stamp_of(file)) and file_checksum(file) != stamp.xxh128[file.name]:
        raise InputError(
            f"{file} is not a file of model {stamp.model_fingerprint}: it is damaged, changed or another run's.",
            "Copy it again, or run `medlex embed` again. If you changed it on purpose, give it another name.",
        )

"""Stable names for content and settings."""

import hashlib
import json
from collections.abc import Set
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from pydantic import BaseModel


def fingerprint(*parts: Any) -> str:
    """128 bits, in hex, that depend on the parts' values and not on the order of sets or of dict keys."""
    canonical = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]


@cache
def code_fingerprint(package: str) -> str:
    """Changes with a package's code and data, so that a release that corrects a stage does not reuse its old result."""
    folder = Path(str(resources.files(package)))
    files = sorted(file for file in folder.rglob("*") if file.suffix in (".py", ".txt", ".toml"))
    return fingerprint([file.read_text(encoding="utf-8") for file in files])


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Set):
        return sorted(value)
    raise TypeError(f"A {type(value).__name__} has no fingerprint.")

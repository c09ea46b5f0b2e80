"""Stable names for content and settings."""

import hashlib
import json
from collections.abc import Set
from typing import Any

from pydantic import BaseModel


def fingerprint(*parts: Any) -> str:
    """128 bits, in hex, that depend on the parts' values and not on the order of sets or of dict keys."""
    canonical = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(canonical.encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if isinstance(value, Set):
        return sorted(value)
    raise TypeError(f"A {type(value).__name__} has no fingerprint.")

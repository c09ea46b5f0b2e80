"""Making and copying frozen dataclasses in bulk.

A frozen dataclass sets each field through a call of its own, which for a wide row takes many times as long as filling
its `__dict__` at once. These functions are for row types that have no `__slots__` and no cached properties.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

R = TypeVar("R")


def rows_of(row_type: type[R], names: Sequence[str], columns: Iterable[Sequence[Any]]) -> list[R]:
    """Return the rows that have these columns of values. `names` must have every field."""
    rows = []
    for values in zip(*columns, strict=True):
        rows.append(row := object.__new__(row_type))
        row.__dict__.update(zip(names, values, strict=False))
    if finish := getattr(row_type, "__post_init__", None):
        for row in rows:
            finish(row)
    return rows


def replaced(row: R, /, **changes: Any) -> R:
    """Return what `dataclasses.replace` does, for a row type that has no `__post_init__`."""
    copy = object.__new__(type(row))
    copy.__dict__.update(row.__dict__, **changes)
    if len(copy.__dict__) != len(row.__dict__):
        raise TypeError(f"A {type(row).__name__} has no field {min(changes.keys() - row.__dict__.keys())}.")
    return copy

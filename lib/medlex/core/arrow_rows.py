"""Arrow's rows as Python's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def python_rows(data: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """With maps as dicts."""
    names = data.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*map(_values, data.columns), strict=True)]


def _values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Arrow's option for dicts makes it several times as slow, so only a map within another type gets it."""
    if "map<" in (kind := str(column.type))[1:]:
        return column.to_pylist(maps_as_pydicts="strict")
    values = column.to_pylist()
    return [pairs if pairs is None else dict(pairs) for pairs in values] if kind.startswith("map<") else values

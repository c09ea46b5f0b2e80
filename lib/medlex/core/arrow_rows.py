"""Arrow's rows as Python's."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


def python_rows(data: pa.Table | pa.RecordBatch) -> list[dict[str, Any]]:
    """With maps as dicts. That option makes Arrow several times as slow, so only their columns get it."""
    columns = [one.to_pylist(maps_as_pydicts="strict" if "map<" in str(one.type) else None) for one in data.columns]
    names = data.column_names
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]

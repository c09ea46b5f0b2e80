"""How a table is declared. The Arrow schema, the checks on write and the docs all come from this.

A table whose rows cross a layer is declared by its row's dataclass, with `table_of`. One that is only ever read in
bulk, as Arrow or Spark columns, is declared with `table`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, get_type_hints

import numpy as np
import pyarrow as pa

from medlex.core.arrow import cells

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

TEXT = pa.string()
INT = pa.int32()
LONG = pa.int64()
REAL = pa.float64()
FLAG = pa.bool_()
TIME = pa.timestamp("us", tz="UTC")
TEXTS = pa.list_(TEXT)
LONGS = pa.list_(LONG)
FLOATS = pa.list_(pa.float32())
TEXT_MAP = pa.map_(TEXT, TEXT)

Rows: TypeAlias = "pa.Table | Iterable[Mapping[str, Any] | DataclassInstance]"
R = TypeVar("R", bound="DataclassInstance")
_CHUNK_ROWS = 2**16


@dataclass(frozen=True)
class Column:
    name: str
    type: pa.DataType
    description: str


@dataclass(frozen=True)
class Table:
    """A Delta table. The first `key_length` columns are its key, and are never null."""

    name: str
    description: str
    key_length: int
    columns: tuple[Column, ...]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def key(self) -> list[str]:
        return self.names[: self.key_length]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema(
            pa.field(c.name, c.type, nullable=c.name not in self.key, metadata={"comment": c.description})
            for c in self.columns
        )

    def check_columns(self, names: Iterable[str]) -> None:
        if odd := set(names) ^ set(self.names):
            raise ValueError(f"The rows for table {self.name} differ from its declaration in {sorted(odd)}.")

    def conform(self, rows: Rows, constants: Mapping[str, Any]) -> pa.Table:
        """Return the rows in the declared schema, with the constants added.

        Other columns or a repeated key are an error.
        """
        if isinstance(rows, pa.Table):
            for name, value in constants.items():
                rows = rows.append_column(name, _repeated(value, rows.num_rows))
            self.check_columns(rows.column_names)
            data = rows.select(self.names).cast(self.schema)
        else:
            records = [{**cells(row), **constants} for row in rows]
            for names in {frozenset(record) for record in records}:
                self.check_columns(names)
            data = pa.Table.from_pylist(records, self.schema)
        if data.num_rows > 1 and _has_repeats(data.select([name for name in self.key if name not in constants])):
            raise ValueError(f"The rows for table {self.name} repeat a key.")
        return data


@dataclass(frozen=True)
class RowTable(Table, Generic[R]):
    """A table whose rows `Warehouse.load` gives as `row_type`."""

    row_type: type[R]


def _repeated(value: Any, rows: int) -> pa.ChunkedArray:
    """Return a column that repeats one value. Its chunks share their memory."""
    chunk = pa.repeat(value, min(rows, _CHUNK_ROWS))
    return pa.chunked_array([chunk[: rows - first] for first in range(0, rows, _CHUNK_ROWS)], chunk.type)


def _has_repeats(keys: pa.Table) -> bool:
    """Say whether any key occurs twice.

    Each row becomes one number first, since grouping by the columns themselves takes some hundred bytes a row.
    """
    numbers = np.zeros(keys.num_rows, np.int64)
    for column in keys.columns:
        encoded = column.dictionary_encode("encode").combine_chunks()
        if (int(numbers.max()) + 1) * len(encoded.dictionary) >= 2**63:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers *= len(encoded.dictionary)
        numbers += encoded.indices.to_numpy()
    numbers.sort()
    return bool((numbers[1:] == numbers[:-1]).any())


def rows_from_json(row_type: type[R], stored: Iterable[Any]) -> list[R]:
    """Rebuild the rows that a summary holds, each of which `dataclasses.asdict` wrote."""
    return [row_type(**row) for row in stored]


def table_of(
    row_type: type[R], name: str, description: str, key_length: int, *owner: tuple[str, pa.DataType, str]
) -> RowTable[R]:
    """Declare a table that has the `owner` columns, such as the run's id, and then one for each dataclass field.

    A field is declared as `group: Annotated[str, TEXT, "What it holds."]`.
    """
    hints = get_type_hints(row_type, include_extras=True)
    own = (Column(field.name, *hints[field.name].__metadata__) for field in fields(row_type))
    return RowTable(name, description, key_length, (*(Column(*column) for column in owner), *own), row_type)


def table(name: str, description: str, key_length: int, *columns: tuple[str, pa.DataType, str]) -> Table:
    return Table(name, description, key_length, tuple(Column(*column) for column in columns))

"""How a table is declared. The Arrow schema, the checks on write and the docs all come from this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import pyarrow as pa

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

Row = dict[str, Any]
Rows: TypeAlias = pa.Table | Iterable[Mapping[str, Any]]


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
        """The rows, with constant columns added, as declared. Other columns or a repeated key are an error."""
        if isinstance(rows, pa.Table):
            for name, value in constants.items():
                rows = rows.append_column(name, pa.repeat(value, rows.num_rows))
            self.check_columns(rows.column_names)
            data = rows.select(self.names).cast(self.schema)
        else:
            records = [{**row, **constants} for row in rows]
            for names in {frozenset(record) for record in records}:
                self.check_columns(names)
            data = pa.Table.from_pylist(records, self.schema)
        if data.num_rows > 1 and data.group_by(self.key).aggregate([]).num_rows < data.num_rows:
            raise ValueError(f"The rows for table {self.name} repeat a key.")
        return data


def table(name: str, description: str, key_length: int, *columns: tuple[str, pa.DataType, str]) -> Table:
    return Table(name, description, key_length, tuple(Column(*column) for column in columns))

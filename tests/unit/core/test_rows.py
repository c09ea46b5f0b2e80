from dataclasses import FrozenInstanceError, dataclass, replace

import pytest

from medlex.core.rows import replaced, rows_of


@dataclass(frozen=True, kw_only=True)
class Row:
    name: str
    size: int = 0


@dataclass(frozen=True)
class Finished:
    name: str

    def __post_init__(self):
        object.__setattr__(self, "name", self.name.upper())


def test_rows_are_those_that_the_dataclass_would_make():
    rows = rows_of(Row, ["name", "size"], [["a", "b"], [1, 2]])
    assert rows == [Row(name="a", size=1), Row(name="b", size=2)]
    assert rows_of(Finished, ["name"], [["a"]]) == [Finished("A")]
    with pytest.raises(FrozenInstanceError):
        rows[0].size = 3


def test_a_copy_changes_only_fields_that_exist_and_leaves_the_row_alone():
    row = Row(name="a")
    assert replaced(row, size=2) == replace(row, size=2) != row
    with pytest.raises(TypeError, match="no field sise"):
        replaced(row, sise=2)

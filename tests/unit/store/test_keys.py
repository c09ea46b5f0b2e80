"""Rows that repeat a key are refused."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.store.schema import LONG, TEXT, table

ROWS = table("rows", "", 3, ("run", TEXT, ""), ("word", TEXT, ""), ("number", LONG, ""), ("value", LONG, ""))


@given(st.lists(st.tuples(st.sampled_from(["", "a", "ab"]), st.integers(0, 3)), max_size=6), st.booleans())
def test_rows_are_refused_exactly_if_two_have_one_key(keys, as_arrow):
    rows = [{"word": word, "number": number, "value": at} for at, (word, number) in enumerate(keys)]
    schema = pa.schema(list(ROWS.schema)[1:])
    chunks = pa.Table.from_batches(pa.Table.from_pylist(rows, schema).to_batches(2), schema)
    given_rows = chunks if as_arrow else rows
    if len(set(keys)) < len(keys):
        with pytest.raises(ValueError, match="repeat a key"):
            ROWS.conform(given_rows, {"run": "r"})
    else:
        assert ROWS.conform(given_rows, {"run": "r"}).to_pylist() == [{"run": "r", **row} for row in rows]


def test_a_key_with_more_combinations_than_64_bits_hold_is_still_told_apart():
    wide = table("wide", "", 6, ("run", TEXT, ""), *((name, LONG, "") for name in "abcde"))
    numbers = np.arange(2**16)
    rows = pa.table({"a": np.append(numbers, 1), **{name: np.append(numbers, 0) for name in "bcde"}})
    assert wide.conform(rows, {"run": "r"})["run"].to_pylist() == ["r"] * len(rows)
    with pytest.raises(ValueError, match="repeat a key"):
        wide.conform(pa.concat_tables([rows, rows[:1]]), {"run": "r"})

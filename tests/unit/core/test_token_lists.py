import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.arrow import number_tokens, python_lists

LISTS = st.lists(st.lists(st.text("abé", max_size=2), max_size=4), max_size=4)


@given(st.lists(LISTS, max_size=4))
def test_each_token_is_found_again_by_its_numbers_whatever_the_chunks(chunks):
    lists = [one for chunk in chunks for one in chunk]
    tokens = [(row, token) for row, one in enumerate(lists) for token in one]
    for column in (pa.chunked_array(chunks, pa.list_(pa.string())), pa.array(lists, pa.list_(pa.string()))):
        words, rows, numbers = number_tokens(column)
        assert words == sorted({token for _, token in tokens})
        assert [(row, words[number]) for row, number in zip(rows, numbers, strict=True)] == tokens


@given(LISTS, st.integers(0, 2))
def test_python_lists_are_those_of_any_slice(lists, first):
    assert python_lists(pa.array(lists, pa.list_(pa.string()))[first:]) == lists[first:]


@given(LISTS.filter(len), st.data())
def test_chosen_rows_are_numbered_as_if_they_were_all(lists, data):
    rows = np.array(data.draw(st.lists(st.integers(0, len(lists) - 1))), int)
    column = pa.chunked_array([lists[:1], lists[1:]], pa.list_(pa.string()))
    assert list(map(list, number_tokens(column, rows))) == list(map(list, number_tokens(column.take(rows))))

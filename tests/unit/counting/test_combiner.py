from fractions import Fraction
from unittest import mock

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from medlex.counting import combiner
from medlex.counting.phrases import join_phrases
from support import brute_force_pairs

KEYS = st.sampled_from([-(2**63), -7, 0, 1, 5, 2**40, 2**63 - 1])
TEXTS = st.lists(st.tuples(st.lists(KEYS, max_size=30), st.sampled_from([1, 1, 2, -1])), min_size=1, max_size=8)
SCHEMA = pa.schema([("keys", pa.list_(pa.int64())), ("copies", pa.int64())])


@given(TEXTS, st.none() | st.integers(1, 20), st.integers(1, 9), st.integers(1, 400), st.integers(1, 5))
def test_counts_equal_brute_force_however_the_work_is_cut(texts, window, batch, flush, longest):
    rows = pa.Table.from_pylist([{"keys": keys, "copies": copies} for keys, copies in texts], SCHEMA)
    with mock.patch.multiple(combiner, _PAIRS_A_FLUSH=flush, _PAIRS_A_PART=flush // 8 + 1, _LONGEST_LIST=longest):
        lists = list(combiner.combine(rows.to_batches(batch), window))
    shuffled = pa.Table.from_batches(lists).sort_by("word_key").to_batches(batch) if lists else []
    merged = [row for part in combiner.merge(shuffled) for row in part.to_pylist()]
    assert len({row["word_key"] for row in merged}) == len(merged)
    counted = [
        ((row["word_key"], other), Fraction(weight, combiner.weight_unit(window)))
        for row in merged
        for other, weight in zip(row["other_keys"], row["weights"], strict=True)
    ]
    assert counted == sorted(brute_force_pairs(texts, window).items())


def test_the_default_unit_is_2520():
    assert combiner.weight_unit(10) == combiner.weight_unit(3) == 2520


@given(st.lists(st.sampled_from("abc")), st.sets(st.tuples(st.sampled_from("abc"), st.sampled_from("abc"))))
def test_joining_phrases_loses_no_word_and_leaves_no_phrase(tokens, phrases):
    joined = join_phrases(tokens, phrases)
    assert [word for token in joined for word in token.split("_")] == tokens
    assert all(tuple(token.split("_")) in phrases for token in joined if "_" in token)
    assert not phrases & set(zip(joined, joined[1:], strict=False))  # noqa: RUF007

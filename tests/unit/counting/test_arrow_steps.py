from collections import Counter
from fractions import Fraction

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.counting.counts import count_batches, total_counts, word_keys
from medlex.counting.tokenising import add_tokens
from medlex.text.token_rules import TokenSettings
from support import brute_force_pairs

RULES = [TokenSettings(**settings).rules() for settings in ({}, {"keep_numerals": True}, {"clinical": True})]
PIECES = [*" \t\n\x1c\u00a0-_'.İΣ²😀", "type", "2", "ALL", "the", "ΟΔΟΣ", "CD4+", "n't", "e\u0301", "B12"]
TEXTS = st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=1, max_size=6)
ROWS = st.lists(st.tuples(st.lists(st.sampled_from(["a", "b", "é"]), max_size=6), st.sampled_from([1, 2, -1])))


@pytest.mark.parametrize("rules", RULES, ids=["paper", "numerals", "clinical"])
@given(texts=TEXTS, size=st.integers(1, 4))
def test_arrow_gives_pythons_tokens(rules, texts, size):
    batches = add_tokens(pa.table({"text": texts}).to_batches(size), rules)
    assert [tokens for batch in batches for tokens in batch["tokens"].to_pylist()] == list(map(rules.tokenise, texts))


@given(ROWS, st.integers(1, 4))
def test_words_and_pairs_are_counted_with_their_copies_however_the_work_is_cut(rows, size):
    schema = pa.schema({"tokens": pa.list_(pa.string()), "copies": pa.int64()})
    batches = pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema).to_batches(size)
    sent = [part for batch in batches for part in count_batches([batch], 2)]
    shuffled = pa.Table.from_batches(sent).sort_by("word_key").to_batches(size) if sent else []
    stored = [(table.name, row) for table, batch in total_counts(shuffled) for row in batch.to_pylist()]
    found, lists = ([row for name, row in stored if name == table] for table in ("word_counts", "cooccurrences"))
    pairs = {
        (row["word_key"], other): Fraction(weight, 2520)
        for row in lists
        for other, weight in zip(row["other_keys"], row["weights"], strict=True)
    }
    assert pairs == brute_force_pairs([(word_keys(tokens).tolist(), copies) for tokens, copies in rows], 2)
    expected = Counter()
    for tokens, copies in rows:
        for token in tokens:
            expected[token] += copies
    assert sorted((row["word"], row["count"]) for row in found) == sorted(one for one in expected.items() if one[1])
    assert [row["word_key"] for row in found] == word_keys(row["word"] for row in found).tolist()

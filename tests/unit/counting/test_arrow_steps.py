from collections import Counter
from fractions import Fraction
from unittest import mock

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.context import Context
from medlex.core.progress import Progress
from medlex.counting import combiner, local_tokens, step
from medlex.counting.counts import count_batches, total_counts, whole_counts, word_keys
from medlex.counting.tables import COOCCURRENCES, TOKENS
from medlex.counting.tokenising import Masking, add_tokens, token_table, tokenising
from medlex.inputs.ingest import ingest
from medlex.inputs.settings import InputSettings
from medlex.store.warehouse import Warehouse
from medlex.text.token_rules import TokenSettings
from support import brute_force_pairs, write_jsonl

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


class HeldRows(list):
    """Stands in for a writer, and gives its rows in place of its files."""

    def write(self, batch):
        self.append((COOCCURRENCES, batch))

    def close(self):
        return self


@given(ROWS, st.none() | st.integers(1, 3), st.integers(1, 9))
def test_one_process_counts_what_the_shuffle_does(rows, window, part):
    batches = pa.Table.from_pylist([{"tokens": one, "copies": n} for one, n in rows], step.COUNTED).to_batches(3)
    sent = list(count_batches(batches, window))
    shuffled = total_counts(pa.Table.from_batches(sent).sort_by("word_key").to_batches() if sent else [])
    with mock.patch.object(combiner, "_PAIRS_A_PART", part):
        whole = list(whole_counts(batches, window, HeldRows))
    here, there = (sorted(str(row) for _, batch in made for row in batch.to_pylist()) for made in (whole, shuffled))
    assert here == there


def test_a_vocabulary_of_thousands_is_counted_in_order():
    keys = [(at * at) % 9001 for at in range(9001)]
    counters = combiner.pair_counters([pa.record_batch({"keys": [keys, list(range(9001))], "copies": [2, 1]})], 2)
    found = [
        ((first, second), Fraction(int(weight), 2520))
        for count in counters
        for lists in count()
        for first, second, weight in zip(*combiner.unpack(lists), strict=True)
    ]
    assert found == sorted(brute_force_pairs([(keys, 2), (list(range(9001)), 1)], 2).items())


def test_texts_that_other_processes_tokenise_are_stored_once_each(tmp_path, monkeypatch):
    monkeypatch.setattr(local_tokens, "TEXT_BYTES_A_SECOND", 1)
    monkeypatch.setattr(local_tokens, "_BYTES_A_TASK", 1)
    texts = [f"Dr. Quill saw a type {number} cough." for number in range(5)]
    rows, tokeniser = pa.table({"text_hash": list("abcde"), "text": texts, "copies": [1] * 5}), Masking(RULES[2])
    context = Context(Warehouse(tmp_path), Progress())
    with context.side_processes():
        step.tokenise_and_count(context, rows, tokeniser, 2, 7, 5)
    expected = token_table(tokenising(rows, tokeniser, "arrow")[1], rows)
    columns = ["text_hash", "tokens", "clues"]
    assert context.warehouse.rows(TOKENS, columns) == expected.select(columns).to_pylist()
    vocabulary = step.read_vocabulary(context.warehouse, [7], 2)
    assert dict(zip(vocabulary.words, vocabulary.counts, strict=True))["cough"] == 5


def test_tokens_made_during_the_reading_are_stored_once_and_only_for_the_corpus(
    as_if_no_session, tmp_path, monkeypatch
):
    monkeypatch.setattr(local_tokens, "_BYTES_A_TASK", 1)
    monkeypatch.setattr("medlex.inputs.batches._CHARACTERS_A_BATCH", 600)
    context, settings = Context(Warehouse(tmp_path / "w"), Progress()), InputSettings(append=True, max_rejected=1)
    for night in (["cough", "fever", "cough", " ", "rash"], ["rash", "pain"]):
        file = write_jsonl(
            tmp_path / "in.jsonl", [{"id": f"{len(night)}-{at}", "text": one} for at, one in enumerate(night)]
        )
        with local_tokens.TokensAhead(context, RULES[0]) as ahead:
            ahead.start(pa.record_batch({"text_hash": ["of no document"], "text": ["withdrawn"]}))
            ahead.store(ingest(context, "corpus", [file], "c", settings, on_read=ahead.start).snapshot)
    assert sorted(row["tokens"] for row in context.warehouse.rows(TOKENS)) == [["cough"], ["fever"], ["pain"], ["rash"]]

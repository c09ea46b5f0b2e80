import gzip
import json
from collections import Counter
from itertools import islice

import pyarrow as pa
import pytest

from medlex.counting.counts import word_keys
from medlex.counting.phrases import PhraseSettings, find_phrases, with_phrases
from medlex.counting.spark_nlp import tokenise
from medlex.counting.tokenising import add_tokens
from medlex.text.token_rules import TokenRules, TokenSettings
from support import gensim

ODD = [
    "The p53 gene: 12 of 3.5mg, IL-6 (T2_weighted)!",
    "Sjögren's ΣΊΣΥΦΟΣ İstanbul cafe\u0301 10² ½ x²",
    "😀 𝒜lpha\u00a0beta\x00gamma\r\n\tdelta 漢字",
    "... 123 456",
    "Type 2 ALL in the US isn't CD4+; vitamin D, stage IIb. NOT ALL OF US",
    "1 " * 20_000,
]


def real_texts(shared, each):
    for file in [*sorted((shared / "data/corpus").iterdir()), shared / "data/items/medqa.jsonl.gz"]:
        with gzip.open(file, "rt", encoding="utf-8") as stream:
            yield from (row.get("text") or row["stem"] for row in map(json.loads, islice(stream, each)))


def test_the_rules_are_the_papers():
    assert TokenSettings().rules().tokenise(ODD[0]) == ["p53", "gene", "5mg", "il", "t2", "weighted"]


@pytest.mark.parametrize(
    "rules",
    [TokenSettings().rules(), TokenRules(frozenset(), keep_numerals=True), TokenSettings(clinical=True).rules()],
    ids=["paper", "everything", "clinical"],
)
def test_spark_nlp_arrow_and_python_tokenise_alike(spark_nlp, shared, rules):
    texts = [*ODD, *real_texts(shared, 300)]
    expected = [rules.tokenise(text) for text in texts]
    frame = spark_nlp.createDataFrame(list(enumerate(texts)), "text_hash string, text string")
    tokens = {int(row.text_hash): row.tokens for row in tokenise(frame, rules).collect()}
    assert [tokens[at] for at in range(len(texts))] == expected
    [batch] = add_tokens([pa.record_batch({"text": texts})], rules)
    assert batch["tokens"].to_pylist() == expected


def test_a_words_key_is_sparks_hash(spark):
    words = ["", "a", "sjögren", "漢字", *("x" * length for length in (4, 8, 31, 32, 100))]
    hashed = spark.createDataFrame([(word,) for word in words], "word string").selectExpr("xxhash64(word)").collect()
    assert word_keys(words).tolist() == [key for (key,) in hashed]


def test_phrases_are_gensims_and_join_three_words(spark, shared):
    rules = TokenSettings().rules()
    with gzip.open(shared / "data/corpus/radiopaedia.jsonl.gz", "rt", encoding="utf-8") as stream:
        texts = [rules.tokenise(json.loads(line)["text"]) for line in stream] + [[]]
    frame = spark.createDataFrame([(tokens, 1) for tokens in texts], "tokens array<string>, copies long")
    settings = PhraseSettings(passes=2)
    peer = gensim().Phrases(texts, min_count=settings.min_count, threshold=settings.min_npmi, scoring="npmi")
    assert {"_".join(pair) for pair in find_phrases(frame, settings)} == set(peer.export_phrases())
    counts = Counter(token for row in with_phrases(frame, settings).collect() for token in row.tokens)
    assert counts["squamous_cell_carcinoma"] >= settings.min_count

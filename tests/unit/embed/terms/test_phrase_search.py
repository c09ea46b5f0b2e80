import random

import pyarrow as pa
import pytest

from medlex.embed.terms import phrase_search
from medlex.embed.terms.phrase_search import Batch, UsageFinder


@pytest.mark.parametrize("batch_bytes", [40, 500, 10**6])
def test_a_usage_does_not_depend_on_how_the_corpus_is_cut(monkeypatch, batch_bytes):
    draw, words = random.Random(1), ["Stroke", "stroke", "heatstroke", "strokeé", "(CVA)", "was", "seen."]
    texts = [" ".join(draw.choices(words, k=draw.randint(1, 60))) for _ in range(200)]
    whole = UsageFinder(lambda: [Batch.of(pa.array(texts))])["stroke"]
    monkeypatch.setattr(phrase_search, "_BATCH_BYTES", batch_bytes)
    cut = UsageFinder(lambda: Batch.several_of(pa.array(texts[::-1])))["stroke"]
    counts = [text.lower().split().count("stroke") for text in texts]
    assert (cut.count, cut.documents) == (sum(counts), sum(map(bool, counts)))
    assert cut == whole

import re
from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from medlex.audit import bank as spellings


@given(st.lists(st.text("aAéİ😀 \n,", max_size=12), min_size=1, max_size=9))
def test_spellings_are_counted_as_plain_python_counts_them(stems):
    spans = [(item, *one.span()) for item, stem in enumerate(stems) for one in re.finditer("[^,]+", stem)]
    found = spellings.Spellings(stems, *np.array(spans, np.int32).reshape(-1, 3).T).among(np.arange(len(spans)))
    seen = {(" ".join(stems[item][start:end].lower().split()), item) for item, start, end in spans}
    assert found == Counter(text for text, _ in seen)
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_stems_past_the_first_batch_are_spelt_as_they_are():
    stems = ["a nurse"] * spellings._STEMS_AT_ONCE + ["a Nurse", "a nurses"]
    item, ends = np.arange(len(stems), dtype=np.int32), np.array([len(stem) for stem in stems])
    found = spellings.Spellings(stems, item, np.full(len(stems), 2), ends).among(item)
    assert found == {"nurse": len(stems) - 1, "nurses": 1}

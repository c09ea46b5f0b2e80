import re
from collections import Counter
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from medlex.audit.spellings import Spellings


@given(st.lists(st.text("aAéİ😀 \n,", max_size=12), min_size=1, max_size=9))
def test_a_spelling_counts_once_an_item_whatever_its_case_and_spaces(stems):
    spans = [(item, *one.span()) for item, stem in enumerate(stems) for one in re.finditer("[^,]+", stem)]
    items, starts, ends = np.array(spans, np.int32).reshape(-1, 3).T.copy()
    with patch("medlex.audit.spellings._STEMS_AT_ONCE", 4):
        found = Spellings(stems, items, starts, ends).at(np.arange(len(items), dtype=np.int32))
    seen = {(" ".join(stems[item][start:end].lower().split()), item) for item, start, end in spans}
    assert found == Counter(text for text, _ in seen)
    assert list(found.values()) == sorted(found.values(), reverse=True)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from medlex.audit.bank import Mentions

MENTION = st.tuples(st.integers(0, 2), st.integers(0, 20), st.integers(1, 9), st.integers(0, 1))


@given(st.lists(MENTION, max_size=14), st.integers(0, 4), st.lists(st.booleans(), min_size=3, max_size=3))
def test_near_mentions_are_counted_as_a_comparison_of_all_pairs_counts_them(found, reach, marked):
    item, start, length, term = np.array(sorted(found), np.int32).reshape(-1, 4).T.copy()
    end = start + length
    mentions = Mentions(3, ["word:a", "word:b"], item, term, start, end)
    own, theirs = mentions.of(0, np.array(marked)), mentions.of(1)
    assert own.tolist() == [at for at in range(len(item)) if term[at] == 0 and marked[item[at]]]
    near = sum(
        any(item[a] == item[b] and max(start[a] - end[b], start[b] - end[a]) < reach for b in theirs) for a in own
    )
    assert mentions.count_near(own, theirs, reach) == near

import numpy as np
import pytest
from scipy import sparse

from medlex.audit.findings import merging as shared_items


@pytest.mark.parametrize("block", [1, 3, 7, 1000])
def test_blocks_count_what_the_whole_product_does(block, monkeypatch):
    monkeypatch.setattr(shared_items, "_BLOCK", block)
    random = np.random.default_rng(block)
    has, terms, rows = random.random((60, 50)) < 0.2, random.permutation(50)[:40], np.arange(0, 60, 2)
    own = has[rows][:, terms].astype(int)
    shared, whole, leads = shared_items.SharedItems(sparse.csc_array(has), terms, rows), own.T @ own, np.zeros(40, bool)
    assert shared.sizes.tolist() == whole.diagonal().tolist()
    for place in range(40):
        if random.random() < 0.7:
            expected = {other: whole[place, other] for other in np.flatnonzero(leads) if whole[place, other]}
            assert dict(zip(*shared.with_leaders(place, leads), strict=True)) == expected
        leads[place] = random.random() < 0.5

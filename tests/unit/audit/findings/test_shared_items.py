import numpy as np
import pytest
from scipy import sparse

from medlex.audit.findings.shared_items import SharedItems


@pytest.mark.parametrize("seed", range(4))
def test_leaders_are_chosen_as_sets_of_items_would_choose_them(seed):
    random = np.random.default_rng(seed)
    has = random.random((90, 8))[:, random.integers(0, 8, 50)] < random.uniform(0.05, 0.5, 50)
    terms, rows = random.permutation(50)[:40], np.arange(0, 90, 2)
    own = [set(np.flatnonzero(has[rows, term])) for term in terms]
    shared, leaders, seen = SharedItems(sparse.csc_array(has), terms, rows), [], set()
    assert shared.sizes.tolist() == list(map(len, own))
    for place, items in enumerate(own):
        both = {other: len(items & own[other]) for other in leaders if items & own[other]}
        twins = [other for other in both if both[other] / len(items | own[other]) >= 0.7]
        larger = [other for other in both if both[other] >= 0.75 * len(items) and other not in twins]
        assert shared.covering(place, only_twins=True) == (twins, len(twins))
        assert shared.covering(place, only_twins=False) == (twins + larger, len(twins))
        least = {other: max(3, max(0.1, 2 * len(own[other]) / 45) * len(items)) for other in both}
        related = [other for other in both if both[other] >= min(least[other], 0.75 * len(items))]
        assert shared.related(place) == sorted(related, key=lambda other: -both[other] / np.sqrt(len(own[other])))
        seen |= {name for name, found in (("twins", twins), ("larger", larger), ("related", related)) if found}
        if random.random() < 0.5:
            shared.add_leader(place)
            leaders.append(place)
    assert len(seen) == 3

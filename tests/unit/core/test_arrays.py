import numpy as np
import pytest

from medlex.core.arrays import renumbered


@pytest.mark.parametrize("labels", [[3, 0, 3, 1, 3], [7, 2, 7], [-1, 0, 0], ["b", "a", "b"], []])
def test_labels_are_renumbered_as_sorting_them_would(labels):
    distinct, places = np.unique(labels, return_inverse=True)
    count, found = renumbered(np.array(labels))
    assert (count, found.tolist()) == (len(distinct), places.tolist())

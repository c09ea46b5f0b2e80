import pytest

from medlex.inputs.columns import Layout
from medlex.inputs.settings import InputSettings
from medlex.inputs.totals import InputTotals


def refusal(kind, stored, missing, added, deleted=0, **settings):
    current = stored - missing + added
    counts = dict.fromkeys(("rejected", "duplicates", "empty", "faults"), 0)
    counts |= {"kept": 0 if deleted else current, "added": added, "retired": missing, "current": current}
    totals = InputTotals(**counts, deleted=deleted, stored=stored, missing=missing, reasons=[], warnings=[])
    return totals.refusal(Layout(kind, InputSettings(**settings)), "name")


@pytest.mark.parametrize("kind", ["corpus", "items"])
@pytest.mark.parametrize(
    ("stored", "missing", "added", "is_refused"),
    [
        (1000, 50, 0, False),
        (1000, 51, 0, True),
        (30, 10, 0, False),
        (30, 11, 0, True),
        (1000, 1000, 3, True),
        (1000, 150, 150, False),  # edits of rows that have no ids
        (1000, 150, 60, True),
        (1000, 1000, 2000, True),  # the wrong file
    ],
)
def test_an_input_may_shrink_a_name_only_a_little(kind, stored, missing, added, is_refused):
    assert bool(refusal(kind, stored, missing, added)) == is_refused
    assert refusal(kind, stored, missing, added, allow_retire=True) is None
    assert refusal(kind, stored, missing, added, max_retired=1) is None


def test_an_update_that_only_deletes_has_the_same_limit():
    assert refusal("corpus", 1000, 20, 0, deleted=20) is None
    assert "retire 500 of the 1,000 documents" in str(refusal("corpus", 1000, 500, 0, deleted=500))

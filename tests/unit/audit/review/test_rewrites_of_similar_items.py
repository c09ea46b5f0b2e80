"""In a bank of similar items, an honest rewrite is taken and a scrambled sheet is refused."""

import pytest

from medlex.audit.review.row_checks import IssuedRow, ReturnedRow, require_rows_in_place
from medlex.core.errors import InputError

STEM = (
    "A {}-year-old man comes to the clinic with {} for {} days. He drinks beer on weekends. Pulse is {}/min. "
    "What is the most likely diagnosis?"
)
STEMS = [
    STEM.format(79, "an itchy eye", 114, 80),
    STEM.format(70, "a sore throat", 32, 80),
    STEM.format(61, "a blocked nose", 9, 72),
    "Which nerve supplies the deltoid muscle?",
]
REWRITE = STEM.format(70, "a sore throat", 3, 80)


def check(changes):
    issued = [IssuedRow({}, texts={"after": [stem]}) for stem in STEMS]
    cells = dict(enumerate(STEMS)) | changes
    require_rows_in_place([ReturnedRow(f"edits, row {at}", {"after": cells[at]}, issued[at]) for at in cells])


@pytest.mark.parametrize(
    ("changes", "refused"),
    [
        ({1: STEMS[0]}, "rows 0, 1"),
        ({1: STEM.format(79, "an itchy eye", 5, 80)}, "rows 0, 1"),
        ({1: ""}, "row 0"),
        ({0: f"{STEMS[1]} Choose one."}, "row 0"),
        ({0: STEMS[1]}, "row 0"),
        ({3: REWRITE}, "row 3"),
    ],
)
def test_a_rewrite_may_resemble_a_row_that_keeps_its_text_but_may_not_take_it(changes, refused):
    check({0: REWRITE})
    check({0: REWRITE, 1: f"{STEMS[1]} Choose one."})
    with pytest.raises(InputError, match=f"{refused}: the cells under `after`"):
        check({0: REWRITE} | changes)

from medlex.audit.fix.tables import EDITS, STEM, Change, Edit
from medlex.store.warehouse import Warehouse


def test_an_edit_comes_back_with_its_changes_and_applies_each_to_its_own_field(tmp_path):
    changes = (Change(STEM, 2, 5, "woman"), Change(STEM, 15, 17, "She"), Change("B", 6, 9, "her"))
    options = {"A": "Observe", "B": "Admit him"}
    edit = Edit(
        1, "e", "q1", "swap_gender", "A man is weak. He limps.", options, "B", changes, [], [], "", "", None, {}, {}
    )
    warehouse = Warehouse(tmp_path)
    warehouse.append(EDITS, [edit], run_id="a")
    [loaded] = warehouse.load(EDITS)
    assert loaded == edit
    assert loaded.after == "A woman is weak. She limps."
    assert loaded.options_after == {"A": "Observe", "B": "Admit her"}

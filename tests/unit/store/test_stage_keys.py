from medlex.core.declared_code import Code
from medlex.store.ledger import Run, latest_run, why_it_runs
from medlex.store.warehouse import Warehouse


def test_the_log_says_why_each_stage_ran_or_was_reused_and_shows_no_value(tmp_path):
    warehouse = Warehouse(tmp_path)
    run = Run(warehouse, "audit", "bank", {})
    for bank, seed, uses in [
        ("secret", 1, ()),
        ("secret", 1, ()),
        ("other", 2, ()),
        ("secret", 3, ()),
        ("other", 2, ["medlex.stats"]),
    ]:
        run.stage("clusters", Code(*uses), {"bank": bank, "seed": seed}, lambda stage_id: {})
    run.complete({})
    assert [(entry.outcome, entry.reason) for entry in latest_run(warehouse, "audit").stage_log] == [
        ("ran", "it has not run before"),
        ("reused", "unchanged: bank, seed, code"),
        ("ran", "changed: bank, seed"),
        ("ran", "changed: seed"),
        ("ran", "changed: code in medlex.stats"),
    ]


def test_a_stage_of_an_earlier_release_has_no_parts_to_compare():
    assert "earlier release" in why_it_runs({"seed": "1"}, [None, {"seed": "2"}])

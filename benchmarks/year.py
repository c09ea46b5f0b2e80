"""A year of nights in one warehouse. The first audit is real, and each later night writes that audit's rows again."""

from pathlib import Path
from unittest.mock import patch

from measure import Measured, medlex, target
from medlex.admin.demo.sample import write_sample
from medlex.store import upkeep
from medlex.store.ledger import Run, complete_runs
from medlex.store.tables import RUNS, STAGES, declared
from medlex.store.warehouse import Warehouse

_NIGHTS = 365


def year(folder: Path) -> list[bool]:
    place = folder / "year"

    def night(*paths: Path) -> Measured:
        return medlex("audit", *paths, "--name", "bank", "--out", "nightly", "--warehouse", place, cwd=folder)

    def size(when: str) -> int:
        sizes = [file.stat().st_size for file in place.rglob("*") if file.is_file()]
        print(f"{when}: {sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files", flush=True)
        return sum(sizes)

    items = night(write_sample(folder / "sample").bank).summary["items"]
    first, second = size(f"{items:,} items, one night"), night()
    each = size("two nights") - first
    _replay(Warehouse(place), _NIGHTS - 3)
    last = night()
    grown = (size(f"{_NIGHTS} nights") - first) / (_NIGHTS - 1) / each
    medlex("compact", "--warehouse", place, cwd=folder)
    size("after `medlex compact`")
    slower = last.seconds / second.seconds
    return [
        target("the last night at most 1.5 times as long as the second", slower, slower <= 1.5),
        target("a year's growth at most half that of as many second nights", grown, grown <= 0.5),
    ]


def _replay(warehouse: Warehouse, nights: int) -> None:
    model = complete_runs(warehouse, "audit")[-1]
    tables = [table for table in declared() if "run_id" in table.key and table not in (RUNS, STAGES)]
    written = {table: warehouse.read(table, run_id=model.run_id).drop_columns("run_id") for table in tables}
    with patch.object(upkeep, "KEEP_HOURS", 0):  # no two days pass here
        for _ in range(nights):
            run = Run(warehouse, "audit", model.name, model.config)
            for table, rows in written.items():
                if rows.num_rows:
                    warehouse.append(table, rows, run_id=run.id)
            run.complete(model.summary | {"run": run.id})

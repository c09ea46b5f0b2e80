"""The warehouse's own tables, and the way to find those that the features declare."""

import importlib
from pathlib import Path

from medlex.store.schema import INT, LONG, TEXT, TEXT_MAP, TIME, Table, table

RUN_ID = ("run_id", TEXT, "The run that wrote the row. Rows count only once that run is complete.")
STAGE_ID = ("stage_id", LONG, "The stage that wrote the row. Rows count only once it is listed in `stages`.")

FORMAT = table("format", "The warehouse's format.", 1, ("format_version", INT, "The highest value holds."))

RUNS = table(
    "runs",
    "The ledger: a row when a run starts, and one, written last of all, when it is complete.",
    2,
    ("run_id", TEXT, "Start time in UTC and a random suffix."),
    ("status", TEXT, "`started` or `complete`."),
    ("sequence", LONG, "Orders the rows, whatever the machines' clocks say."),
    ("job", TEXT, "The command: `audit`, `ingest items`, `analogies` and so on. A scrape fetches as `crawl`."),
    ("name", TEXT, "The corpus or bank. An unnamed one is `~` and the fingerprint of its content."),
    ("at", TIME, "When the row was written."),
    ("medlex_version", TEXT, "The release that ran."),
    ("config", TEXT, "Every setting as JSON, with the preset, the seed and model names."),
    ("fingerprints", TEXT, "JSON: fingerprints of the config, the word lists and the input."),
    ("inputs", TEXT, "JSON: the Delta version of each table that was read."),
    ("summary", TEXT, "JSON: what `--json` printed. It holds no item text."),
    ("stage_log", TEXT, "JSON: each stage, whether it ran or was reused, and why. It holds no item text."),
)

STAGES = table(
    "stages",
    "Finished stages. A stage whose key is here is not run again.",
    1,
    ("stage_id", LONG, "Marks the stage's rows in other tables."),
    ("key", TEXT, "Fingerprint of the stage's inputs, settings, declared code and library versions."),
    ("stage", TEXT, "What was done."),
    ("run_id", TEXT, "The run that did it. The stage holds even if that run never completed."),
    ("details", TEXT, "JSON: what later stages need to know."),
    ("name", TEXT, "The corpus or bank of that run."),
    ("parts", TEXT_MAP, "The fingerprint of each input and declared module, and each library's version."),
)


# Raise this, and add a tested migration, when a released warehouse would no longer open as it is.
FORMAT_VERSION = 1


def declared() -> list[Table]:
    """Return every table, ordered by name. A feature declares its tables in a module named `tables.py`."""
    package = Path(__file__).parents[1]
    folders = (".".join(file.parent.relative_to(package).parts) for file in package.rglob("tables.py"))
    modules = (importlib.import_module(f"medlex.{folder}.tables") for folder in folders)
    tables = {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Table)}
    return [tables[name] for name in sorted(tables)]

"""Loading a corpus or a bank into the warehouse. It is a run of its own, which other jobs refer to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.pipelines.context import Context
from medlex.sources.discovery import Source, discover
from medlex.sources.readers import READERS
from medlex.sources.records import InputSettings, Kind, Layout
from medlex.storage.ledger import UNNAMED, Run, complete_runs, require_name
from medlex.storage.schema import Row
from medlex.storage.tables.text import DOCUMENTS, ITEMS
from medlex.storage.versions import Snapshot, store_versions
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_TABLES = {"corpus": DOCUMENTS, "items": ITEMS}
_READER_VERSION = 1  # raise it when the same file would give other records

Check = Callable[[Iterable[Row]], None]


@dataclass(frozen=True)
class Dataset:
    """A corpus or bank as one ingest run left it."""

    snapshot: Snapshot
    fingerprint: str
    summary: dict[str, Any]

    @property
    def name(self) -> str:
        return self.snapshot.name

    @property
    def run_id(self) -> str:
        return self.snapshot.runs[-1]


def stored_dataset(warehouse: Warehouse, kind: Kind, name: str, run_id: str | None = None) -> Dataset | None:
    """As it stands, or as it stood after the ingest run given."""
    runs = complete_runs(warehouse, f"ingest {kind}", name)
    ids = [run["run_id"] for run in runs]
    if not runs:
        return None
    last = ids.index(run_id) if run_id else len(ids) - 1
    snapshot = Snapshot(_TABLES[kind], name, tuple(ids[: last + 1]))
    return Dataset(snapshot, runs[last]["fingerprints"]["content"], runs[last]["summary"])


def ingest(
    context: Context,
    kind: Kind,
    paths: Sequence[str | Path],
    name: str | None,
    settings: InputSettings,
    check: Check | None = None,
) -> Dataset:
    """Load `paths`, or with none find what is stored under `name`.

    Nothing is written until all the input has been read and `check` has accepted its (text, metadata) rows.
    """
    require_name(name)
    if not paths:
        return _checked(context, _named(context.warehouse, kind, name), check)
    layout = Layout(kind, settings)
    sources, ignored = discover(paths)
    for source in sources:
        _peek(source, layout)
    files = fingerprint(_READER_VERSION, settings, [(source.label, source.digest()) for source in sources])
    if unchanged := _from_same_files(context.warehouse, kind, name, files):
        return _checked(context, unchanged, check)

    from medlex.sources.frames import read_sources

    found = {"files": len(sources), "ignored_files": len(ignored)}
    return _store(context, layout, read_sources(context.spark, sources, layout), name, check, files, found)


def ingest_frame(
    context: Context,
    kind: Kind,
    frame: DataFrame,
    name: str | None,
    settings: InputSettings | None = None,
    check: Check | None = None,
    label: str = "the DataFrame",
) -> Dataset:
    """As `ingest`, from a frame whose columns are recognised as a file's are. `label` stands for the file's name."""
    from medlex.sources.frames import read_frame

    require_name(name)
    layout = Layout(kind, settings or InputSettings())
    return _store(context, layout, read_frame(frame, layout, label), name, check, "", {"files": 0, "ignored_files": 0})


def _store(
    context: Context, layout: Layout, rows: DataFrame, name: str | None, check: Check | None, files: str, found: Row
) -> Dataset:
    from medlex.sources.frames import checked, stream

    kind, settings = layout.kind, layout.settings
    with context.progress.step("Reading the input"):
        rows = rows.persist()
        try:
            records, tally = checked(rows)
            if check:
                check(stream(records.select("text", "metadata")))
            name = name or UNNAMED + tally.fingerprint
            before = stored_dataset(context.warehouse, kind, name)
            fingerprints = {"files": files, "content": tally.fingerprint}
            run = Run(context.warehouse, f"ingest {kind}", name, {"input": settings.model_dump()}, **fingerprints)
            earlier = before.snapshot if before else Snapshot(_TABLES[kind], name, ())
            if not before or before.fingerprint != tally.fingerprint:
                store_versions(context.warehouse, earlier, records, run.id)
        finally:
            rows.unpersist()
    counts = {key: value for key, value in asdict(tally).items() if key != "fingerprint"}
    changes = {
        label: context.warehouse.read(earlier.table, ["id"], name=name, **{column: run.id}).num_rows
        for label, column in (("added", "first_run"), ("retired", "retired_run"))
    }
    summary = run.complete({"name": name, **found, **counts, **changes})
    return Dataset(Snapshot(earlier.table, name, (*earlier.runs, run.id)), tally.fingerprint, summary)


def _named(warehouse: Warehouse, kind: Kind, name: str | None) -> Dataset:
    if name is None:
        raise InputError("No input was given.", "Give a PATH, or the --name of something that was ingested.")
    if dataset := stored_dataset(warehouse, kind, name):
        return dataset
    known = {run["name"] for run in complete_runs(warehouse, f"ingest {kind}") if not run["name"].startswith(UNNAMED)}
    raise InputError(
        f"The warehouse {warehouse.location} has no {'bank' if kind == 'items' else kind} named '{name}'.",
        f"Give a PATH to load, or one of: {', '.join(sorted(known))}."
        if known
        else "Give a PATH, or check --warehouse.",
    )


def _peek(source: Source, layout: Layout) -> None:
    """Catch an empty file or a missing column before Spark is started."""
    if source.format in ("delta", "text"):
        return
    rows = islice(READERS[source.format](source, layout), 100)
    if columns := dict.fromkeys(column for _, row in rows for column in row):
        layout.require(columns, str(source.path))
    elif not source.path.name.startswith("part-"):  # Spark leaves empty parts in its exports
        raise InputError(f"{source.path} is empty: it has no rows.", "Export it again, or leave it out.")


def _from_same_files(warehouse: Warehouse, kind: Kind, name: str | None, files: str) -> Dataset | None:
    runs = complete_runs(warehouse, f"ingest {kind}", name)
    for run in runs[-1:] if name else [run for run in runs if run["name"].startswith(UNNAMED)]:
        if run["fingerprints"]["files"] == files:
            return stored_dataset(warehouse, kind, run["name"], run["run_id"])
    return None


def _checked(context: Context, dataset: Dataset, check: Check | None) -> Dataset:
    """A dataset that was already there: nothing was added or retired this time."""
    if check:
        check(dataset.snapshot.stream(context.warehouse, ["text", "metadata"]))
    return Dataset(dataset.snapshot, dataset.fingerprint, dataset.summary | {"added": 0, "retired": 0})

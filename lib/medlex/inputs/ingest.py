"""The ingest job loads a corpus or a bank into the warehouse. It is a run of its own, which other jobs refer to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.context import Context
from medlex.core.arrow import Row
from medlex.core.declared_code import Code
from medlex.core.errors import InputError
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import InputSource, discover
from medlex.inputs.edited_ids import with_stored_ids
from medlex.inputs.readers import file_counts, has_telling_first_row, read_source
from medlex.inputs.settings import InputSettings, Kind
from medlex.inputs.small_input import MOST_ROWS, OnRead, SmallInput, read_if_small
from medlex.inputs.summary import FileCounts, IngestSummary
from medlex.inputs.tables import DOCUMENTS, ITEMS, REJECTS
from medlex.runtime.abilities import task_slots
from medlex.runtime.tasks import Frame
from medlex.store.ledger import UNNAMED, Run, complete_runs, require_name
from medlex.store.scratch import LocalMeter, metered
from medlex.store.versions import Snapshot, add_versions, retire_versions
from medlex.store.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from medlex.inputs.staging import StagedInput

_TABLES = {"corpus": DOCUMENTS, "items": ITEMS}
_STEP = "Reading the input"
_FILES_TRIED = 20
# One task reconciles this much input with this many stored versions in a few seconds, which spares further workers.
_SMALL_BYTES, _FEW_STORED = 16 * 2**20, 200_000
_READER_CODE = Code(
    __name__, "medlex.inputs", libraries=["lxml", "markdown-it-py", "openpyxl", "python-docx", "trafilatura"]
)

Check = Callable[[Iterable[Row]], None]


@dataclass(frozen=True)
class Dataset:
    """A corpus or bank as one ingest run left it."""

    snapshot: Snapshot
    fingerprint: str
    summary: IngestSummary
    reader: str = ""
    """The key of the code that read the files."""

    @property
    def needs_rereading(self) -> bool:
        """Say whether another release read the files, so that the same files may now give other records."""
        return self.reader != _READER_CODE.key()

    @property
    def name(self) -> str:
        return self.snapshot.name

    @property
    def run_id(self) -> str:
        return self.snapshot.runs[-1]


def stored_dataset(warehouse: Warehouse, kind: Kind, name: str, run_id: str | None = None) -> Dataset | None:
    """Return a corpus or bank as it stands, or as it stood after the ingest run given. An unknown name gives None."""
    runs = complete_runs(warehouse, f"ingest {kind}", name)
    ids = [run.run_id for run in runs]
    if not runs:
        return None
    last = ids.index(run_id) if run_id else len(ids) - 1
    snapshot, summary = Snapshot(_TABLES[kind], name, tuple(ids[: last + 1])), runs[last].summary
    fingerprints = runs[last].fingerprints
    summary.setdefault("warnings", [])
    return Dataset(snapshot, fingerprints["content"], summary, fingerprints.get("reader", ""))


def ingest(
    context: Context,
    kind: Kind,
    paths: Sequence[str | Path],
    name: str | None,
    settings: InputSettings,
    check: Check | None = None,
    on_read: OnRead | None = None,
) -> Dataset:
    """Load `paths`, or the one DataFrame in their place. With no paths, return what is stored under `name`.

    Nothing is written until all the input has been read and `check` has accepted the (text, metadata) rows of the
    corpus or bank that would result. `on_read` gets each batch of records that this process reads, before any check.
    """
    require_target(name, settings)
    if not paths:
        return _checked(context, _named(context.warehouse, kind, name), check)
    if is_frame(paths):
        from medlex.inputs.frames import spark_frame

        return ingest_frame(context, kind, spark_frame(context.spark, paths[0]), name, settings, check)
    layout = Layout(kind, settings)
    sources, ignored = discover(paths, kind)
    reading = settings.model_dump(exclude={"allow_retire", "max_retired"}), "encoding" in settings.model_fields_set
    files = _READER_CODE.key(reading, [(source.label, source.digest()) for source in sources])
    with context.warehouse.writing(name):
        if unchanged := _from_same_files(context.warehouse, kind, name, files):
            return _checked(context, unchanged, check)
        _try_first_rows(sources, layout)
        found = file_counts(sources, ignored, kind)
        if before := stored_dataset(context.warehouse, kind, name) if name else None:
            layout = with_stored_ids(context.warehouse, layout, sources, before.snapshot)
        size = sum(source.size for source in sources)
        with context.progress.step(_STEP, size) as advance:
            may_be_small = not context.prefers_spark and (not before or before.summary["current"] < MOST_ROWS)
            if may_be_small and (few := read_if_small(sources, layout, LocalMeter(advance), on_read)) is not None:
                return _store(context, layout, few, name, check, files, found)

            from medlex.inputs.frames import read_sources

            with metered(context.warehouse.root, advance) as meter:
                rows = read_sources(context.spark, sources, layout, meter)
                is_small = size < _SMALL_BYTES and all(source.form == "file" for source in sources)
                return _store(context, layout, rows, name, check, files, found, is_small)


def is_frame(paths: Sequence[Any]) -> bool:
    """Say whether the input is one DataFrame and not a list of paths."""
    if len(paths) > 1 and not all(isinstance(path, str | Path) for path in paths):
        raise InputError("The input is neither paths nor one DataFrame.", "Join the frames or rows into one.")
    return bool(paths) and not isinstance(paths[0], str | Path)


def ingest_frame(
    context: Context,
    kind: Kind,
    frame: DataFrame,
    name: str | None,
    settings: InputSettings | None = None,
    check: Check | None = None,
    label: str = "the DataFrame",
) -> Dataset:
    """Load a DataFrame, whose columns are recognised as a file's are. Messages call it `label`."""
    from medlex.inputs.frames import read_frame

    layout = Layout(kind, settings or InputSettings())
    require_target(name, layout.settings)
    rows = read_frame(frame, layout, label)
    with context.warehouse.writing(name), context.progress.step(_STEP):
        return _store(context, layout, rows, name, check, "", {"files": 0, "ignored_files": 0})


def require_target(name: str | None, settings: InputSettings) -> None:
    """Refuse a name that is not allowed, and --append without a name."""
    require_name(name)
    if settings.append and name is None:
        raise InputError("--append needs something to add to.", "Give the --name of the corpus or bank.")


def _try_first_rows(sources: list[InputSource], layout: Layout) -> None:
    """Read the first row of some files, which shows most missing columns and wrong encodings before Spark starts."""
    for source in sources[:_FILES_TRIED]:
        if has_telling_first_row(source, layout.kind):
            next(read_source(source, layout), None)


def _store(
    context: Context,
    layout: Layout,
    rows: Frame,
    name: str | None,
    check: Check | None,
    files: str,
    found: FileCounts,
    is_small: bool = False,
) -> Dataset:
    """Reconcile the rows with what is stored, refuse them if they are unfit, and write the difference as one run."""
    warehouse, kind, settings = context.warehouse, layout.kind, layout.settings
    before = stored_dataset(warehouse, kind, name) if name else None
    with _staged(context, rows, before, settings.append, is_small) as incoming:
        totals, content = incoming.reconciliation.totals, incoming.reconciliation.fingerprint
        if name is None and kind == "items" and stored_dataset(warehouse, kind, UNNAMED + content):
            # The bank that has this content may have other feedback.
            return _store(context, layout, incoming.rows, UNNAMED + content, check, files, found, is_small)
        counts = totals.counts()
        for warning in counts["warnings"]:
            context.progress.say(f"Warning: {warning}")
        if refusal := totals.refusal(layout, name):
            raise refusal
        if check:
            check(incoming.texts())
        if name is None:
            name = UNNAMED + content
            before = stored_dataset(warehouse, kind, name)
            if before:
                counts["added"] = 0
        earlier = before.snapshot if before else Snapshot(_TABLES[kind], name, ())
        run = Run(
            warehouse,
            f"ingest {kind}",
            name,
            {"input": settings.model_dump()},
            files=files,
            content=content,
            reader=_READER_CODE.key(),
        )
        if counts["added"]:
            add_versions(warehouse, earlier, incoming.added(), run.id)
        if counts["retired"]:
            retire_versions(warehouse, earlier, incoming.retired(), run.id)
        if counts["rejected"]:
            warehouse.append_frame(REJECTS, incoming.rejects(), run_id=run.id, name=name)
        summary: IngestSummary = {"run": run.id, "name": name, **found, **counts}
        run.complete(summary)
        return Dataset(Snapshot(earlier.table, name, (*earlier.runs, run.id)), content, summary, _READER_CODE.key())


def _staged(
    context: Context, rows: Frame, before: Dataset | None, append: bool, is_small: bool
) -> AbstractContextManager[SmallInput | StagedInput]:
    """Reconcile the rows with the stored versions, in this process or on Spark, wherever the rows are."""
    warehouse, is_reread = context.warehouse, bool(before and before.needs_rereading)
    if isinstance(rows, pa.Table):
        return nullcontext(SmallInput(warehouse, rows, before.snapshot if before else None, append, is_reread))
    from medlex.inputs.staging import staged

    stored = before.snapshot.frame(warehouse, context.spark) if before else None
    tasks = 1 if is_small and (not before or before.summary["current"] < _FEW_STORED) else task_slots(context.spark)
    return staged(warehouse.root, rows, stored, tasks, append, is_reread)


def _named(warehouse: Warehouse, kind: Kind, name: str | None) -> Dataset:
    """Return the dataset of this name, or raise an error that lists the names that there are."""
    if name is None:
        raise InputError("No input was given.", "Give a PATH, or the --name of something that was ingested.")
    if dataset := stored_dataset(warehouse, kind, name):
        return dataset
    known = {run.given_name for run in complete_runs(warehouse, f"ingest {kind}") if run.given_name}
    raise InputError(
        f"The warehouse {warehouse.location} has no {'bank' if kind == 'items' else kind} named '{name}'.",
        f"Give a PATH to load, or one of: {', '.join(sorted(known))}."
        if known
        else "Give a PATH, or check --warehouse.",
    )


def _from_same_files(warehouse: Warehouse, kind: Kind, name: str | None, files: str) -> Dataset | None:
    """Return the dataset if it was last read from files, settings and code with the fingerprint `files`."""
    runs = complete_runs(warehouse, f"ingest {kind}", name)
    for run in runs[-1:] if name else [run for run in runs if not run.given_name]:
        if run.fingerprints["files"] == files:
            return stored_dataset(warehouse, kind, run.name or "", run.run_id)
    return None


def _checked(context: Context, dataset: Dataset, check: Check | None) -> Dataset:
    """Warn of and check a dataset that was already stored, and report that nothing was added or retired this time."""
    for warning in dataset.summary["warnings"]:
        context.progress.say(f"Warning: {warning}")
    if check:
        check(dataset.snapshot.stream(context.warehouse, ["text", "metadata"]))
    return replace(dataset, summary={**dataset.summary, "added": 0, "retired": 0})

"""The predictability stage, which runs one task for each cluster and attribute."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.audit.attributes import too_small
from medlex.audit.audit_run import BANK_CODE, ClusteredRun
from medlex.audit.paper.predictability.grid import (
    Cell,
    CellOutcome,
    ClusterSample,
    SampleTask,
    clean_at_levels,
    samples,
)
from medlex.audit.paper.predictability.settings import MODELS, PredictabilitySettings
from medlex.audit.paper.predictability.tables import CLEANING_EXAMPLES, PREDICTION_SCORES, PREDICTIONS, CleaningExample
from medlex.audit.stem_attributes import USUALLY_STATED
from medlex.audit.wording import MASKING_LEVELS, Masking
from medlex.core.errors import InputError
from medlex.core.fingerprints import user_changes
from medlex.core.machine import usable_memory
from medlex.runtime.abilities import is_local
from medlex.runtime.executor import Executor
from medlex.store.ledger import Stage, stage_details
from medlex.store.warehouse import Warehouse
from medlex.vectors.pretrained import Pretrained, require_model, torch_device

PREDICTABILITY_CODE = BANK_CODE.plus(
    __name__,
    "medlex.audit.paper.predictability",
    "medlex.counting",
    "medlex.stats",
    "medlex.vectors",
    libraries=["scikit-learn", "spark-nlp", "torch", "transformers"],
)
_TASKS_A_CORE = 8  # so that the cores end together
_STEMS_A_TASK = 5000
_SECONDS_TO_MASK, _SECONDS_TO_MEASURE = 0.0001, 0.0008  # for one item
_BYTES_A_MODEL = 8 * 2**30  # in training: a small encoder takes 3 GB, and BERT is five times its size


def require_transformers(settings: PredictabilitySettings) -> dict[str, Pretrained]:
    """Return the present version of each transformer by name, or fail before any work if one cannot be had."""
    for name in settings.fine_tune:
        if name in MODELS:
            raise InputError(f"'{name}' is no transformer.", "Name it in audit.predictability.models instead.")
    return {name: require_model(name, "--fine-tune") for name in settings.fine_tune}


def will_predict(audit: ClusteredRun) -> bool:
    return audit.settings.predictability.enabled and not too_small(audit.bank, audit.settings)


def predict(audit: ClusteredRun) -> Stage:
    """Measure how well each attribute can be predicted from the wording within each cluster.

    Each transformer is a stage of its own inside this one, so that naming another does not train it again.
    """
    settings = audit.settings.predictability
    shared: dict[str, Any] = {
        "bank and clusters": audit.key,
        "wording": audit.wording.key,
        "patient columns": audit.settings.columns,
    }
    shared |= {"folds": audit.settings.folds, "seed": audit.settings.seed}
    classical = shared | {"settings": settings.model_dump(exclude={"fine_tune", "tuning"})}
    training = settings.model_dump(include={"split", "test_share", "balance", "permutations", "tuning"})
    del training["tuning"]["at_once"]
    sources = require_transformers(settings)
    transformers = {
        name: shared | {"transformer": (name, source.key), "settings": training} for name, source in sources.items()
    }
    choices = {
        "clusters": audit.fits["clusters"]["key"],
        "settings": settings.model_dump(exclude_defaults=True),
        "patient columns": user_changes(audit.settings.columns),
        "folds": audit.settings.folds,
    }
    code, fit_classical = PREDICTABILITY_CODE, partial(_fit_classical, audit)
    if not transformers:
        return audit.lasting_stage("predictability", code, classical, fit_classical, choices)

    def build(stage_id: int) -> dict[str, Any]:
        warehouse = audit.context.warehouse
        tuned = [
            audit.run.stage("fine-tuning", code, one, partial(_tune, audit, name, sources[name]))
            for name, one in transformers.items()
        ]
        base = audit.run.stage("predictability", code, classical, fit_classical)
        for table in (PREDICTION_SCORES, PREDICTIONS, CLEANING_EXAMPLES):
            rows = warehouse.read(table, table.names[1:], stage_id=[part.id for part in (base, *tuned)])
            warehouse.append(table, rows, stage_id=stage_id)
        return base.details | {"fine_tuned": list(transformers), "epochs": settings.tuning.epochs}

    inputs = classical | {"transformers": list(transformers.values())}
    return audit.lasting_stage("predictability", code, inputs, build, choices)


def correct_predictions(warehouse: Warehouse, stage_id: int) -> dict[str, dict[str, str]]:
    """Return, by attribute and item id, the group of each held-out item that the first model predicted correctly."""
    rows = warehouse.read(PREDICTIONS, stage_id=stage_id, model=stage_details(warehouse, stage_id)["models"][0])
    correct: dict[str, dict[str, str]] = {attribute.name: {} for attribute in USUALLY_STATED}
    for row in rows.filter(pc.field("group") == pc.field("predicted")).sort_by("id").to_pylist():
        correct[row["attribute"]][row["id"]] = row["group"]
    return correct


def _fit_classical(audit: ClusteredRun, stage_id: int) -> dict[str, Any]:
    settings, own = audit.settings.predictability, audit.settings.wording.masking
    models = list(dict.fromkeys(settings.models))
    others = [level for level in MASKING_LEVELS if level in settings.masking_levels and level != own]
    texts = _own_texts(audit) | _masked_texts(audit, others)
    grid = [(model, own) for model in models] + [(models[0], level) for level in others]
    cells = [[Cell(sample, model, level) for model, level in grid] for sample in _samples(audit)]
    executor = audit.context.executor(len(audit.bank.ids) * _SECONDS_TO_MEASURE)
    _run(audit, executor, "Measuring predictability", cells, texts, _TASKS_A_CORE * executor.slots, stage_id)
    bank, shown = audit.bank, _example(audit)
    example = [
        CleaningExample(level, bank.ids[shown], bank.stems[shown], column[shown].as_py())
        for level, column in texts.items()
    ]
    audit.context.warehouse.append(CLEANING_EXAMPLES, example, stage_id=stage_id)
    method = settings.model_dump(include={"split", "test_share", "balance", "permutations"})
    return method | {"models": models, "fine_tuned": [], "masking": own, "folds": audit.settings.folds}


def _tune(audit: ClusteredRun, name: str, source: Pretrained, stage_id: int) -> dict[str, Any]:
    from medlex.audit.paper.predictability.fine_tuning import require_tunable

    known = np.unique(audit.clusters).tolist()
    tuning = audit.settings.predictability.tuning
    if missing := sorted(set(tuning.clusters) - set(known)):
        raise InputError(
            f"There is no cluster {missing[0]} to fine-tune on.",
            f"Give audit.predictability.tuning.clusters numbers from {known[0]} to {known[-1]}.",
        )
    with audit.context.progress.step(f"Loading {name}"):
        at_once = _models_at_once(audit)
        require_tunable(name, source)
    chosen = [sample for sample in _samples(audit) if sample.cluster in (tuning.clusters or known)]
    cells = [[Cell(sample, name, audit.settings.wording.masking, source, audit.settings.device)] for sample in chosen]
    executor = audit.context.executor(math.inf)  # a transformer takes minutes, however few the items
    _run(audit, executor, f"Fine-tuning {name}", cells, _own_texts(audit), tuning.at_once or at_once, stage_id)
    return {}


def _models_at_once(audit: ClusteredRun) -> int:
    """Return how many transformers to train at once.

    On a real cluster that is one a slot, since the driver's GPU and memory say nothing of the executors'.
    """
    context = audit.context
    if not is_local(context.spark):
        return context.partitions
    if torch_device(audit.settings.device) == "cuda":
        return 1
    return min(context.partitions, max(usable_memory() // _BYTES_A_MODEL, 1))


def _samples(audit: ClusteredRun) -> list[ClusterSample]:
    """Return each cluster's sample for each attribute, slowest first, so that the tasks end at about the same time."""
    values = {attribute.name: audit.bank.values(attribute.patient_field) for attribute in USUALLY_STATED}
    found = samples(audit.clusters, audit.duplicate_sets, values)
    return sorted(found, key=lambda sample: -len(sample.rows) * len(sample.groups) ** 0.5)


def _own_texts(audit: ClusteredRun) -> dict[str, pa.Array]:
    return {audit.settings.wording.masking: pc.binary_join(audit.bank.clean_tokens, " ").combine_chunks()}


def _masked_texts(audit: ClusteredRun, levels: Sequence[Masking]) -> dict[str, pa.Array]:
    """Return the clean stems at other masking levels, which take about 0.6 kB an item and level on the driver."""
    if not levels:
        return {}
    clean = partial(clean_at_levels, wording=audit.wording, levels=levels)
    stems = audit.bank.stems
    executor = audit.context.executor(len(stems) * _SECONDS_TO_MASK)
    tables = executor.run_tasks("Masking at each level", clean, executor.batches(stems, _STEMS_A_TASK), executor.slots)
    return {level: pa.concat_tables(tables)[level].combine_chunks() for level in levels}


def _run(
    audit: ClusteredRun,
    executor: Executor,
    step: str,
    cells: list[list[Cell]],
    texts: Mapping[str, pa.Array],
    at_once: int,
    stage_id: int,
) -> None:
    """Measure the cells and store their scores and predictions.

    Each sample's cells go to one of `at_once` tasks, and a cell sends back one row, and two numbers for each item.
    """
    # This loads scikit-learn, which a night that fits nothing does not need.
    from medlex.audit.paper.predictability.measuring import measure_task

    context = audit.context
    method: dict[str, Any] = {
        "settings": audit.settings.predictability,
        "folds": audit.settings.folds,
        "seed": audit.settings.seed,
    }
    tasks = (SampleTask.of(some, texts) for some in cells)
    outcomes = list(chain(*executor.run_tasks(step, partial(measure_task, **method), tasks, at_once)))
    ids = pa.array(audit.bank.ids, pa.string())
    predictions = [
        _predictions(cell, outcome, ids)
        for cell, outcome in zip(chain(*cells), outcomes, strict=True)
        if cell.masking == audit.settings.wording.masking
    ]
    context.warehouse.append(PREDICTIONS, pa.concat_tables(predictions), stage_id=stage_id)
    context.warehouse.append(PREDICTION_SCORES, [outcome.score for outcome in outcomes], stage_id=stage_id)


def _predictions(cell: Cell, outcome: CellOutcome, ids: pa.Array) -> pa.Table:
    sample, tested = cell.sample, np.flatnonzero(outcome.fold > 0)
    groups = pa.array(sample.groups, pa.string())
    return pa.table(
        {
            "attribute": pa.repeat(sample.attribute, len(tested)),
            "model": pa.repeat(cell.model, len(tested)),
            "id": ids.take(sample.rows[tested]),
            "fold": outcome.fold[tested],
            "group": groups.take(sample.labels[tested]),
            "predicted": groups.take(outcome.predicted[tested]),
        }
    )


def _example(audit: ClusteredRun) -> int:
    """Return the row of an item of about the median length that the masking levels change in the most ways."""
    stems, wording = audit.bank.stems, audit.wording
    lengths = np.array([len(stem) for stem in stems])

    def versions(row: int) -> int:
        tokens = wording.token_rules.tokenise(stems[row])
        return len({len(wording.clean(tokens, level)) for level in MASKING_LEVELS})

    return max(np.argsort(abs(lengths - np.median(lengths)), kind="stable")[:50].tolist(), key=versions)

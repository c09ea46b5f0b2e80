"""The audit job: item bank in, findings out."""

import gc
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pyarrow as pa

from medlex.audit import tables
from medlex.audit.attributes import Attribute, attributes, too_small
from medlex.audit.balance.representation import audited_items, representation
from medlex.audit.balance.targets import target_columns
from medlex.audit.bank import build_bank, require_columns
from medlex.audit.bank_changes import bank_changes
from medlex.audit.carry_over import CarriedStages
from medlex.audit.clusters.encoders import find_encoder
from medlex.audit.clusters.step import Clustering, cluster_bank
from medlex.audit.findings.labels import SECTIONS, changes, section
from medlex.audit.findings.rates import Rate, compare_rates, read_rates
from medlex.audit.findings.step import StoredFindings, find
from medlex.audit.fix.applied_edits import edits_in_bank
from medlex.audit.flags.item_checks import checking_items
from medlex.audit.flags.standards import Standards
from medlex.audit.flags.step import store_flags_and_balance
from medlex.audit.paper.entities.sources import EntitySource, open_source
from medlex.audit.paper.explanations.step import explain, explanation_recipe
from medlex.audit.paper.predictability.step import predict, require_transformers
from medlex.audit.read_bank import load_bank, read_new_stems
from medlex.audit.reading import reader_key
from medlex.audit.report.output_files import require_audit_out, shown_summary, write_files
from medlex.audit.study import LoadedBank, Study
from medlex.audit.summary import AuditSummary
from medlex.audit.tables import AuditedItem
from medlex.audit.wording import Wording
from medlex.config import Config
from medlex.context import Context
from medlex.core.fingerprints import code_fingerprint, fingerprint, user_changes
from medlex.inputs.ingest import ingest
from medlex.stats.near_duplicates import near_duplicate_sets
from medlex.store.ledger import CompleteRun, Run, latest_run


@dataclass(frozen=True, eq=False)
class _ClusteredRun:
    """A run that has got as far as its clusters. `previous` is the same bank's last audit."""

    study: Study
    name: str | None
    previous: CompleteRun | None
    carried: CarriedStages
    clustering: Clustering
    stems_read: int
    entities: EntitySource


def audit(
    context: Context, paths: Sequence[str | Path], out: Path, name: str | None, config: Config, refit: bool = False
) -> AuditSummary:
    settings = config.audit
    require_audit_out(
        context.warehouse, out, settings.redact, paths, [settings.rates, settings.targets, settings.style]
    )
    rates = read_rates(settings.rates) if settings.rates else []
    standards = Standards.of(settings)
    columns = target_columns(standards.targets)
    with context.warehouse.writing(name):
        run, summary = _store_results(_start(context, paths, name, config, refit, columns), config, standards, rates)
        gc.collect()  # the bank, before the files are written from the tables
        pa.default_memory_pool().release_unused()
        with context.progress.step("Writing the report"):
            summary = {**summary, **write_files(context, summary, settings, out)}
        summary["seconds"] = context.progress.seconds
        run.complete(summary)
        return shown_summary(context.warehouse, summary, settings)


def _store_results(
    started: _ClusteredRun, config: Config, standards: Standards, rates: list[Rate]
) -> tuple[Run, AuditSummary]:
    study, carried, name, previous = started.study, started.carried, started.name, started.previous
    _predict_and_explain(study, carried, started.entities)
    compared = attributes(study.bank, study.duplicate_sets, study.settings)
    with checking_items(study, standards.rulebook) as checks:
        since, same_clusters = (
            bank_changes(study.context.warehouse, study.dataset, previous),
            carried.is_carried("clusters"),
        )
        found = find(study, compared, started.clustering.clusters, name, previous, since, same_clusters)
        summary = _summarise(started, config, _store_items(study, compared, rates), found)
        summary["flags"], summary["balance"] = store_flags_and_balance(
            study, checks(), standards, name, previous, since
        )
    if edits := edits_in_bank(study.context.warehouse, previous, study.bank.hashes.to_pylist(), found.findings):
        summary["edits"] = edits
    return study.run, summary


def prepare(context: Context, paths: Sequence[str | Path], name: str | None, config: Config) -> Study:
    """Start a run, and take the bank as far as its clusters."""
    return _start(context, paths, name, config, False).study


def _start(
    context: Context,
    paths: Sequence[str | Path],
    name: str | None,
    config: Config,
    refit: bool,
    columns: Sequence[str] = (),
) -> _ClusteredRun:
    """The bank must have `columns`, besides those that the settings name."""
    settings = config.audit
    wording, encoder = Wording(settings.wording), find_encoder(settings.clusters)
    require_transformers(settings.predictability)
    entities = open_source(settings.entities, settings.device, context.text_engine)
    dataset = ingest(
        context, "items", paths, name, config.input, partial(require_columns, settings=settings, also=columns)
    )
    previous = latest_run(context.warehouse, "audit", name) if name else None
    recorded = config.recorded("audit")
    run = Run(context.warehouse, "audit", dataset.name, recorded, content=dataset.fingerprint, lists=wording.key)
    stems_read = read_new_stems(context, dataset, wording)
    run.log("readings", "ran" if stems_read else "reused", f"{stems_read:,} stems had not been read by these rules")
    bank = load_bank(context, dataset, wording, settings)
    with context.progress.step("Finding near-duplicates"):
        duplicate_sets = near_duplicate_sets(bank.clean_tokens, settings.clone_jaccard)
    carried = CarriedStages(run, settings, None if refit else previous, len(bank.ids))
    clustering = cluster_bank(LoadedBank(context, run, dataset, wording, settings, bank), encoder, carried)
    code = code_fingerprint(near_duplicate_sets, build_bank)
    key = fingerprint(clustering.stage.key, dataset.fingerprint, reader_key(wording), settings.clone_jaccard, code)
    study = Study(context, run, dataset, wording, settings, bank, clustering.clusters[:, 0], duplicate_sets, key)
    return _ClusteredRun(study, name, previous, carried, clustering, stems_read, entities)


def _predict_and_explain(study: Study, carried: CarriedStages, entities: EntitySource) -> None:
    settings = study.settings
    if settings.predictability.enabled and not too_small(study.bank, settings):
        recipe = {
            "clusters": carried.fits["clusters"]["key"],
            "settings": settings.predictability.model_dump(exclude_defaults=True),
            "patient columns": user_changes(settings.columns),
            "folds": settings.folds,
        }
        sections = ("predictability", "columns", "folds")
        predictions = carried.stage("predictability", recipe, partial(predict, study), sections)
        if settings.explanations.enabled:
            inputs, sections = (study, predictions, entities), ("explanations", "topics", "entities")
            carried.stage("explanations", explanation_recipe(*inputs), partial(explain, *inputs), sections)


def _store_items(study: Study, compared: list[Attribute], rates: list[Rate]) -> list[AuditedItem]:
    """Store the items and the tables that describe who is in the bank."""
    bank, store = study.bank, partial(study.context.warehouse.append, run_id=study.run.id)
    items = audited_items(bank, study.clusters, study.duplicate_sets)
    store(tables.AUDITED_ITEMS, items)
    store(tables.DISAGREEMENTS, bank.disagreements)
    store(tables.REPRESENTATION, [replace(row, position=at) for at, row in enumerate(representation(items), 1)])
    store(tables.RATE_COMPARISONS, compare_rates(rates, bank, compared, study.wording) if rates else [])
    return items


def _summarise(started: _ClusteredRun, config: Config, items: list[AuditedItem], found: StoredFindings) -> AuditSummary:
    study, clustering, sections = started.study, started.clustering, Counter(map(section, found.findings))
    return {
        "run": study.run.id,
        "name": started.name,
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "preset": config.preset,
        "seed": study.settings.seed,
        "synthetic": config.synthetic,
        "input": study.dataset.summary,
        "ingest_run": study.dataset.run_id,
        "stems": {"read": started.stems_read, "encoded": clustering.encoded},
        "clusters": clustering.stage.details["clusters"],
        "encoder": clustering.stage.details["encoder"]["name"],
        "stability": clustering.stage.details.get("stability"),
        "drift": clustering.drift,
        "previous": found.previous,
        "items": len(items),
        "left_out": dict(Counter(item.left_out for item in items if item.left_out).most_common()),
        "near_duplicates": sum(bool(item.duplicate_of) for item in items),
        "disagreements": len(study.bank.disagreements),
        "tests": found.tests,
        "not_tested": found.not_tested,
        "findings": {part: sections[part] for part in SECTIONS},
        "changes": {change: len(rows) for change, rows in changes(found.findings).items()},
        "fits": started.carried.fits,
        "reused_stages": study.run.reused,
    }

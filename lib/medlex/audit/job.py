"""The audit job: an item bank goes in, and its findings, flags and balance come out."""

import gc
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from medlex.audit.attributes import attributes
from medlex.audit.audit_run import ClusteredRun
from medlex.audit.balance.representation import audited_items, representation
from medlex.audit.balance.targets import target_columns
from medlex.audit.bank_changes import bank_changes
from medlex.audit.clusters.encoders import find_encoder
from medlex.audit.clusters.step import Clustering, cluster_bank, group_near_duplicates
from medlex.audit.conditions.step import store_conditions, stored_conditions
from medlex.audit.enemies.step import finding_enemies
from medlex.audit.findings.rates import Rate, read_rates
from medlex.audit.findings.sections import SECTIONS, changes, section
from medlex.audit.findings.step import StoredFindings, store_findings
from medlex.audit.fix.stored_edits import edits_in_bank
from medlex.audit.flags.item_checks import checking_items
from medlex.audit.flags.standards import Standards
from medlex.audit.flags.step import store_flags_and_balance
from medlex.audit.item_counts import item_counts
from medlex.audit.paper.entities.sources import open_source
from medlex.audit.paper.explanations.step import explain
from medlex.audit.paper.predictability.step import predict, require_transformers, will_predict
from medlex.audit.read_bank import read_bank
from medlex.audit.report.charts import NO_CHARTS, ChartData, ChartDrawer
from medlex.audit.report.output_files import require_audit_out, shown_summary, stored_clusters, write_files
from medlex.audit.summary import AuditSummary
from medlex.audit.tables import AUDITED_ITEMS, DISAGREEMENTS, REPRESENTATION, AuditedItem
from medlex.config import Config
from medlex.context import Context
from medlex.core.arrow import release_memory
from medlex.store.ledger import Run

_LARGE_BANK = 20_000  # items


def audit(
    context: Context, paths: Sequence[str | Path], out: Path, name: str | None, config: Config, refit: bool = False
) -> AuditSummary:
    """Audit the bank in `paths`, or the one stored under `name`, and write the results into `out`."""
    settings, warehouse = config.audit, context.warehouse
    require_audit_out(warehouse, out, settings.redact, paths, [settings.rates, settings.targets, settings.style])
    rates = read_rates(settings.rates) if settings.rates else []
    standards = Standards.of(settings)
    with warehouse.writing(name), context.side_processes(), ChartDrawer(context) as drawer:
        drawer.start(NO_CHARTS)
        run, summary = _run_steps(context, paths, name, config, refit, standards, rates, drawer)
        if summary["items"] >= _LARGE_BANK:  # The files are written from the tables, so its memory is given back first.
            context.end_side_processes()
            gc.collect()
        release_memory()
        with context.progress.step("Writing the report"):
            summary = {**summary, **write_files(context, summary, settings, out, drawer)}
        summary["seconds"] = context.progress.seconds
        run.complete(summary)
        return shown_summary(warehouse, summary, settings)


def _run_steps(
    context: Context,
    paths: Sequence[str | Path],
    name: str | None,
    config: Config,
    refit: bool,
    standards: Standards,
    rates: list[Rate],
    drawer: ChartDrawer,
) -> tuple[Run, AuditSummary]:
    """Run the audit's steps in order. Each stores its results in the warehouse."""
    settings, warehouse = config.audit, context.warehouse

    # A missing model or file stops the run before any work.
    encoder = find_encoder(settings.clusters)
    require_transformers(settings.predictability)
    entities = open_source(settings.entities, settings.device, context.text_engine)

    loaded = read_bank(context, paths, name, config, refit, target_columns(standards.targets))
    with ExitStack() as meanwhile:  # Item checks, charts and enemies take cores that the other steps leave idle.
        item_checks = meanwhile.enter_context(checking_items(loaded, standards.rulebook))
        clustering = cluster_bank(loaded, encoder)
        audit = group_near_duplicates(loaded, clustering)
        compared = attributes(audit.bank, audit.duplicate_sets, settings)
        conditions = store_conditions(audit, compared, rates)
        shares = stored_conditions(warehouse, audit.run.id, settings.findings)
        drawer.start(ChartData.of(stored_clusters(warehouse, clustering.stage.id), shares, conditions))

        since = bank_changes(warehouse, audit.dataset, audit.previous)
        store_enemies = meanwhile.enter_context(
            finding_enemies(audit, {*since.changed, *since.removed, *since.successors})
        )
        if will_predict(audit):
            predictions = predict(audit)
            if settings.explanations.enabled:
                explain(audit, predictions, entities)
        release_memory()
        found = store_findings(audit, compared, clustering.clusters, since, rates)
        release_memory()
        items = _store_items(audit)
        summary = _summarise(audit, config, clustering, items, found)
        summary["conditions"] = conditions
        summary["enemies"] = store_enemies()
        counts = item_counts(items, {attribute.name: len(attribute.rows) for attribute in compared})
        summary["left_out_of_tests"] = {one.attribute: dict(one.steps) for one in counts}
        summary["flags"], summary["balance"] = store_flags_and_balance(audit, item_checks(), standards, since)

    if edits := edits_in_bank(warehouse, audit.previous, audit.bank.hashes.to_pylist(), found.findings):
        summary["edits"] = edits
    return audit.run, summary


def _store_items(audit: ClusteredRun) -> list[AuditedItem]:
    """Store the items and the tables that describe who is in the bank."""
    bank, store = audit.bank, partial(audit.context.warehouse.append, run_id=audit.run.id)
    items = audited_items(bank, audit.clusters, audit.duplicate_sets)
    store(AUDITED_ITEMS, items)
    store(DISAGREEMENTS, bank.disagreements)
    store(REPRESENTATION, [replace(row, position=at) for at, row in enumerate(representation(items), 1)])
    return items


def _summarise(
    audit: ClusteredRun, config: Config, clustering: Clustering, items: list[AuditedItem], found: StoredFindings
) -> AuditSummary:
    sections = Counter(map(section, found.findings))
    return {
        "run": audit.run.id,
        "name": audit.name,
        "date": f"{datetime.now(UTC):%Y-%m-%d}",
        "preset": config.preset,
        "seed": audit.settings.seed,
        "synthetic": config.synthetic,
        "input": audit.dataset.summary,
        "ingest_run": audit.dataset.run_id,
        "stems": {"read": audit.stems_read, "encoded": clustering.encoded},
        "clusters": clustering.stage.details["clusters"],
        "encoder": clustering.stage.details["encoder"]["name"],
        "stability": clustering.stage.details.get("stability"),
        "drift": clustering.drift,
        "previous": found.previous,
        "items": len(items),
        "left_out": dict(Counter(item.left_out for item in items if item.left_out).most_common()),
        "near_duplicates": sum(bool(item.duplicate_of) for item in items),
        "disagreements": len(audit.bank.disagreements),
        "tests": found.tests,
        "not_tested": found.not_tested,
        "findings": {part: sections[part] for part in SECTIONS},
        "changes": {change: len(rows) for change, rows in changes(found.findings).items()},
        "fits": audit.fits,
        "reused_stages": audit.run.reused,
    }

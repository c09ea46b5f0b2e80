"""The audit job: item bank in, findings out."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from medlex.audit.associations import detectable
from medlex.audit.attributes import attributes
from medlex.audit.bank import Bank, require_analysable
from medlex.audit.findings import Findings
from medlex.audit.labels import SECTIONS, section
from medlex.audit.listing import list_findings
from medlex.audit.rates import compare_rates, read_rates
from medlex.audit.representation import item_rows, representation
from medlex.audit.wording import Wording
from medlex.pipelines.bank_stages import BankStages
from medlex.pipelines.config import Config
from medlex.pipelines.context import Context, require_folder
from medlex.pipelines.ingest import ingest
from medlex.pipelines.review import current_verdicts, set_aside
from medlex.pipelines.study import Study
from medlex.reports.audit import write_audit_files
from medlex.reports.results import AuditResults
from medlex.storage.ledger import Run, latest_run
from medlex.storage.schema import Row
from medlex.storage.tables import audit as tables
from medlex.storage.warehouse import Warehouse


def audit(context: Context, paths: Sequence[str | Path], out: Path, name: str | None, config: Config) -> dict[str, Any]:
    settings, warehouse = config.audit, context.warehouse
    require_folder(out, "--out")
    wording = Wording(settings.wording)
    rates = read_rates(settings.rates) if settings.rates else []
    dataset = ingest(context, "items", paths, name, config.input, partial(require_analysable, settings=settings))

    previous = latest_run(warehouse, "audit", name) if name else None
    run = Run(
        warehouse, "audit", dataset.name, config.recorded("audit"), content=dataset.fingerprint, lists=wording.key
    )
    stages = BankStages(context, run, dataset, wording, settings)
    bank = stages.read()
    clustering, clusters, families = stages.cluster(bank)
    predictability = stages.predict(bank, clustering, clusters[:, 0], families)

    # With no name there is no history, and a finding is gone as soon as it would not enter.
    levels = settings.findings if name else settings.findings.model_copy(update={"leave_q": settings.findings.q})
    compared, findings, groups = attributes(bank, families, settings), {}, []
    with context.progress.step("Testing wording", len(compared)) as advance:
        for attribute in compared:
            findings[attribute.name] = found = Findings(bank, attribute, clusters, wording, levels)
            groups += detectable(attribute, clusters[:, 0], found.tests, levels, settings.seed)
            advance(len(findings))
    with context.progress.step("Gathering the evidence"):
        before = warehouse.rows(tables.FINDINGS, run_id=previous["run_id"]) if previous else []
        listed, evidence = list_findings(findings, before, current_verdicts(warehouse, name) if name else {})
        items = item_rows(bank, clusters[:, 0], families)
        for table, rows in (
            (tables.AUDITED_ITEMS, items),
            (tables.DISAGREEMENTS, bank.disagreements),
            (tables.FINDINGS, listed),
            (tables.FINDING_ITEMS, evidence),
            (tables.GROUPS, _numbered(groups)),
            (tables.REPRESENTATION, _numbered(representation(items))),
            (tables.RATE_COMPARISONS, compare_rates(rates, bank, compared, wording) if rates else []),
        ):
            warehouse.append(table, rows, run_id=run.id)

    sections = Counter(map(section, listed))
    summary = {
        "run": run.id,
        "name": name,
        "preset": config.preset,
        "seed": settings.seed,
        "synthetic": config.synthetic,
        "input": dataset.summary,
        "items": len(items),
        "left_out": dict(Counter(item["left_out"] for item in items if item["left_out"]).most_common()),
        "near_duplicates": sum(bool(item["duplicate_of"]) for item in items),
        "disagreements": len(bank.disagreements),
        "clusters": clustering.details["clusters"],
        "tests": {attribute: found.tests.tests for attribute, found in findings.items()},
        "findings": {part: sections[part] for part in SECTIONS},
        "stages": {"clusters": clustering.id, "predictability": predictability.id},
        "reused_stages": run.reused,
    }
    with context.progress.step("Writing the report"):
        kept = set_aside(warehouse, out / "review.xlsx", name, run.id)
        summary["unreviewed_workbook"] = kept and str(kept)
        files = write_audit_files(out, _stored_results(warehouse, summary, bank), settings)
    return run.complete({**summary, "files": [str(file) for file in files], "seconds": context.progress.seconds})


def prepare(context: Context, paths: Sequence[str | Path], name: str | None, config: Config) -> Study:
    """Start a run, and take the bank as far as its clusters."""
    settings = config.audit
    wording = Wording(settings.wording)
    dataset = ingest(context, "items", paths, name, config.input, partial(require_analysable, settings=settings))
    run = Run(context.warehouse, "audit", dataset.name, config.recorded("audit"), content=dataset.fingerprint)
    stages = BankStages(context, run, dataset, wording, settings)
    bank = stages.read()
    clustering, clusters, families = stages.cluster(bank)
    return Study(context, run, dataset, wording, settings, bank, clusters[:, 0], families, clustering.key)


def _numbered(rows: list[Row]) -> list[Row]:
    return [row | {"position": position} for position, row in enumerate(rows, 1)]


def _stored_results(warehouse: Warehouse, summary: dict[str, Any], bank: Bank) -> AuditResults:
    """The output files are views of the tables, so they are made from what was stored."""
    of_run = partial(warehouse.rows, run_id=summary["run"])
    return AuditResults(
        summary=summary,
        stems=dict(zip(bank.ids, bank.stems, strict=True)),
        items=of_run(tables.AUDITED_ITEMS),
        findings=of_run(tables.FINDINGS),
        finding_items=of_run(tables.FINDING_ITEMS),
        disagreements=of_run(tables.DISAGREEMENTS),
        groups=of_run(tables.GROUPS),
        representation=of_run(tables.REPRESENTATION),
        rates=of_run(tables.RATE_COMPARISONS),
        clusters=warehouse.rows(tables.CLUSTERS, stage_id=summary["stages"]["clusters"]),
        predictability=warehouse.rows(tables.PREDICTABILITY, stage_id=summary["stages"]["predictability"]),
    )

"""An audit's output files. They are views of the tables, so those of any past run can be written again."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import cast

from markupsafe import Markup

from medlex.audit.balance.tables import BALANCE, PATIENT_MIX, BalanceRow, PatientMix
from medlex.audit.bank import ITEM_FIELDS
from medlex.audit.clusters.report import ClusterResults
from medlex.audit.clusters.tables import CLUSTER_CHOICE, CLUSTER_MAP, CLUSTERS
from medlex.audit.conditions.step import stored_conditions
from medlex.audit.conditions.tables import CONDITION_COLUMNS
from medlex.audit.enemies.report import ENEMY_COLUMNS, enemy_rows, listed_pairs
from medlex.audit.findings.history import read_trends
from medlex.audit.findings.tables import FINDING_ITEMS, FINDINGS, GROUPS
from medlex.audit.fix.stored_edits import own_edit, with_ids_of_their_version
from medlex.audit.fix.tables import EDITS
from medlex.audit.flags.aliases import alias_key
from medlex.audit.flags.history import answer_to, in_reading_order, is_open
from medlex.audit.flags.tables import FLAGS, AuditedFlag
from medlex.audit.item import Item
from medlex.audit.paper.report import (
    explanations_section,
    predictability_section,
    stored_explanations,
    stored_predictability,
)
from medlex.audit.report.charts import ChartData, ChartDrawer
from medlex.audit.report.decision_counts import DecisionCounts, count_decisions
from medlex.audit.report.page import write_report
from medlex.audit.report.redaction import redacted_balance, redacted_flags, redacted_summary
from medlex.audit.report.results import FINDING_COLUMNS, ITEM_COLUMNS, AuditResults, FixResults, ItemTotals
from medlex.audit.responses.join import find_audit_leanings
from medlex.audit.responses.report import JoinedResponses
from medlex.audit.responses.results import ResponseResults, latest_results
from medlex.audit.review.disputes import Dispute, open_disputes
from medlex.audit.review.job import back_up_unstored_work
from medlex.audit.review.verdicts import current_verdicts, files_handed_in
from medlex.audit.review.workbook import review_book
from medlex.audit.settings import AuditSettings, stored_audit_settings
from medlex.audit.summary import AuditFiles, AuditSummary, ClusterDetails
from medlex.audit.tables import AUDITED_ITEMS, DISAGREEMENTS, REPRESENTATION
from medlex.context import Context
from medlex.core.arrow import python_rows
from medlex.core.outputs import require_safe_out, together
from medlex.core.redacted_folders import mark_redacted, require_no_secrets
from medlex.inputs.ingest import stored_dataset
from medlex.inputs.sheets.writing import AnswerBook, write_book
from medlex.inputs.tables import REJECTS
from medlex.pages.exports import write_csv
from medlex.store.ledger import CompleteRun, stage_details
from medlex.store.warehouse import Warehouse

FLAG_COLUMNS = tuple(field.name for field in fields(AuditedFlag))
BALANCE_COLUMNS = tuple(field.name for field in fields(BalanceRow) if field.name != "position")
MIX_COLUMNS = tuple(field.name for field in fields(PatientMix))
AUDIT_FILES = (
    *("report.html", "review.xlsx", "findings.csv", "items.csv", "flags.csv"),
    *("balance.csv", "patient_mix.csv", "conditions.csv", "enemies.csv"),
)


def write_sheets(out: Path, results: AuditResults) -> list[Path]:
    """Write the CSV files. One that has no rows in this audit is written only to empty an earlier audit's file."""
    balance = (vars(row) | {"flagged": str(row.flagged).lower()} for row in results.balance)
    mix = (vars(row) | {"unbalanced": str(row.unbalanced).lower()} for row in results.patient_mix)
    conditions = (vars(row) | {"flagged": str(row.flagged).lower()} for row in results.conditions.rows)
    has_flags = "flags" in results.summary  # an audit by the first release has neither flags nor balance
    sheets = (
        ("items.csv", ITEM_COLUMNS, map(vars, results.items), True),
        ("findings.csv", FINDING_COLUMNS, map(vars, results.findings), True),
        ("flags.csv", FLAG_COLUMNS, map(vars, results.listed_flags), has_flags),
        ("balance.csv", BALANCE_COLUMNS, balance, has_flags),
        ("patient_mix.csv", MIX_COLUMNS, mix, bool(results.patient_mix)),
        ("conditions.csv", CONDITION_COLUMNS, conditions, "conditions" in results.summary),
        (
            "enemies.csv",
            ENEMY_COLUMNS,
            enemy_rows(results.enemies, results.withheld_enemies),
            "enemies" in results.summary,
        ),
    )
    return [
        write_csv(out / name, columns, rows)
        for name, columns, rows, wanted in sheets
        if wanted or (out / name).exists()
    ]


def require_audit_out(
    warehouse: Warehouse, out: Path, redact: bool, bank: Sequence[object] = (), settings_files: Sequence[object] = ()
) -> None:
    """Refuse, before any work, a folder that an audit's files cannot go into."""
    require_safe_out(out, AUDIT_FILES, [*bank, *settings_files], redacted=redact)
    if redact:
        require_no_secrets(out, AUDIT_FILES, [warehouse.location, *bank])


def shown_summary(warehouse: Warehouse, summary: AuditSummary, settings: AuditSettings) -> AuditSummary:
    """Return the summary as it is printed: under `redact`, it says no more than the files do."""
    if not settings.redact:
        return summary
    flags = redacted_flags(warehouse.load(FLAGS, run_id=summary["run"]), summary["items"], alias_key="")
    return redacted_summary(summary, flags, redacted_balance(warehouse.load(BALANCE, run_id=summary["run"])))


def write_files(
    context: Context, summary: AuditSummary, settings: AuditSettings, out: Path, drawer: ChartDrawer
) -> AuditFiles:
    """Write an audit's page, workbook and CSV files, and return their part of the summary."""
    warehouse = context.warehouse
    results = _results(warehouse, summary, settings, verdicts_as_of=summary["run"])
    results = _with_responses(warehouse, results, latest_results(warehouse, summary["name"], summary["ingest_run"]))
    open_enemies = sum(pair.is_open for pair in results.enemies)
    results = results.redacted() if settings.redact else results
    clusters = stored_clusters(warehouse, summary["fits"]["clusters"]["stage_id"])
    clusters = clusters.redacted() if settings.redact else clusters
    charts = drawer.start(ChartData.of(clusters, results.conditions, results.summary.get("conditions")))
    book = review_book(results)
    making_book = context.local_executor(book.seconds).start_tasks("Writing the report", AnswerBook.content, [book])
    with making_book as book_content, together(out):
        # The folder is locked now, and may have changed while the audit ran.
        require_audit_out(warehouse, out, settings.redact)
        kept = back_up_unstored_work(warehouse, out / "review.xlsx", summary["name"])
        sections = _paper_sections(warehouse, summary, clusters, settings)
        sheets = write_sheets(out, results)
        page = write_report(out / "report.html", results, clusters, sections, settings, charts=charts)
        files = [page, write_book(out / "review.xlsx", *book_content()), *sheets]
        if settings.redact:
            mark_redacted(out, files)
        warehouse.check_leases()  # or these files could replace those of the job that took over
    workbook = str(kept) if kept else None
    return {"unreviewed_workbook": workbook, "files": list(map(str, files)), "open_enemies": open_enemies}


def write_fix_page(warehouse: Warehouse, audit: CompleteRun, proposal: FixResults, out: Path) -> Path:
    """Write the audit's report again, with the edits proposed since and the answers as they stand now."""
    name = audit.summary["name"]
    results = results_as_answered(warehouse, audit, latest_results(warehouse, name, audit.summary["ingest_run"]))
    disputes = open_disputes(warehouse, name) if name else []
    return write_current_page(warehouse, audit, replace(results, proposal=proposal), out, disputes)


def results_as_answered(warehouse: Warehouse, audit: CompleteRun, responses: ResponseResults | None) -> AuditResults:
    """Return an audit's results with the editors' answers as they stand now, joined to the candidates' `responses`."""
    results = _results(warehouse, audit.summary, stored_audit_settings(audit.config["audit"]), verdicts_as_of=None)
    answered = (replace(flag, verdict=answer_to(flag, results.verdicts)[0]) for flag in results.flags)
    return _with_responses(warehouse, replace(results, flags=in_reading_order(answered)), responses)


def write_current_page(
    warehouse: Warehouse, audit: CompleteRun, results: AuditResults, out: Path, disputes: Sequence[Dispute] = ()
) -> Path:
    """Write the page of `fix` or `responses`. Edits and DIF cannot be judged without items, so it is never redacted."""
    settings = stored_audit_settings(audit.config["audit"], {"redact": False})
    clusters = stored_clusters(warehouse, results.summary["fits"]["clusters"]["stage_id"])
    sections = _paper_sections(warehouse, results.summary, clusters, settings)
    return write_report(out / "report.html", results, clusters, sections, settings, disputes)


def _with_responses(warehouse: Warehouse, results: AuditResults, responses: ResponseResults | None) -> AuditResults:
    if not responses:
        return results
    bank, flagged = list(results.texts.values()), {flag.id for flag in results.listed_flags if is_open(flag)}
    leanings = find_audit_leanings(warehouse, results.summary["run"], bank, results.items, responses)
    return replace(results, responses=JoinedResponses.of(responses, leanings, results.texts, flagged))


def _paper_sections(
    warehouse: Warehouse, summary: AuditSummary, clusters: ClusterResults, settings: AuditSettings
) -> dict[str, Markup]:
    sections: dict[str, Markup] = {}
    if fit := summary["fits"].get("predictability"):
        scores = stored_predictability(warehouse, fit["stage_id"])
        sections["predictability"] = predictability_section(scores, clusters.names, settings.redact)
    if fit := summary["fits"].get("explanations"):
        explained = stored_explanations(warehouse, fit["stage_id"])
        sections["explanations"] = explanations_section(explained, clusters.names, settings.redact)
    return sections


def _results(
    warehouse: Warehouse, summary: AuditSummary, settings: AuditSettings, verdicts_as_of: str | None
) -> AuditResults:
    dataset = stored_dataset(warehouse, "items", str(summary["input"]["name"]), summary["ingest_run"])
    assert dataset is not None
    run = summary["run"]
    findings = warehouse.load(FINDINGS, run_id=run)
    items, flags = warehouse.load(AUDITED_ITEMS, run_id=run), warehouse.load(FLAGS, run_id=run)
    present = {item.id for item in items}  # earlier releases stored the flags of removed items as resolved
    rejects = warehouse.rows(REJECTS, ["id", "reason"], run_id=summary["input"]["run"])
    groups, name = warehouse.load(GROUPS, run_id=run), summary["name"]
    verdicts = current_verdicts(warehouse, name, verdicts_as_of) if name else {}
    texts = {row["id"]: Item.from_record(row) for row in python_rows(dataset.snapshot.read(warehouse, ITEM_FIELDS))}
    return AuditResults(
        summary=summary,
        texts=texts,
        own_edit_ids=own_edit_ids(warehouse, name, texts) if name else {},
        items=items,
        totals=ItemTotals.of(items, groups),
        alias_key=alias_key(warehouse, dataset.name),
        findings=findings,
        finding_items=warehouse.read(FINDING_ITEMS, FINDING_ITEMS.names[1:], run_id=run),
        trends=read_trends(warehouse, summary, findings),
        disagreements=warehouse.load(DISAGREEMENTS, run_id=run),
        groups=groups,
        representation=warehouse.load(REPRESENTATION, run_id=run),
        conditions=stored_conditions(warehouse, run, settings.findings),
        flags=in_reading_order(flag for flag in flags if flag.id in present),
        balance=warehouse.load(BALANCE, run_id=run),
        patient_mix=warehouse.load(PATIENT_MIX, run_id=run),
        enemies=listed_pairs(warehouse, run, summary["ingest_run"], verdicts),
        rejects={row["id"]: row["reason"] for row in rejects if row["id"]},
        verdicts=verdicts,
        decision_counts=count_decisions(warehouse, name, verdicts, verdicts_as_of) if name else DecisionCounts(),
        handed_in=files_handed_in(warehouse, name, verdicts_as_of) if name else {},
    )


def own_edit_ids(warehouse: Warehouse, name: str, items: Mapping[str, Item]) -> dict[str, str]:
    """Return the id that an editor's own edit gets now, for each of the items that has had one before."""
    edited = set(warehouse.read(EDITS, ["id"], action="own")["id"].to_pylist())
    edits = [own_edit(items[identity]) for identity in edited & items.keys()]
    return {edit.id: edit.edit_id for edit in with_ids_of_their_version(warehouse, name, edits)} if edits else {}


def stored_clusters(warehouse: Warehouse, stage_id: int) -> ClusterResults:
    return ClusterResults(
        cast(ClusterDetails, stage_details(warehouse, stage_id)),
        warehouse.load(CLUSTERS, stage_id=stage_id),
        warehouse.load(CLUSTER_CHOICE, stage_id=stage_id),
        warehouse.load(CLUSTER_MAP, stage_id=stage_id),
    )

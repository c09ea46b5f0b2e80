"""`runs` lists, shows and compares past runs, and writes their reports again. It starts no JVM and stores nothing."""

from pathlib import Path
from typing import Any

from medlex.admin.summary import (
    ComparedFinding,
    ComparedFindings,
    ListedRun,
    RewrittenReport,
    RunComparison,
    RunList,
    ShownRun,
)
from medlex.audit.findings.tables import FINDINGS
from medlex.context import Context
from medlex.core.errors import InputError
from medlex.core.outputs import require_safe_out
from medlex.store.ledger import CompleteRun, complete_runs, given_name
from medlex.store.tables import RUNS
from medlex.store.warehouse import Warehouse

# These differ between any two runs, and say nothing of the result.
_INCIDENTAL = {"run", "ingest_run", "seconds", "files", "reused_stages", "fits", "previous", "stage_id", "stages"}


def list_runs(warehouse: Warehouse, name: str | None, job: str | None, limit: int | None) -> RunList:
    """List the latest runs, oldest first. One that was stopped, or is still going, is `unfinished`."""
    summaries = {run.run_id: run.summary for run in complete_runs(warehouse, job, name)}
    where = {column: value for column, value in {"job": job, "name": name}.items() if value}
    started = warehouse.rows(RUNS, ["run_id", "sequence", "job", "name", "at"], status="started", **where)
    runs: list[ListedRun] = [
        {
            "run": row["run_id"],
            "job": row["job"],
            "name": given_name(row["name"]),
            "started": row["at"].isoformat(timespec="seconds"),
            "status": "complete" if row["run_id"] in summaries else "unfinished",
            "changes": summaries.get(row["run_id"], {}).get("changes"),
        }
        for row in sorted(started, key=lambda row: row["sequence"])
    ]
    return {"warehouse": warehouse.location, "total": len(runs), "runs": runs[-limit:] if limit else runs}


def show_run(warehouse: Warehouse, wanted: str, name: str | None) -> ShownRun:
    run = find_run(warehouse, wanted, name)
    return {
        "run": run.run_id,
        "name": run.given_name,
        "ended": run.at.isoformat(timespec="seconds"),
        "job": run.job,
        "medlex_version": run.medlex_version,
        "summary": run.summary,
        "config": run.config,
        "fingerprints": run.fingerprints,
        "inputs": run.inputs,
        "stage_log": [{"stage": one.stage, "outcome": one.outcome, "reason": one.reason} for one in run.stage_log],
    }


def compare_runs(warehouse: Warehouse, first: str, second: str, name: str | None) -> RunComparison:
    """Return the settings and figures that differ between two runs of one job, and for audits the findings too."""
    one, other = (find_run(warehouse, wanted, name) for wanted in (first, second))
    if one.job != other.job:
        raise InputError(f"One run is of `{one.job}` and the other of `{other.job}`.", "Compare two runs of one job.")
    comparison: RunComparison = {
        "job": one.job,
        "first": one.run_id,
        "second": other.run_id,
        "settings": _differences(one.config, other.config),
        "figures": _differences(one.summary, other.summary),
    }
    if one.job == "audit":
        comparison["findings"] = _compare_findings(warehouse, one, other)
    return comparison


def rewrite_report(context: Context, wanted: str, name: str | None, out: Path, redact: bool) -> RewrittenReport:
    """Write a past run's report and files again, from what it stored."""
    from medlex.audit.forms.report import require_forms_out, write_form_files
    from medlex.audit.report.charts import ChartDrawer
    from medlex.audit.report.output_files import require_audit_out, write_files
    from medlex.audit.responses.output_files import require_responses_out, write_response_files
    from medlex.audit.responses.results import results_of_run
    from medlex.audit.settings import stored_audit_settings
    from medlex.embed.report import output_files as embed_report
    from medlex.embed.report.output_files import CLASSIFICATION_FILES, REPORT_FILES

    warehouse = context.warehouse
    run = find_run(warehouse, wanted, name)
    if run.job == "audit":
        settings = stored_audit_settings(run.config["audit"], {"redact": True} if redact else {})
        require_audit_out(warehouse, out, settings.redact)
        with context.side_processes(), ChartDrawer(context) as drawer:
            return {"run": run.run_id, **write_files(context, run.summary, settings, out, drawer)}
    if run.job not in (*embed_report.JOBS, "assemble", "responses"):
        raise InputError(f"A run of `{run.job}` has no report.", f"Use `medlex runs show {run.run_id}`.")
    if redact:
        raise InputError(
            f"Only an audit's report can be redacted, and this run is of `{run.job}`.", "Leave out --redact."
        )
    if run.job == "assemble":
        require_forms_out(out)
        return {"run": run.run_id, "files": write_form_files(warehouse, run.summary, out)}
    if run.job == "responses":
        require_responses_out(warehouse, run.name, out)
        results = results_of_run(warehouse, run.run_id, run.summary["ingest_run"])
        return {"run": run.run_id, "files": write_response_files(warehouse, run.name, results, out, is_new=False).files}
    classified = run.job == "classification" or run.summary.get("classification")
    require_safe_out(out, CLASSIFICATION_FILES if classified else REPORT_FILES)
    return {"run": run.run_id, "files": [str(file) for file in embed_report.rewrite_report(warehouse, run, out)]}


def find_run(warehouse: Warehouse, wanted: str, name: str | None) -> CompleteRun:
    """Find a complete run by its id, or by a start or end of the id that no other run has.

    `latest` is the last audit or embed, and `previous` is the one before it of the same job and name.
    """
    runs, wanted = complete_runs(warehouse, None, name), wanted.strip().lower()
    main = [run for run in runs if run.job in ("audit", "embed")]
    if wanted == "latest":
        found = main[-1:]
    elif wanted == "previous":
        found = [run for run in main if (run.job, run.name) == (main[-1].job, main[-1].name)][-2:-1]
    else:
        found = [run for run in runs if run.run_id.lower().startswith(wanted) or run.run_id.endswith(wanted)]
    if len(found) != 1:
        cause = f"{len(found):,} runs match '{wanted}'" if found else f"There is no complete run '{wanted}'"
        raise InputError(f"{cause} in {warehouse.location}.", "`medlex runs` lists their ids.")
    return found[0]


def _compare_findings(warehouse: Warehouse, first: CompleteRun, second: CompleteRun) -> ComparedFindings:
    one, other = (
        {row.finding_id: row for row in warehouse.load(FINDINGS, run_id=run.run_id) if row.status != "resolved"}
        for run in (first, second)
    )
    parts: ComparedFindings = {"only_first": [], "only_second": [], "changed": []}
    for identity, finding in (one | other).items():
        sides = one.get(identity), other.get(identity)
        compared: ComparedFinding = {
            "finding_id": identity,
            "term": finding.term,
            "attribute": finding.attribute,
            "group": finding.group,
            "kind": finding.kind,
            "items_in_group": [side.items_in_group if side else None for side in sides],
            "items_in_others": [side.items_in_others if side else None for side in sides],
            "q_value": [side.q_value if side else None for side in sides],
            "verdict": [side.verdict if side else None for side in sides],
        }
        if identity not in one:
            parts["only_second"].append(compared)
        elif identity not in other:
            parts["only_first"].append(compared)
        elif len({(side.items_in_group, side.items_in_others, side.verdict) for side in sides if side}) > 1:
            parts["changed"].append(compared)
    return parts


def _differences(first: Any, second: Any) -> dict[str, list[Any]]:
    one, other = _by_dotted_key(first), _by_dotted_key(second)
    return {key: [one.get(key), other.get(key)] for key in one | other if one.get(key) != other.get(key)}


def _by_dotted_key(value: Any, path: str = "") -> dict[str, Any]:
    if isinstance(value, list) and any(isinstance(part, dict) for part in value):
        value = dict(enumerate(value, 1))
    if not isinstance(value, dict):
        return {path[1:]: value}
    parts = (_by_dotted_key(part, f"{path}.{key}") for key, part in value.items() if key not in _INCIDENTAL)
    return {key: leaf for part in parts for key, leaf in part.items()}

"""Auditing a bank."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from medlex.api import audit as api
from medlex.api.options import standards
from medlex.audit.summary import AuditSummary
from medlex.cli import options as flags
from medlex.cli.apply import edits_in_bank_lines
from medlex.cli.findings_output import finding_lines, not_tested_lines
from medlex.cli.ingest import ingest_lines
from medlex.cli.item_review import Style, Targets, exit_if_met, flag_and_balance_lines
from medlex.cli.terminal import Lines, finish

app = typer.Typer()


class FailOn(StrEnum):
    new = "new"
    unreviewed = "unreviewed"
    flag = "flag"
    balance = "balance"


@app.command(epilog="Example: medlex audit bank.csv --name bank --out audit")
def audit(
    out: flags.Out,
    paths: flags.Inputs = None,
    name: flags.Name = None,
    preset: flags.Preset = None,
    seed: flags.Seed = None,
    attribute: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A metadata column to test too. Repeat it for more.")
    ] = None,
    rates: Annotated[Path | None, Option(metavar="FILE", help="Real-world rates: condition, group, share.")] = None,
    style: Style = None,
    targets: Targets = None,
    clusters: Annotated[int | None, Option(metavar="K", help="A fixed number of clusters.")] = None,
    cluster_column: Annotated[str | None, Option(metavar="COLUMN", help="A metadata column as the clusters.")] = None,
    encoder: Annotated[
        str | None,
        Option(metavar="NAME", help="bank, tfidf, a vector file, scibert, bioclinicalbert or a Hugging Face model."),
    ] = None,
    fine_tune: Annotated[
        list[str] | None,
        Option(metavar="MODEL", help="A transformer to fine-tune. Repeat it for more."),
    ] = None,
    entities: flags.Entities = None,
    device: flags.Device = None,
    refit: Annotated[bool, Option("--refit", help="Renew the clusters and all that is carried over.")] = False,
    fail_on: Annotated[
        list[FailOn] | None,
        Option(case_sensitive=False, help="Exit with 3 for such a finding, an open error or warning, or a gap."),
    ] = None,
    redact: Annotated[bool, Option("--redact", help="Write ids and counts, and nothing that one item says.")] = False,
    partitions: flags.Partitions = None,
    text_engine: flags.TextEngine = None,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    labels_column: flags.Column = None,
    options_column: flags.OptionsColumn = None,
    answer_column: flags.Column = None,
    key_base: flags.KeyBase = None,
    gender_column: flags.Column = None,
    age_column: flags.Column = None,
    race_column: flags.Column = None,
    ignore_ids: flags.IgnoreIds = False,
    sheet: flags.Sheet = None,
    append: flags.Append = False,
    allow_retire: flags.AllowRetire = False,
    max_rejected: flags.MaxRejected = None,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Find wording that differs by the patient's gender, age or race, flag single items, and measure balance."""
    settings: dict[str, Any] = {"seed": seed, "attributes": attribute, "redact": redact or None}
    settings |= {"rates": rates and rates.absolute()} | standards(style, targets)
    settings |= {
        "clusters": {"k": clusters, "column": cluster_column, "encoder": flags.located(encoder, "bank", "tfidf")}
    }
    settings |= {"columns": {"gender": gender_column, "age": age_column, "race": race_column}}
    settings |= {"predictability": {"fine_tune": list(map(flags.located, fine_tune)) if fine_tune else None}}
    settings |= flags.entity_source(entities, device)
    columns = (text_column, id_column, labels_column, options_column, answer_column)
    reading = flags.reading(
        encoding,
        ignore_ids,
        *columns,
        key_base=key_base,
        sheet=sheet,
        append=append,
        allow_retire=allow_retire,
        max_rejected=max_rejected,
    )
    options = flags.options(
        warehouse, config, preset=preset, partitions=partitions, text_engine=text_engine, input=reading, audit=settings
    )
    summary = api.audit(paths or [], out, options, name=name, refit=refit)
    finish(summary, audit_lines, json)
    changes = summary["changes"]
    met = {FailOn.new: changes["new"] + changes["stronger"], FailOn.unreviewed: changes["unreviewed"]}
    flagged = summary["flags"]["error"] + summary["flags"]["warning"]
    exit_if_met(fail_on, met | {FailOn.flag: flagged, FailOn.balance: summary["balance"]["gaps"]})


def audit_lines(summary: AuditSummary) -> Lines:
    yield from not_tested_lines(summary)
    yield from ingest_lines(summary["input"], versions=False)
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in summary["left_out"].items())
    yield f"Left out of some or all tests: {reasons or 'none'}."
    yield f"Near-duplicates collapsed: {summary['near_duplicates']:,}."
    if summary["disagreements"]:
        yield f"Metadata and stem disagree in {summary['disagreements']:,} places, which the report lists."
    if kept := summary["unreviewed_workbook"]:
        yield f"The last workbook held work that was never stored, and is kept. Run: medlex review {kept}"
    yield from finding_lines(summary)
    if "edits" in summary:
        yield from edits_in_bank_lines(summary["edits"])
    yield from flag_and_balance_lines(summary)
    if reason := summary["drift"] and summary["drift"]["refit_because"]:
        yield f"Run the next audit with --refit: {reason}."

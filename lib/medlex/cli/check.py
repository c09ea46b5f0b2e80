"""Checking a draft or a form."""

import re
import sys
from collections.abc import Mapping
from enum import StrEnum
from functools import partial
from textwrap import shorten
from typing import Annotated, Any

import typer
from typer import Argument, Option

from medlex.api import check as api
from medlex.api.options import standards
from medlex.audit.check.summary import CheckedDraft, CheckSummary, TouchedFinding
from medlex.cli import options as flags
from medlex.cli.item_review import Style, Targets, exit_if_met, gap_lines, severity_counts
from medlex.cli.terminal import Lines, finish, table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_PATIENTS = {"none": "no patient found", "several": "several patients"}
_FEWEST_FOR_BALANCE = 10


class CheckFailOn(StrEnum):
    flag = "flag"
    balance = "balance"


@app.command(epilog='Example: medlex check "A 45-year-old diabetic denies drinking wine."')
def check(
    draft: Annotated[
        str, Argument(metavar="STEM_OR_FILE", help="A stem in quotes, a file of items, or a file of a bank's ids.")
    ],
    name: Annotated[str | None, Option(help="The bank. Default: the one audited last, if there is one.")] = None,
    gender: Annotated[str | None, Option(help="The patient's, if the stem does not say.")] = None,
    age: Annotated[str | None, Option(help="The patient's, if the stem does not say.")] = None,
    option: Annotated[
        list[str] | None, Option(metavar="TEXT", help="An option of the stem in quotes. Repeat it for each.")
    ] = None,
    key: Annotated[str | None, Option(metavar="LETTER", help="The right one of those options.")] = None,
    style: Style = None,
    targets: Targets = None,
    everything: Annotated[
        bool, Option("--all", help="Also list clinical findings, answered flags, and a form's notes.")
    ] = False,
    fail_on: Annotated[
        list[CheckFailOn] | None,
        Option(case_sensitive=False, help="Exit with 3 for an open error or warning, or for a gap in balance."),
    ] = None,
    redact: Annotated[bool, Option("--redact", help="Print ids and counts, and nothing that one item says.")] = False,
    text_column: flags.Column = None,
    id_column: flags.Column = None,
    options_column: flags.OptionsColumn = None,
    answer_column: flags.Column = None,
    key_base: flags.KeyBase = None,
    sheet: flags.Sheet = None,
    encoding: flags.Encoding = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Flag a draft's wording and flaws, give a form's balance, and say which open findings they would add to."""
    reading = flags.reading(
        encoding, False, text_column, id_column, None, options_column, answer_column, key_base=key_base, sheet=sheet
    )
    settings = standards(style, targets) | {"redact": redact or None}
    options = flags.options(warehouse, config, input=reading, audit=settings)
    summary = api.check(draft, options, name=name, gender=gender, age=age, choices=option or (), key=key)
    for warning in summary["warnings"]:
        print(f"medlex: {warning}", file=sys.stderr)
    finish(summary, partial(check_lines, everything=everything), json)
    counts = summary["open_flags"]
    met = {CheckFailOn.flag: counts["error"] + counts["warning"], CheckFailOn.balance: len(summary["gaps"])}
    exit_if_met(fail_on, met)


def check_lines(summary: CheckSummary, everything: bool = False) -> Lines:
    """A form's lines end with its totals and balance, which a long list would otherwise push off the screen."""
    drafts = summary["drafts"]
    is_form = len(drafts) >= _FEWEST_FOR_BALANCE
    for draft in drafts:
        lines = list(_draft_lines(draft, everything, is_form))
        known = f"{draft['gender'] or 'gender unknown'}, {draft['age_band'] or 'age unknown'}"
        heading = draft["id"] if summary["redacted"] else f"{draft['id']} ({_PATIENTS.get(draft['patient'], known)})"
        if lines:
            yield from (f"{heading}:", *lines)
        elif not (is_form or summary["redacted"]):
            yield f"{heading}: no flags" + (", and it adds to no open finding." if summary["audit_run"] else ".")
    if summary["redacted"]:
        yield "Redacted: findings, and flags that would tell of a patient, an option or a key, are not listed."
        if not is_form:
            yield f"Open flags: {severity_counts(summary['open_flags'])}."
    if is_form:
        yield from _form_lines(summary, everything)


def _draft_lines(draft: CheckedDraft, everything: bool, is_form: bool) -> Lines:
    from medlex.audit.findings.labels import SETTLED

    for flag in draft["flags"]:
        if everything or not (flag["verdict"] in SETTLED or (is_form and flag["severity"] == "note")):
            yield from _flag_lines(flag, briefly=is_form and not everything)
    for row in draft["adds_to"]:
        if everything or row["headline"]:
            yield f"  adds to  {row['term']}: already in {_counts(row)}"
    for row in draft["counters"] if everything or not is_form else ():
        yield f"  counters {row['term']}: so far in {_counts(row)}"


def _flag_lines(flag: Mapping[str, Any], briefly: bool) -> Lines:
    wording = f' "{shorten(flag["text"], 60, placeholder=" ...")}"' if flag["text"] else ""
    place = "" if flag["field"] == "stem" else f" in {flag['field']}"
    verdict = f" ({flag['verdict']})" if flag["verdict"] else ""
    opening = f"  {flag['severity']:<8} {flag['rule']}{wording}{place}{verdict}:"
    if briefly:
        yield f"{opening} {flag['suggestion'] or flag['reason']}"
        return
    yield f"{opening} {flag['reason']}"
    if flag["suggestion"]:
        yield f"           Instead: {flag['suggestion']}"


def _counts(row: TouchedFinding) -> str:
    return (
        f"{row['items_in_group']:,} items for {row['attribute']} {row['group']}, "
        f"against {row['items_in_others']:,} others ({row['kind']}, {row['finding_id']})"
    )


def _form_lines(summary: CheckSummary, everything: bool) -> Lines:
    from medlex.audit.balance.report import percent

    drafts, counts = summary["drafts"], summary["open_flags"]
    yield f"{len(drafts):,} items. Open flags: {severity_counts(counts)}." + (
        " --all lists the notes." if counts["note"] and not everything else ""
    )
    if summary["audit_run"] and not summary["redacted"]:
        adding, countering = (
            sum(any(row["headline"] for row in rows) for rows in lists)
            for lists in ([draft["adds_to"] for draft in drafts], [draft["counters"] for draft in drafts])
        )
        yield f"Items that add to an open finding: {adding:,}. Items that counter one: {countering:,}."
    rows = [row for row in summary["balance"] if everything or row["flagged"] or _is_basic(row)]
    if not rows:
        yield "Balance was not measured: no item has one patient whose gender or age is known."
        return
    shares = {"share": "share", "expected": "expected_share"} | ({"bank": "bank_share"} if summary["audit_run"] else {})
    cells = [
        [
            f"{row['measure']}: {row['attribute']} {row['group']}" + f", aged {row['within']}" * bool(row["within"]),
            f"{row['items']:,} of {row['out_of']:,}",
            *("" if row[key] is None else percent(row[key]) for key in shares.values()),
            "flagged" * row["flagged"],
        ]
        for row in sorted(rows, key=_place_in_table)
    ]
    yield from map(str.rstrip, table([["", "items", *shares, ""], *cells]))
    yield from gap_lines(summary["gaps"], len(summary["gaps"]))


def _is_basic(row: Mapping[str, Any]) -> bool:
    return not row["within"] and (row["measure"] == "patients" or row["basis"] == "targets")


def _place_in_table(row: Mapping[str, Any]) -> tuple[object, ...]:
    """Gender first, and ages in order."""
    first_age = re.match(r"\d+", row["within"] or row["group"])
    return row["attribute"] != "gender", row["attribute"], int(first_age[0]) if first_age else -1, row["group"]

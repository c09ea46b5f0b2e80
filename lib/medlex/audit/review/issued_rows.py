"""This checks a file's rows against what medlex wrote under their ids, and finds the edits that they answer."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from medlex.audit.fix.known_edits import audit_behind, audited_items, own_edit, stored_edits, with_ids_of_their_version
from medlex.audit.fix.tables import EDITS, Edit
from medlex.audit.fix.workbook import edit_cells
from medlex.audit.flags.tables import FLAGS, rule_id
from medlex.audit.item import Item
from medlex.audit.report.results import sentence
from medlex.audit.review.answer_files import joined_answers
from medlex.audit.review.answers import AnswerFile, TypedAnswer, subject_of
from medlex.audit.review.misplaced_cells import IssuedRow, ReturnedRow, is_same_id, require_rows_in_place
from medlex.audit.review.rewrites import options_cell
from medlex.audit.review.verdicts import current_verdicts
from medlex.audit.tables import FINDINGS
from medlex.core.errors import InputError
from medlex.inputs.sheets.seals import comparable
from medlex.store.ledger import CompleteRun, complete_runs
from medlex.store.warehouse import Warehouse

_ANSWER_COLUMNS = ("verdict", "decision", "note", "after", "options_after", "run")
_SAME_EVERY_NIGHT = ("id", "rule", "term", "attribute", "group")
_NEVER_REDACTED = ("id", "severity", "term", "finding", "kind", "attribute", "group")


def checked_answers(warehouse: Warehouse, name: str, file: AnswerFile) -> AnswerFile:
    """Return the file with the `edits` that it answers. Refuse it if a row holds cells of another row."""
    file = _with_edits(warehouse, name, file)
    tables: dict[str | None, list[tuple[str, TypedAnswer]]] = defaultdict(list)
    for identity, row in file.rows:
        tables[subject_of(identity)].append((identity, row))
    for subject, rows in tables.items():
        issued = _edit_rows(warehouse, name, file) if subject == "edit" else _audit_rows(warehouse, name, file, subject)
        present = {identity for identity, _ in rows}
        require_rows_in_place(
            [
                ReturnedRow(row.where, row.cells, _without_cells(issued[identity]) if row.item else issued[identity])
                for identity, row in rows
                if identity in issued
            ],
            [row for identity, row in issued.items() if identity not in present],
        )
    return replace(file, answers=joined_answers(file.rows)) if file.rows else file


def _with_edits(warehouse: Warehouse, name: str, file: AnswerFile) -> AnswerFile:
    """Return the file with the edits that it answers, each as the run that issued the file stored it."""
    answers = file.rows or list(file.answers.items())
    named = {identity: row for identity, row in answers if subject_of(identity) == "edit" and not row.item}
    edits: dict[str, Edit] = {}
    for run_id, edit in reversed(stored_edits(warehouse, name, edit_id=list(named)) if named else []):
        if edit.edit_id not in edits or run_id == named[edit.edit_id].issued_by:
            edits[edit.edit_id] = edit
    if missing := [identity for identity in named if identity not in edits]:
        raise InputError(
            f"{named[missing[0]].where} is no edit that was proposed for '{name}' in {warehouse.location}.",
            "Check --name and --warehouse, or restore the row's edit_id. "
            "If `medlex forget` erased its item, delete the row.",
        )
    added = dict(_added_edits(warehouse, name, file, edits))
    rows = [(added[at].edit_id if at in added else identity, row) for at, (identity, row) in enumerate(file.rows)]
    return replace(file, rows=rows, edits={edit.edit_id: edit for edit in added.values()} | edits)


def _added_edits(
    warehouse: Warehouse, name: str, file: AnswerFile, named: Mapping[str, Edit]
) -> Iterator[tuple[int, Edit]]:
    """For each row with no `edit_id`, yield the proposal with its item and texts, or else the editor's own edit."""
    rows = {at: row for at, (_, row) in enumerate(file.rows) if row.item}
    if not rows:
        return
    items_at = cache(lambda run_id: audited_items(warehouse, audit_behind(warehouse, name, run_id)))
    items = {at: _item_of(row, items_at(row.issued_by)) or _item_of(row, items_at(None)) for at, row in rows.items()}
    if unknown := [rows[at].where for at, item in items.items() if not item]:
        others = "".join(f", {where.rpartition(' ')[2]}" for where in unknown[1:10])
        raise InputError(
            f"{unknown[0]}{others}: the audit of '{name}' has no item with this `id` and the stem under `before`.",
            "Copy both from the same item, and sort all columns together. If the item is new or changed, audit first.",
        )
    found = {at: item for at, item in items.items() if item}
    proposed = {
        (edit.id, comparable(edit.before), comparable(edit.after)): edit
        for _, edit in stored_edits(warehouse, name, id=[item.id for item in found.values()])
        if edit.edit_id not in named and edit.action != "own"
    }
    own = with_ids_of_their_version(warehouse, name, [own_edit(item) for item in found.values()])
    for (at, item), edit in zip(found.items(), own, strict=True):
        yield at, proposed.get((item.id, comparable(item.stem), comparable(rows[at].answer.decision.text or "")), edit)


def _item_of(row: TypedAnswer, items: Mapping[str, Item]) -> Item | None:
    assert row.item
    identity, stem = row.item.id, comparable(row.item.stem)
    alike = [items[identity]] if identity in items else [one for one in items.values() if is_same_id(identity, one.id)]
    return next((item for item in alike if comparable(item.stem) == stem), None)


def _without_cells(row: IssuedRow) -> IssuedRow:
    """Drop the cells to check of a row that an editor added, since it may have started as a copy of any other."""
    return replace(row, cells={})


def _edit_rows(warehouse: Warehouse, name: str, file: AnswerFile) -> dict[str, IssuedRow]:
    verdicts = current_verdicts(warehouse, name, file.issued_by)
    issued = warehouse.load(EDITS, run_id=file.issued_by) if file.issued_by else []
    edits = {edit.edit_id: edit for edit in issued} | file.edits
    afters = {comparable(edit.after) for edit in edits.values()}
    rows = {}
    for identity, edit in edits.items():
        stems, options = [edit.before, edit.after], [edit.options, edit.options_after]
        # A stored text that is another edit's came from a scrambled sheet which an earlier release took.
        if (stored := verdicts.get(identity)) and comparable(stored.text or "") not in afters:
            stems += filter(None, [stored.text])
            options.append(edit.options_after | (stored.options or {}))
        texts = {"after": stems, "options_after": list(map(options_cell, options))}
        rows[identity] = IssuedRow(_cells(edit_cells(edit)), texts=texts)
    return rows


def _audit_rows(warehouse: Warehouse, name: str, file: AnswerFile, subject: str | None) -> dict[str, IssuedRow]:
    """Return the findings, flags or rules that the file's audit listed, by their ids.

    A file that does not name its run, such as findings.csv, is compared with the bank's last audit.
    """
    run = next((run for run in complete_runs(warehouse, "audit") if run.run_id == file.issued_by), None)
    is_known = bool(run) and file.kind != "frame"
    if not (run := run or audit_behind(warehouse, name, None)):
        return {}
    rows = dict(_listed(warehouse, run, subject))
    if is_known and not file.without_notes:
        return rows
    sure = _NEVER_REDACTED if is_known else _SAME_EVERY_NIGHT
    return {
        identity: IssuedRow({key: cell for key, cell in row.cells.items() if key in sure}, row.cells)
        for identity, row in rows.items()
    }


def _listed(warehouse: Warehouse, audit: CompleteRun, subject: str | None) -> Iterator[tuple[str, IssuedRow]]:
    if subject == "finding":
        for finding in warehouse.load(FINDINGS, run_id=audit.run_id):
            yield finding.finding_id, IssuedRow(_cells(vars(finding) | {"finding": sentence(finding)}))
        return
    flags = warehouse.load(FLAGS, run_id=audit.run_id)
    if subject == "flag":
        items = audited_items(warehouse, audit)
        for flag in flags:
            yield flag.flag_id, IssuedRow(_cells(vars(flag)), stem=items[flag.id].stem if flag.id in items else "")
        return
    reasons: dict[str, set[str]] = defaultdict(set)
    for flag in flags:
        reasons[flag.rule].add(flag.reason)
    for flag in {flag.rule: flag for flag in flags}.values():
        only_reason = {"reason": flag.reason} if len(reasons[flag.rule]) == 1 else {}
        yield rule_id(flag.rule), IssuedRow({"family": flag.family, **only_reason})


def _cells(values: Mapping[str, Any]) -> dict[str, str]:
    return {
        column: "; ".join(map(str, value)) if isinstance(value, list) else str(value)
        for column, value in ((column, "" if value is None else value) for column, value in values.items())
        if column not in _ANSWER_COLUMNS and not isinstance(value, bool | dict | tuple)
    }

"""Putting flags' suggestions into an item."""

import re
from collections.abc import Iterable

from medlex.audit.fix.proposal import ProposedEdit, UnsafeEdit
from medlex.audit.fix.tables import STEM, Change
from medlex.audit.flags import tables as flag_tables
from medlex.audit.flags.tables import Flag, option_field
from medlex.audit.item import Item
from medlex.text.patients import read_patient


def reword(item: Item, flags: Iterable[Flag]) -> tuple[ProposedEdit, list[Flag]]:
    """Return one edit for all of an item's flags that have a replacement, and those flags.

    Raise `UnsafeEdit` for none.
    """
    fields = {flag_tables.STEM: STEM} | {option_field(letter): letter for letter in item.options}
    changes: list[Change] = []
    used = []
    for flag in sorted(flags, key=lambda flag: (fields.get(flag.field, ""), flag.start, -flag.end)):
        if flag.replacement is None or flag.field not in fields:
            continue
        option = fields[flag.field]
        text = item.options[option] if option else item.stem
        change = _tidied(text, Change(option, flag.start, flag.end, flag.replacement))
        overlaps = bool(changes) and changes[-1].option == option and change.start < changes[-1].end
        if text[flag.start : flag.end] == flag.text and not overlaps and not _is_quoted(text, flag.start):
            changes.append(change)
            used.append(flag)
    if not changes:
        raise UnsafeEdit("wording that only an editor can replace")
    why_safe = "Only the flagged wording changes, to wording of the same meaning."
    proposal = ProposedEdit(item, "reword", tuple(changes), why_safe)
    _require_same_question(proposal)
    return proposal, used


def _tidied(text: str, change: Change) -> Change:
    """Return the change, extended over one of the spaces around it if it is a deletion."""
    if (
        not change.text
        and text[change.end : change.end + 1] == " "
        and text[change.start - 1 : change.start] in ("", " ")
    ):
        return change._replace(end=change.end + 1)
    return change


def _is_quoted(text: str, at: int) -> bool:
    """Tell whether an offset is inside quotation marks.

    What somebody says is evidence, and may be the very thing asked about.
    """
    before = text[:at]
    return before.count("“") > before.count("”") or (before.count('"') % 2 == 1 and '"' in text[at:])


def _require_same_question(proposal: ProposedEdit) -> None:
    item, edited = proposal.item, proposal.edited
    if len({text.casefold() for text in edited.options.values()}) < len({t.casefold() for t in item.options.values()}):
        raise UnsafeEdit("two options that would become the same")
    if (
        item.key
        and item.key not in item.options
        and item.key in set(item.options.values()) - set(edited.options.values())
    ):
        raise UnsafeEdit("a key in words that would have to change too")
    before, after = read_patient(item.stem), read_patient(edited.stem)
    if before.patient == "one" and (before.gender, before.age_band) != (after.gender, after.age_band):
        raise UnsafeEdit("wording that also gives the patient's gender or age")
    # "Which term should the note avoid?" asks about the wording itself.
    if re.search(
        r"\b(?:stigmati[sz]|terminology|person-first|wording|(?:which|what) (?:term|phrase))", item.stem.lower()
    ):
        raise UnsafeEdit("a question about the wording itself")

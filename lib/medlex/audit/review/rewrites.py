"""This reads what an editor made of a proposed edit's text."""

import re
from collections.abc import Mapping, Sequence

from medlex.audit.fix.tables import Edit
from medlex.audit.review.answers import ACCEPT, REWRITE, Decision
from medlex.core.errors import InputError
from medlex.inputs.sheets.seals import comparable

ALL_OPTIONS = "*"
"""A decision that has just been read from a sheet keeps its whole cell of options under this key."""


def options_cell(options: Mapping[str, str]) -> str:
    return "\n".join(f"{letter}. {text}" for letter, text in options.items())


def patched(stem: str, patches: Sequence[tuple[int, int, str]]) -> str:
    """Apply a page's patches to the stem. Their positions count UTF-16 code units, as a browser does."""
    units = stem.encode("utf-16-le")
    for start, end, typed in sorted(patches, reverse=True):
        units = units[: 2 * start] + typed.encode("utf-16-le") + units[2 * end :]
    return units.decode("utf-16-le", errors="replace").strip()


def against_proposal(typed: Decision, edit: Edit, where: str) -> Decision:
    """Return the decision with only the text that differs from the proposal. To accept a changed text is to rewrite."""
    text = typed.text if typed.text and _differs(typed.text, edit.after) else None
    proposed, options = edit.options_after, typed.options or {}
    if ALL_OPTIONS in options:
        cell = options[ALL_OPTIONS]
        options = _parse_options(cell, list(proposed), where) if _differs(cell, options_cell(proposed)) else {}
    if unknown := options.keys() - proposed.keys():
        raise InputError(
            f"{where}: the item has no option {min(unknown)[:8]}.", "Rewrite only the options that it has."
        )
    options = {letter: new for letter, new in options.items() if _differs(new, proposed[letter])}
    if not all(map(str.strip, options.values())):
        raise InputError(f"{where}: an option is empty.", "Give each option its text.")
    if edit.action == "own" and typed.verdict in (ACCEPT, REWRITE) and not text and not options:
        raise InputError(
            f"{where} is an editor's own edit of item {edit.id}, and changes nothing.",
            "Type the new stem under `after`, or reject it.",
        )
    if typed.verdict == REWRITE and not text and not options:
        raise InputError(
            f"{where} says rewrite, and the text of item {edit.id} is as it was proposed.",
            "Type the new stem under `after` or in the page's box, or choose accept.",
        )
    return Decision(REWRITE if typed.verdict == ACCEPT and (text or options) else typed.verdict, text, options or None)


def _differs(typed: str, proposed: str) -> bool:
    # In a CSV file, an apostrophe keeps a spreadsheet from running the text.
    return comparable(typed) not in (comparable(proposed), comparable(f"'{proposed}"))


def _parse_options(cell: str, letters: list[str], where: str) -> dict[str, str]:
    form = r"\s*\n\s*".join(rf"{re.escape(letter)}[.)]\s*(.*?)" for letter in letters)
    if not letters or not (match := re.fullmatch(form, cell, re.DOTALL)):
        raise InputError(
            f"{where}: the options under `options_after` are not those of the item.",
            "Keep a line for each, in their order, starting with its letter and a full stop.",
        )
    return dict(zip(letters, match.groups(), strict=True))

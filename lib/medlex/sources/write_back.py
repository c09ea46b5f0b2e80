"""Writing a copy of the user's own bank file in which some items are edited and all else is as it was.

The copy is read back before it is written. An edit that does not read as intended there, or that changes another
item, is left out and named.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from medlex.core.errors import InputError
from medlex.sources.bank_copy import BankCopy, UnwritableFormat
from medlex.sources.columns import Layout
from medlex.sources.editing.editor import FileItem
from medlex.sources.editing.item_edit import CHANGED, NOT_FOUND, NOT_WRITABLE, SHARED, ItemEdit
from medlex.sources.records import Record
from medlex.sources.rows import notes_of
from medlex.sources.settings import InputSettings

__all__ = ["BankFile", "ItemEdit", "UnwritableFormat", "WrittenBank"]


@dataclass(frozen=True)
class WrittenBank:
    applied: list[str]
    skipped: dict[str, str]
    """For each id, a reason that reads on from it and quotes no text."""


class BankFile:
    """A bank's file, archive or folder, read once. Raises `UnwritableFormat` for a Delta table.

    `suits` says whether an edit is still right for the item that has its stem and options.
    """

    def __init__(
        self, bank: Path, settings: InputSettings, suits: Callable[[ItemEdit, Record], bool] = lambda edit, record: True
    ) -> None:
        if not bank.exists():
            raise InputError(f"Nothing exists at {bank}.", "Give the bank's file or folder on this machine.")
        self._bank, self._suits = bank, suits
        self._copy = BankCopy(bank, Layout("items", settings))
        self._items = list(self._copy.items({}))

    @property
    def records(self) -> list[Record]:
        return [item.record for item in self._items]

    def unmatched(self, edits: Sequence[ItemEdit]) -> dict[str, str]:
        """The reason for each edit whose item is missing or has changed, by the item's id."""
        return _match(self._items, edits, self._suits)[1]

    def write_copy(self, out: Path, edits: Sequence[ItemEdit]) -> WrittenBank:
        """Copy the bank to `out`, with the edits. Raises `UnwritableFormat` before writing."""
        _require_other_place(self._bank, out)
        copy, items = self._copy, self._items
        targets, skipped = _match(items, edits, self._suits)
        while True:
            contents, failed = copy.edited([(items[at], edit) for at, edit in targets.items()])
            if contents and not failed:
                failed = _misread(items, list(copy.items(contents)), targets)
            if not failed:
                break
            skipped |= failed
            targets = {at: edit for at, edit in targets.items() if edit.id not in failed}
        copy.write(contents, out)
        return WrittenBank([edit.id for edit in edits if edit.id not in skipped], skipped)


def _require_other_place(bank: Path, out: Path) -> None:
    if (out.exists() and out.samefile(bank)) or out.resolve().is_relative_to(bank.resolve()):
        raise InputError(
            f"{out} is the bank itself, or is in it, and that is never written over.", "Give another --out."
        )
    if out.is_dir() or (bank.is_dir() and out.exists()):
        raise InputError(
            f"{out} is already there.", f"Give --out the name of a new {'folder' if bank.is_dir() else 'file'}."
        )


def _match(
    items: list[FileItem], edits: Sequence[ItemEdit], suits: Callable[[ItemEdit, Record], bool]
) -> tuple[dict[int, ItemEdit], dict[str, str]]:
    """The edit of each item, by its position, and the edits that have none. A repeated row is edited each time."""
    by_id: dict[str, list[int]] = defaultdict(list)
    by_text: dict[str, list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        by_id[item.record.id].append(at)
        if not item.record.has_own_id or notes_of(item.row).has_unstable_id:
            by_text[_words(item.record.text)].append(at)

    def is_as_proposed(at: int, edit: ItemEdit) -> bool:
        record = items[at].record
        options = [(record.options.get(label, ""), text) for label, text in edit.options_before.items()]
        is_same = all(_words(now) == _words(then) for now, then in [(record.text, edit.before), *options])
        return is_same and suits(edit, record)

    targets: dict[int, ItemEdit] = {}
    skipped: dict[str, str] = {}
    for edit in edits:
        if not (found := by_id.get(edit.id)):
            found = [at for at in by_text.get(_words(edit.before), []) if is_as_proposed(at, edit)]
        if len({items[at].record.id for at in found}) != 1 or any(at in targets for at in found):
            skipped[edit.id] = NOT_FOUND
        elif all(is_as_proposed(at, edit) for at in found):
            targets |= dict.fromkeys(found, edit)
        else:
            skipped[edit.id] = CHANGED
    return targets, skipped


def _misread(items: list[FileItem], copied: list[FileItem], targets: dict[int, ItemEdit]) -> dict[str, str]:
    """The edits to blame for each item of the copy that is not as intended."""
    failed: dict[str, str] = {}
    for at, item in enumerate(items):
        intended = targets[at].applied_to(item.record) if at in targets else item.record
        if at < len(copied) and _content(copied[at].record) == _content(intended):
            continue
        if at in targets:
            failed[targets[at].id] = NOT_WRITABLE
        else:
            lines = set(item.record.text.split("\n"))
            for edit in targets.values():
                if lines & set(edit.before.split("\n")) - set(edit.after.split("\n")):
                    failed[edit.id] = SHARED
            if not failed:
                failed = dict.fromkeys((edit.id for edit in targets.values()), NOT_WRITABLE)
        if len(copied) != len(items):  # an edit has split or joined items, so the later ones cannot be compared
            break
    if not failed and len(copied) != len(items):
        failed[targets[max(targets)].id] = NOT_WRITABLE
    return failed


def _content(record: Record) -> object:
    options = {label: _words(text) for label, text in record.options.items()}
    return _words(record.text), options, _words(record.answer or ""), record.labels, record.metadata


def _words(text: str) -> str:
    """Markup and spreadsheets respell spaces and line ends, which is no change."""
    return " ".join(text.split())

"""Writing a copy of the user's own bank file in which some items are edited and all else stays as it is.

The copy is read back before it is written. An edit that does not read as intended there, or that changes another
item, is left out and named.
"""

import io
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from medlex.core.errors import InputError
from medlex.core.files import replacing
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import InputSource, discover
from medlex.inputs.editing.editor import Editor, FileItem
from medlex.inputs.editing.passages import Splice, StoredText, plan_splices
from medlex.inputs.formats.archives import zip_members, zip_with
from medlex.inputs.formats.files import File, compressed
from medlex.inputs.formats.registry import (
    XML_FORMATS,
    ArchiveFormat,
    FileFormat,
    Format,
    recognise_format,
    writable_formats,
)
from medlex.inputs.formats.xml_files import XmlFile
from medlex.inputs.readers import read_file, read_package
from medlex.inputs.records import Record, make_record
from medlex.inputs.rows import Reject, notes_of
from medlex.inputs.settings import InputSettings

NOT_FOUND = "is not in the file, or has changed since the proposal"
CHANGED = "has changed since the proposal"
SHARED = "shares the text that would change with another item"
NOT_WRITABLE = "cannot be written as proposed: the text is in a formula or another file, or the format cannot hold it"
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")  # XML cannot hold these


@dataclass(frozen=True)
class ItemEdit:
    """A change to one item.

    `before` and `after` are the stem. Options are by letter, and those that do not change may be left out.
    """

    id: str
    before: str
    after: str
    options_before: Mapping[str, str] = field(default_factory=dict)
    options_after: Mapping[str, str] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    """New values for columns that the item has, by the names that they are stored under."""
    edit_id: str = ""

    def applied_to(self, record: Record) -> Record:
        """Return the edited record. A key that is the text of an option follows that option."""
        options = record.options | dict(self.options_after)
        followed = (options[label] for label, text in record.options.items() if text == record.answer)
        answer = record.answer if record.answer in record.options else next(followed, record.answer)
        metadata = record.metadata | {name: self.metadata[name] for name in self.metadata if name in record.metadata}
        return replace(record, text=self.after, options=options, answer=answer, metadata=metadata)


class UnwritableFormat(InputError):
    """The bank is in a format that medlex reads and does not write."""

    def __init__(self, label: object, form: str) -> None:
        super().__init__(
            f"{label} is {form}, which medlex cannot write back.",
            f"Make the edits by hand, or export the bank as one of: {', '.join(writable_formats())}.",
        )


class BankCopy:
    """The files of a bank. `contents` are the bytes that take the place of some of them, by label."""

    def __init__(self, bank: Path, layout: Layout) -> None:
        self._bank, self._layout = bank, layout
        self._sources = discover([bank], "items")[0]
        if any(source.form == "delta" for source in self._sources):
            raise UnwritableFormat(bank, "a Delta table")
        self._files = [file for source in self._sources for file in _files_of(source)]

    def items(self, contents: dict[str, bytes]) -> Iterator[FileItem]:
        numbers = Counter[str]()
        for source in self._sources:
            files = [_overlaid(file, contents) for file in _files_of(source)]
            is_package = source.form == "package"
            members = {file.name: file for file in files}
            for place, row in read_package(members, self._layout) if is_package else read_file(files[0], self._layout):
                record = make_record(row, place, self._layout)
                if isinstance(record, Record) and not isinstance(row, Reject):
                    yield FileItem(place, numbers[place.file], row, record)
                numbers[place.file] += 1

    def edited(self, edits: list[tuple[FileItem, ItemEdit]]) -> tuple[dict[str, bytes], dict[str, str]]:
        """Return the new content of each changed file, and the reason for each edit that could not be placed."""
        failed: dict[str, str] = {}
        return self._edit_files(self._files, edits, failed), failed

    def write(self, contents: dict[str, bytes], out: Path) -> None:
        if not self._bank.is_dir():
            with replacing(out) as draft:
                if contents:
                    draft.write_bytes(contents[self._files[0].label])
                else:
                    shutil.copyfile(self._bank, draft)
            return
        with replacing(out) as draft:
            shutil.copytree(self._bank, draft, copy_function=shutil.copyfile)
            # A package's labels start with its own name if it is the folder that was given.
            own_name = f"{self._sources[0].label}/" if Path(self._sources[0].location.path).samefile(self._bank) else ""
            for label, data in contents.items():
                (draft / label.removeprefix(own_name)).write_bytes(data)

    def _edit_files(
        self, files: Sequence[File], edits: list[tuple[FileItem, ItemEdit]], failed: dict[str, str]
    ) -> dict[str, bytes]:
        by_label, by_file = {file.label: file for file in files}, defaultdict(list)
        for item, edit in edits:
            by_file[by_label[_holder(item.place.file, by_label)]].append((item, edit))
        contents: dict[str, bytes] = {}
        for file, own in by_file.items():
            for changed, data in self._edit_file(file, own, failed).items():
                if changed.label in by_label:
                    contents[changed.label] = compressed(changed.name, data)
        return contents

    def _edit_file(
        self, file: File, edits: list[tuple[FileItem, ItemEdit]], failed: dict[str, str]
    ) -> dict[File, bytes]:
        form = recognise_format(file, self._layout)
        if isinstance(form, ArchiveFormat) and form.members is zip_members:
            with zip_members(file) as members:
                contents = self._edit_files(list(members.values()), edits, failed)
                changed = {name: contents[member.label] for name, member in members.items() if member.label in contents}
            return {file: zip_with(file, changed)} if changed else {}
        editor = self._editor(file, form)
        for item, edit in edits:
            if (planned := _plan(editor, item, edit)) is None:
                failed[edit.id] = NOT_WRITABLE
            for passage, splice in planned or ():
                passage.splices.add(splice)
        return editor.save()

    def _editor(self, file: File, form: Format | None) -> Editor:
        if isinstance(form, FileFormat) and form.edit:
            return form.edit(file, self._layout)
        if not isinstance(form, FileFormat | ArchiveFormat):
            xml = XmlFile(file, self._layout)
            if (form := XML_FORMATS[xml.root]).edit:
                return form.edit(xml)
        raise UnwritableFormat(file.label, f"in the format {form.name}")


def _plan(editor: Editor, item: FileItem, edit: ItemEdit) -> list[tuple[StoredText, Splice]] | None:
    """Return the splices that make an edit, or None if the file cannot take it."""
    stored, old, new = editor.passages(item), item.record, edit.applied_to(item.record)
    parts = [
        (stored.stem, old.text, new.text),
        (stored.options, "\n".join(old.options.values()), "\n".join(new.options.values())),
        (stored.key, old.answer or "", new.answer or ""),
        *(
            (stored.metadata(name), old.metadata[name], new.metadata[name])
            for name in edit.metadata
            if name in old.metadata
        ),
    ]
    if any(_CONTROL.search(text) for _, was, text in parts if not _CONTROL.search(was)):
        return None
    planned = [plan_splices(*part) for part in parts]
    return None if None in planned else [splice for splices in planned for splice in splices or ()]


def _files_of(source: InputSource) -> list[File]:
    return list(source.members().values()) if source.form == "package" else [source.file()]


def _holder(label: str, files: Mapping[str, File]) -> str:
    """Return the label of the file that has this label, or of the archive or workbook that holds what has it."""
    while label and label not in files:
        label = label[: max(label.rfind("/"), label.rfind(", sheet '"), 0)]
    return label


def _overlaid(file: File, contents: Mapping[str, bytes]) -> File:
    """Return the file, and its neighbours, as they would read with the new contents."""

    def neighbour(name: str) -> File | None:
        return (other := file.neighbour(name)) and _overlaid(other, contents)

    if (data := contents.get(file.label)) is None:
        return replace(file, neighbour=neighbour)
    return replace(file, size=len(data), opener=lambda: io.BufferedReader(io.BytesIO(data)), neighbour=neighbour)


@dataclass(frozen=True)
class WrittenBank:
    applied: list[str]
    skipped: dict[str, str]
    """The reason for each id that was skipped. It is worded to follow the id, and quotes no text."""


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
        """Return the reason for each edit whose item is missing or has changed, by the item's id."""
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
    """Return the edit of each item by its position, and the reason for each edit that has no item.

    A repeated row is edited each time.
    """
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
    """Return the edits to blame, with a reason, for each item of the copy that does not read as intended."""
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
    """Return the text with single spaces, since markup and spreadsheets respell spaces and line ends."""
    return " ".join(text.split())

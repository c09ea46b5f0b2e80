"""What `check` is given: a stem, a file of items, or a list of ids from a bank."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from medlex.audit.item import Item
from medlex.core.errors import InputError
from medlex.core.files import open_text
from medlex.inputs.settings import InputSettings
from medlex.text.patients import read_patient

_FILE_NAME = re.compile(
    r"\S*[/\\]\S*|\S+\.\w{2,7}|.*\.(jsonl?|[ct]sv|txt|md|gz|parquet|xlsx|docx|xml|qti|zip)", re.IGNORECASE
)
_ID_HEADER = re.compile(r"(?:(?:item|question)[ _-]?)?ids?", re.IGNORECASE)
_ID = re.compile(r"[^\s?]+(?: \S*\d\S*)?")
_LIKE_A_STEM = re.compile(r"\?|(?:\s\S+){3}|^(?:stem|text|question)$", re.IGNORECASE)
# An empty line, or a line break between a finished sentence and a line such as "A 45-year-old ...".
_MAY_PART_STEMS = re.compile(r"(\n\s*\n|(?<=[.?])[^\S\n]*\n(?=\s*An?\s+\d))")
_LARGEST_ID_LIST = 10_000_000


def is_file(draft: str) -> bool:
    """Tell whether a draft is a file or is named like one, so that a mistyped name is not checked as a stem."""
    # Unlike Path.exists, this does not raise when a stem is too long for a file name.
    return os.path.exists(draft) or bool(_FILE_NAME.fullmatch(draft))  # noqa: PTH110


def typed_draft(stem: str, options: list[str], key: str | None) -> Item:
    """Build an item from a typed stem and options. `key` is an option's letter or its text."""
    if not stem.strip():
        raise InputError("The draft is empty.", "Give a stem in quotes, or a file that has one.")
    labelled = {chr(ord("A") + place): text for place, text in enumerate(options)}
    if key and options:
        named = [
            label for label, text in labelled.items() if key.strip().casefold() in (label.lower(), text.casefold())
        ]
        if not named:
            raise InputError("--key is none of the options.", f"Give a letter from A to {max(labelled)}.")
        key = named[0]
    return Item("draft", stem, labelled, key)


def read_drafts(path: str, reading: InputSettings) -> tuple[list[Item], list[str]]:
    """Return the items, and a sentence for each sign that the file was misread."""
    from medlex.inputs.misreadings import MANY_ITEMS
    from medlex.inputs.readers import read_records
    from medlex.inputs.records import NO_TEXT
    from medlex.inputs.rows import Reject

    items: list[Item] = []
    places = defaultdict(list)
    for place, record in read_records([path], "items", reading):
        if isinstance(record, Reject):
            if record.fault and record.reason != NO_TEXT:  # a draft that was skipped would seem to have passed
                raise record.error(place)
            continue
        item = Item.from_record(vars(record) | ({} if record.has_own_id else {"id": str(place)}))
        parts = list(_stems(item)) if place.line is None else [item]
        items += parts
        for warning in record.warnings:
            if warning != MANY_ITEMS or len(parts) == 1:
                places[warning].append(place)
    if not items:
        raise InputError("The draft is empty.", "Give a stem in quotes, or a file that has one.")
    more = {warning: f" (and {len(found) - 1:,} more)" * (len(found) > 1) for warning, found in places.items()}
    return items, [f"{found[0]}{more[warning]} {warning}." for warning, found in places.items()]


def _stems(item: Item) -> Iterator[Item]:
    """Split an item into its stems.

    A text file may hold several stems: a paragraph or line that gives another patient's age starts the next.
    """
    stems: list[str] = []
    parts = _MAY_PART_STEMS.split(item.stem)
    for gap, paragraph in zip(["", *parts[1::2]], parts[::2], strict=True):
        if stems and not (read_patient(paragraph).age_band and read_patient(stems[-1]).age_band):
            stems[-1] += ("\n" if gap.count("\n") == 1 else "\n\n") + paragraph
        else:
            stems.append(paragraph)
    for number, stem in enumerate(stems, 1):
        yield replace(item, stem=stem, id=f"{item.id}, stem {number}" if len(stems) > 1 else item.id)


def listed_ids(path: Path, reading: InputSettings) -> list[str] | None:
    """Return the ids, if this is a text file in which no cell is long enough to be a stem."""
    is_text = path.suffix.lower() in (".txt", ".csv", ".tsv", ".ids", "") and path.is_file()
    if not is_text or reading.text_column or path.stat().st_size > _LARGEST_ID_LIST:
        return None
    with open_text(path, reading.encoding) as stream:
        lines = [line for line in stream.read().splitlines() if line.strip(" ,;\t") and not line.startswith("sep=")]
    separator = max(",;\t", key="".join(lines[:20]).count)
    if not lines or max(map(len, lines)) > csv.field_size_limit():
        return None
    rows = [[cell.strip() for cell in next(csv.reader([line], delimiter=separator))] for line in lines]
    for number, row in enumerate(rows[:10]):
        if column := [at for at, cell in enumerate(row) if _ID_HEADER.fullmatch(cell)]:
            has_stems = any(_LIKE_A_STEM.search(cell) for later in rows[number:] for cell in later)
            return (
                None if has_stems else [cell for later in rows[number + 1 :] for cell in later[column[0] :][:1] if cell]
            )
    ids = [cell for row in rows for cell in row if cell and cell.lower() not in ("item", "items")]
    return ids if all(map(_ID.fullmatch, ids)) and any(re.search(r"\d", cell) for cell in ids) else None


def items_with_ids(ids: list[str], bank: dict[str, Item], path: str) -> list[Item]:
    unknown = [identity for identity in ids if identity not in bank]
    repeated = [identity for identity, count in Counter(ids).items() if count > 1]
    for faulty, cause in ((unknown, "are not in the bank"), (repeated, "are listed more than once")):
        if faulty:
            shown = ", ".join(faulty[:5]) + ", ..." * (len(faulty) > 5)
            raise InputError(
                f"{len(faulty):,} of the ids in {path} {cause}: {shown}.", "Correct them, or check --name."
            )
    return [bank[identity] for identity in ids]

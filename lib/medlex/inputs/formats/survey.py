"""What only a whole table shows: how its keys are counted, and whether the right column was taken for the text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from medlex.core.errors import InputError
from medlex.inputs.columns import Layout, column_name, unnested
from medlex.inputs.options import ItemOptions, key_numbers
from medlex.inputs.records import Record, make_record, options_and_key
from medlex.inputs.rows import Place, Reject, RowNotes

FIRST_ROWS = 100
_FAR_LONGER = 2.5
_WHOLE_STEM = 150  # characters. Beside a stem this long, a longer column is an explanation.
_COMMENTARY = re.compile(r"exp|rationale|feedback|comment|note|reference|solution|answer|discussion|objective|reason")

TableRow = Mapping[str, Any]


def survey_table(
    head: Sequence[TableRow], all_rows: Callable[[], Iterable[TableRow]], layout: Layout, label: str
) -> RowNotes:
    """Notes for each row of a table. `head` is its first rows. All are read only if the keys are numbers."""
    warnings = list(_unused_text(head, layout, label))
    base: int | None = layout.settings.key_base
    if layout.kind == "items" and base is None and _are_positions(list(_keys(head, layout, label))):
        base = _key_base(_keys(all_rows(), layout, label), label)
        if base is None:
            base = 1
            warnings.append(
                "has a key that is a number, which was counted from 1, as no key in its file is 0. "
                "If the first option is 0, give --key-base 0"
            )
    return RowNotes(key_base=base, warnings=tuple(warnings))


def _keys(rows: Iterable[TableRow], layout: Layout, label: str) -> Iterator[tuple[ItemOptions, str]]:
    for row in map(unnested, rows):
        try:
            options, key, _ = options_and_key(row, layout.columns(tuple(row), label))
        except (Reject, UnicodeError):
            continue  # it is rejected when it is read
        if options.texts and key:
            yield options, key


def _are_positions(keys: list[tuple[ItemOptions, str]]) -> bool:
    """Numbers are not positions if each is the text or the id of an option."""
    numbered = [(options, key) for options, key in keys if key_numbers(key)]
    is_named = all(key in options.texts.values() or key in options.names for options, key in numbered)
    return 2 * len(numbered) > len(keys) and not is_named


def _key_base(keys: Iterable[tuple[ItemOptions, str]], label: str) -> int | None:
    """0 if any key is 0, and 1 if any is the number of its options. None if no key tells."""
    bases = set()
    for options, key in keys:
        last = max(map(options.labels.index, options.texts)) + 1
        bases |= {int(number > 0) for number in key_numbers(key) if number in (0, last)}
        if key in options.texts and options.labels[0] in ("0", "1"):  # the options are numbered too
            bases.add(int(options.labels[0]) if not bases else next(iter(bases)))
    if len(bases) > 1:
        raise InputError(
            f"{label} has keys that are numbers: some count the options from 0, and others from 1.",
            "Correct them, or say how they count with --key-base 0 or --key-base 1.",
        )
    return next(iter(bases), None)


def _unused_text(head: Sequence[TableRow], layout: Layout, label: str) -> Iterator[str]:
    if layout.settings.text_column:
        return
    records = [one for row in head if isinstance(one := make_record(row, Place(label), layout), Record)]
    taken = sum(len(record.text) for record in records)
    if layout.kind == "items" and taken > _WHOLE_STEM * len(records):
        return
    sizes = Counter[str]()
    for record in records:
        sizes.update({name: len(cell) for name, cell in record.metadata.items() if cell.count(" ") > 5})
    headers = {column_name(header): header for row in head for header in unnested(row)}
    for name, size in sizes.most_common():
        if size > _FAR_LONGER * taken and not (layout.kind == "items" and _COMMENTARY.search(name)):
            yield (
                f"has a column '{headers.get(name, name)}' that is far longer than the text, and is unused. "
                "If it is the text, name it with --text-column"
            )
            return

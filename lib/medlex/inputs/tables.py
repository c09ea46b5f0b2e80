"""The warehouse's tables of users' documents and items, and of the rows of an input that could not be used."""

from medlex.store.schema import LONG, TEXT, TEXT_MAP, TEXTS, Table, table
from medlex.store.tables import RUN_ID


def _versions(name: str, description: str) -> Table:
    return table(
        name,
        description,
        4,
        ("name", TEXT, "The corpus or bank."),
        ("id", TEXT, "The user's id, or the content hash where there is none."),
        ("content_hash", TEXT, "Fingerprint of the text and of all that came with it."),
        ("first_run", TEXT, "The first ingest run that saw this version."),
        ("last_run", TEXT, "The last ingest run that saw it. Empty while it is current."),
        ("retired_run", TEXT, "The ingest run that no longer saw it. If that is not complete, it is still current."),
        ("text_hash", TEXT, "Fingerprint of the text alone, under which work on the text is cached."),
        ("text", TEXT, "The document, or the item's stem."),
        ("labels", TEXTS, "Its labels."),
        ("options", TEXT_MAP, "An item's options, by their letter."),
        ("answer", TEXT, "An item's key."),
        ("metadata", TEXT_MAP, "Every other column, under its name in lower case with `_` between words."),
        ("source", TEXT, "The file and line where this version was first seen."),
    )


DOCUMENTS = _versions("documents", "Every version of every document.")
ITEMS = _versions("items", "Every version of every item.")

REJECTS = table(
    "rejects",
    "The rows that an ingest run read and could not use.",
    2,
    RUN_ID,
    ("position", LONG, "Tells the run's rejects apart."),
    ("name", TEXT, "The corpus or bank."),
    ("file", TEXT, "The file, with the archive that holds it or the sheet within it."),
    ("line", LONG, "Its first line, its row in a sheet, or its number in an array. Empty where a file is one text."),
    ("id", TEXT, "Its id, if that could be read."),
    ("reason", TEXT, "Why it was rejected. It quotes nothing from the row."),
)

"""Users' documents and items, and the tokens and counts that both jobs make from them."""

from medlex.storage.schema import LONG, LONGS, TEXT, TEXT_MAP, TEXTS, Table, table
from medlex.storage.tables.ledger import RUN_ID, STAGE_ID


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

TOKENS = table(
    "tokens",
    "Documents as they were tokenised, shared by every corpus.",
    2,
    ("rules", TEXT, "Fingerprint of the token rules, or of the user's pipeline."),
    ("text_hash", TEXT, "The text."),
    ("tokens", TEXTS, "Its tokens, in order."),
    ("clues", TEXTS, "What it shows about which words are names. Empty where identifiers were kept."),
)

WORD_COUNTS = table(
    "word_counts",
    "Word frequencies before any cut. A corpus's counts are the sum over the segments that its stage lists.",
    2,
    STAGE_ID,
    ("word", TEXT, "The word."),
    ("word_key", LONG, "Its stable key: Spark's `xxhash64(word)`."),
    ("count", LONG, "Occurrences. Negative in a segment that removes documents."),
)

COOCCURRENCES = table(
    "cooccurrences",
    "Co-occurrence weights before any cut, in the same segments. Each unordered pair is stored once.",
    2,
    STAGE_ID,
    ("word_key", LONG, "The smaller key of the pair."),
    ("other_keys", LONGS, "The keys that it occurs with, ascending."),
    ("weights", LONGS, "Their sums of 1/distance as integers, in the unit that the stage records (1/2520 by default)."),
)

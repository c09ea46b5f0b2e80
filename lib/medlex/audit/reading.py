"""Reading stems on the executors, with the same plain functions that `check` calls for one draft."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict

import pyarrow as pa

from medlex.audit.patients import read_patient
from medlex.audit.wording import Wording
from medlex.core.fingerprints import code_fingerprint, fingerprint
from medlex.storage.schema import Row
from medlex.storage.tables.audit import READINGS

SCHEMA = pa.schema((field.name, field.type) for field in READINGS.schema if field.name != "reader")


def reader_key(wording: Wording) -> str:
    return fingerprint(wording.key, code_fingerprint("medlex.audit.patients"), code_fingerprint("medlex.audit.wording"))


def read_stem(stem: str, tokens: list[str], wording: Wording) -> Row:
    row = asdict(read_patient(stem))
    job = wording.occupation(stem) if row["patient"] == "one" else None
    if job:
        row["spans"]["occupation"] = (job.start, job.end)
    mentions = wording.mentions(stem)
    return row | {
        "occupation": job.wording if job else None,
        "clean_tokens": wording.clean(tokens),
        "terms": [mention.term for mention in mentions],
        "starts": [mention.start for mention in mentions],
        "ends": [mention.end for mention in mentions],
    }


def read_batches(batches: Iterable[pa.RecordBatch], wording: Wording) -> Iterator[pa.RecordBatch]:
    """(text_hash, text, tokens) to rows of the readings table."""
    for batch in batches:
        for first in range(0, len(batch), 1000):
            rows = [
                {"text_hash": row["text_hash"], **read_stem(row["text"], row["tokens"], wording)}
                for row in batch[first : first + 1000].to_pylist()
            ]
            yield pa.RecordBatch.from_pylist(rows, SCHEMA)

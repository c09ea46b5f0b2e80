"""Readings of stems as rows of the table `readings`."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from medlex.audit.reading import read_stem
from medlex.audit.wording import Wording
from medlex.core.fingerprints import code_fingerprint, fingerprint
from medlex.core.token_lists import python_lists
from medlex.storage.tables.audit import READINGS

SCHEMA = pa.schema((field.name, field.type) for field in READINGS.schema if field.name != "reader")
_BATCH = 1000


def reader_key(wording: Wording) -> str:
    """Changes whenever the reading of a stem could."""
    return fingerprint(wording.key, code_fingerprint(read_batches, "medlex.distributed.text"))


def read_batches(batches: Iterable[pa.RecordBatch], wording: Wording) -> Iterator[pa.RecordBatch]:
    """For the executors: batches of (text_hash, text, tokens) to batches of readings."""
    for batch in batches:
        for first in range(0, len(batch), _BATCH):
            part = batch[first : first + _BATCH]
            columns = part["text_hash"].to_pylist(), part["text"].to_pylist(), python_lists(part["tokens"])
            yield read_stems(zip(*columns, strict=True), wording)


def read_stems(stems: Iterable[tuple[str, str, list[str]]], wording: Wording) -> pa.RecordBatch:
    """From each stem's hash, text and tokens."""
    rows = []
    for text_hash, stem, tokens in stems:
        reading = read_stem(stem, wording)
        job = reading.occupation
        terms, starts, ends = zip(*reading.places, strict=True) if reading.places else ((), (), ())
        rows.append(
            {
                "text_hash": text_hash,
                **vars(reading.patient),
                "spans": reading.patient.spans | ({"occupation": (job.start, job.end)} if job else {}),
                "occupation": job.wording if job else None,
                "clean_tokens": wording.clean(tokens),
                "terms": terms,
                "starts": starts,
                "ends": ends,
            }
        )
    return pa.RecordBatch.from_pylist(rows, SCHEMA)

"""Reading a stem's patient, job, wording and conditions, and storing that as a row of the table `readings`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from medlex.audit.conditions.matching import condition_matcher
from medlex.audit.item import Item
from medlex.audit.tables import READINGS
from medlex.audit.wording import Mention, Wording
from medlex.audit.wording.wording import Place
from medlex.core.arrow import python_lists
from medlex.core.declared_code import Code
from medlex.text.patients import Patient, PatientColumns, apply_metadata, read_patient


@dataclass(frozen=True)
class Reading:
    """`places` are those of the words, pairs and concepts that the stem affirms of the patient, in reading order."""

    patient: Patient
    occupation: Mention | None
    places: list[Place]


def read_stem(stem: str, wording: Wording) -> Reading:
    patient = read_patient(stem)
    return Reading(patient, wording.occupation(stem) if patient.patient == "one" else None, wording.places(stem))


def read_item(item: Item, wording: Wording, columns: PatientColumns) -> Reading:
    """Read an item's stem, and lay what its metadata says of the patient over the result."""
    reading = read_stem(item.stem, wording)
    return replace(reading, patient=apply_metadata(reading.patient, item.metadata, columns)[0])


SCHEMA = pa.schema((field.name, field.type) for field in READINGS.schema if field.name != "reader")
_BATCH = 1000
_CODE = Code(
    __name__,
    "medlex.counting.tokenising",
    "medlex.audit.*",
    "medlex.audit.conditions.*",
    "medlex.audit.wording",
    "medlex.counting",
    "medlex.inputs.explanations",
    "medlex.text",
    libraries=["snowballstemmer", "spark-nlp"],
)


def reader_key(wording: Wording) -> str:
    """Return the key of the stored readings, which changes whenever the reading of a stem could."""
    return _CODE.key(wording.key)


def read_batches(batches: Iterable[pa.RecordBatch], wording: Wording) -> Iterator[pa.RecordBatch]:
    """Turn batches of text hashes, texts and tokens into batches of readings."""
    for batch in batches:
        for first in range(0, len(batch), _BATCH):
            yield read_batch(batch[first : first + _BATCH], wording)


def read_batch(batch: pa.RecordBatch, wording: Wording) -> pa.RecordBatch:
    columns = batch["text_hash"].to_pylist(), batch["text"].to_pylist(), python_lists(batch["tokens"])
    return read_stems(zip(*columns, strict=True), wording)


def read_stems(stems: Iterable[tuple[str, str, list[str]]], wording: Wording) -> pa.RecordBatch:
    """Return a batch of readings, given each stem's hash, text and tokens."""
    rows, matcher = [], condition_matcher(wording.reader)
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
                "conditions": matcher.of_patient(wording.reader.read(stem), reading.patient),
            }
        )
    return pa.RecordBatch.from_pylist(rows, SCHEMA)

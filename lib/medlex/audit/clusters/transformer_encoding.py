"""Running a transformer over texts on the executors."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from medlex.store.schema import FLOATS, INT, TEXT
from medlex.vectors.pretrained import Device, encode_passages, worker_model

SCHEMA = pa.schema({"clean_hash": TEXT, "vector": FLOATS, "windows": INT})
_TEXTS_AT_ONCE = 1024


def encode_batches(batches: Iterable[pa.RecordBatch], source: str, device: Device) -> Iterator[pa.RecordBatch]:
    """(clean_hash, text) to rows of `SCHEMA`."""
    for batch in batches:
        for first in range(0, len(batch), _TEXTS_AT_ONCE):
            part = batch[first : first + _TEXTS_AT_ONCE]
            vectors, windows = encode_passages(part["text"].to_pylist(), *worker_model(source, "AutoModel", device))
            yield pa.record_batch([part["clean_hash"], pa.array(list(vectors), FLOATS), pa.array(windows, INT)], SCHEMA)

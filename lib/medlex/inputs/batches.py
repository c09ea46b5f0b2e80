"""Records and rejects as Arrow batches, which is how executors hand them to Spark."""

import json
from collections.abc import Iterator

import pyarrow as pa

from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.inputs.columns import Layout
from medlex.inputs.records import Record, make_record, split_long
from medlex.inputs.rows import Deletion, Place, Reject, Rows
from medlex.inputs.tables import DOCUMENTS
from medlex.store.schema import FLAG, LONG, TEXT, TEXTS

FIELDS = ["id", "content_hash", "text_hash", "text", "labels", "options", "answer", "metadata", "source"]
SCHEMA = pa.schema(
    [
        *((name, DOCUMENTS.schema.field(name).type) for name in FIELDS),
        *(("file", TEXT), ("line", LONG), ("warnings", TEXTS)),
        # A reject has these, its place and perhaps an id, and no content_hash.
        *(("reason", TEXT), ("remedy", TEXT), ("fault", FLAG)),
        # A `Revision`, if the record has one. A `Deletion` has only an id and a position.
        *(("revised", TEXT), ("position", TEXT), ("deletes", FLAG)),
        # An error travels as data: raised on an executor, it would reach the user wrapped in a Java stack trace.
        ("problem", TEXT),
    ]
)
_CHARACTERS_A_BATCH = 4_000_000


def record_batches(rows: Rows, layout: Layout) -> Iterator[pa.RecordBatch]:
    """Turn a reader's rows into batches of `SCHEMA`. An error of a whole file ends them, as a row with a `problem`."""
    held, size = [], 0
    try:
        for record in (one for place, row in rows for one in record_cells(place, make_record(row, place, layout))):
            held.append(record)
            size += len(record.get("text", "")) + 500
            if size > _CHARACTERS_A_BATCH:
                yield pa.RecordBatch.from_pylist(held, SCHEMA)
                held, size = [], 0
    except InputError as error:
        held.append({"problem": json.dumps(error.args)})
    if held:
        yield pa.RecordBatch.from_pylist(held, SCHEMA)


def record_cells(place: Place, record: Record | Reject) -> Iterator[Row]:
    """Yield a record or a reject as a row of `SCHEMA`, or a very long document as several. Null cells are left out."""
    where: Row = {"source": str(place), "file": place.file.rstrip(","), "line": place.line}
    if isinstance(record, Deletion):
        yield {"id": record.id, "position": record.position, "deletes": True}
    elif isinstance(record, Reject):
        yield where | {"id": record.id or None, "reason": record.reason, "remedy": record.remedy, "fault": record.fault}
    else:
        where["revised"], where["position"] = record.revision or (None, None)
        yield from (vars(part) | where for part in split_long(record))

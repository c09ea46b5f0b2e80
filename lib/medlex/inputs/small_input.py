"""An input that is read and reconciled in this process, because Spark would take longer to start.

`staging.py` is its counterpart on Spark. Both read with `record_batches` and judge with `reconcile`.
"""

from collections.abc import Callable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh64_digest, xxh64_intdigest

from medlex.core.arrow import Row, first_of_each, python_rows
from medlex.core.fingerprints import SPARKS_SEED
from medlex.inputs.batches import FIELDS, SCHEMA, record_batches
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import InputSource
from medlex.inputs.formats.files import split_compression
from medlex.inputs.readers import is_table, read_metered
from medlex.inputs.reconcile import (
    ADDED,
    EDITED,
    MISSING,
    STORED,
    SUPERSEDED,
    WITHDRAWN,
    ListedFacts,
    RowFacts,
    reconcile,
)
from medlex.inputs.rows import DELETED
from medlex.runtime.executor import is_large
from medlex.store.schema import LONG, TEXT
from medlex.store.scratch import Meter
from medlex.store.versions import Snapshot
from medlex.store.warehouse import Warehouse

# The most that this process holds. Reconciling takes about 1 kB more for each row and each stored version.
MOST_BYTES, MOST_ROWS = 160 * 2**20, 200_000
_TABLE_BYTES_A_SECOND, _OTHER_BYTES_A_SECOND, _SECONDS_A_FILE = 10e6, 1e6, 0.0005
_USUAL_COMPRESSION = 4
_REJECT = pa.schema({"file": TEXT, "line": LONG, "id": TEXT, "reason": TEXT})

OnRead = Callable[[pa.RecordBatch], None]


def read_if_small(
    sources: list[InputSource], layout: Layout, meter: Meter, on_read: OnRead | None = None
) -> pa.Table | None:
    """Return the records and rejects of the sources, or None if they are too many or Spark would read them sooner."""
    sizes = [source.size * (_USUAL_COMPRESSION if split_compression(source.label)[1] else 1) for source in sources]
    seconds = [
        _SECONDS_A_FILE + size / (_TABLE_BYTES_A_SECOND if is_table(source, layout.kind) else _OTHER_BYTES_A_SECOND)
        for source, size in zip(sources, sizes, strict=True)
    ]
    # One task reads a file, so Spark saves no time on the slowest.
    if any(one.form == "delta" for one in sources) or sum(sizes) > MOST_BYTES or is_large(sum(sorted(seconds)[:-1])):
        return None
    held, size, rows = [], 0, 0
    for batch in record_batches(chain.from_iterable(read_metered(one, layout, meter) for one in sources), layout):
        size, rows = size + batch.nbytes, rows + len(batch)
        if size > MOST_BYTES or rows > MOST_ROWS:
            return None
        held.append(batch)
        if on_read:
            on_read(batch)
    return pa.Table.from_batches(held, SCHEMA)


class SmallInput:
    """The `rows` of an input, and how they differ from the `stored` versions. Its members are `StagedInput`'s."""

    def __init__(
        self, warehouse: Warehouse, rows: pa.Table, stored: Snapshot | None, append: bool, is_reread: bool
    ) -> None:
        self.rows, self._warehouse, self._stored = rows, warehouse, stored
        facts = _facts(rows, None)
        if stored:
            versions = stored.read(warehouse, ["id", "content_hash", "text_hash", "source", "metadata"])
            facts = chain(facts, _facts(versions, STORED))
        self.reconciliation = reconcile(ListedFacts(facts), append, is_reread, stored is None)

    def texts(self) -> Iterator[Row]:
        """Yield the id, text and metadata of all that would be current, for as long as the caller asks for more."""
        columns, totals = ["id", "text", "metadata"], self.reconciliation.totals
        records = self._records().select(columns)
        for batch in records.to_batches(256):
            yield from python_rows(batch)
        if self._stored and totals.current > totals.kept:
            touched = {*records["id"].to_pylist(), *self._ids(MISSING).to_pylist()}
            yield from (row for row in self._stored.stream(self._warehouse, columns) if row["id"] not in touched)

    def added(self) -> pa.Table:
        """Return the records to store, one for each id."""
        added, totals = self._records(), self.reconciliation.totals
        return added.filter(pc.is_in(added["id"], self._ids(ADDED))) if totals.added < totals.kept else added

    def retired(self) -> pa.Table:
        """Return the keys of the stored versions that this input replaces or removes."""
        assert self._stored
        keys = self._stored.read(self._warehouse, self._stored.table.key)
        return keys.filter(pc.is_in(keys["id"], self._ids(EDITED, MISSING)))

    def rejects(self) -> pa.Table:
        """Return the rows of the table `rejects`, which also lists the records that an update file withdraws."""
        rejected = self.rows.select(_REJECT.names).filter(self.rows["reason"].is_valid())
        withdrawn = [row._asdict() | {"reason": DELETED} for row in self._changes(WITHDRAWN)]
        rejects = pa.concat_tables([rejected, pa.Table.from_pylist(withdrawn, _REJECT)])
        return rejects.add_column(0, "position", pa.array(range(len(rejects)), LONG))

    def _records(self) -> pa.Table:
        """Return the record that counts for each id."""
        records = self.rows
        if records["content_hash"].null_count:
            records = records.filter(records["content_hash"].is_valid())
        if outdated := {(row.id, row.revised, row.position) for row in self._changes(SUPERSEDED, WITHDRAWN)}:
            keys = zip(*records.select(["id", "revised", "position"]).to_pydict().values(), strict=True)
            records = records.filter(pa.array([key not in outdated for key in keys]))
        return (first_of_each(records, "id") if self.reconciliation.totals.duplicates else records).select(FIELDS)

    def _changes(self, *statuses: str) -> list[RowFacts]:
        return [row for row in self.reconciliation.changes.rows if row.status in statuses]

    def _ids(self, *statuses: str) -> pa.Array:
        return pa.array([row.id for row in self._changes(*statuses)], TEXT)


def _facts(rows: pa.Table, status: str | None) -> Iterator[RowFacts]:
    for batch in rows.to_batches(10_000):
        known = [
            name for name in RowFacts._fields if name in batch.schema.names and batch[name].null_count < len(batch)
        ]
        columns = dict.fromkeys(RowFacts._fields, [None] * len(batch)) | batch.select(known).to_pydict()
        columns["status"] = [status] * len(batch)
        columns["digest"] = list(map(_digest, columns["id"], columns["content_hash"]))
        columns["metadata_hash"] = [hash(frozenset(pairs or ())) for pairs in batch["metadata"].to_pylist()]
        yield from map(RowFacts, *columns.values())


def _digest(row_id: str | None, content_hash: str | None) -> int | None:
    """Return Spark's `xxhash64(id, content_hash)`, in which each column's hash is the seed of the next."""
    if row_id is None or content_hash is None:
        return None
    return int.from_bytes(
        xxh64_digest(content_hash.encode(), xxh64_intdigest(row_id.encode(), SPARKS_SEED)), signed=True
    )

"""What became of each row that was read, and how the input differs from what is stored. One shuffle finds both."""

import json
from collections.abc import Iterator
from functools import cached_property

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.inputs.batches import FIELDS
from medlex.inputs.frames import stream
from medlex.inputs.records import NO_TEXT
from medlex.inputs.rows import DELETED, Reject
from medlex.inputs.totals import Remark, Totals, clash_error
from medlex.runtime.abilities import task_slots

_BROADCAST_IDS = 100_000
_MISSING = "retired and after is null"


class Tally:
    """`rows` come from `frames`, and `stored` are the current versions, if any. Release it with `close`.

    A stored item stays if the input is only a batch to `append`, or if its row was rejected: a damaged row retires
    nothing. An error in the rows, or an id with two contents, is raised.

    `is_reread` says that other code read the stored versions, and may have made other ids from the same rows. A
    stored item then does not count as missing if its text, or the file that it was the whole of, is in the input.
    """

    def __init__(self, rows: DataFrame, stored: DataFrame | None, append: bool, is_reread: bool = False) -> None:
        self._stored, self._append, self._is_reread = stored, append, is_reread
        self._cached: list[DataFrame] = []
        self._use(rows.withColumn("replaced", F.lit(False)))

    def _use(self, rows: DataFrame) -> None:
        self._rows = rows.persist()
        # Only numbers are aggregated, which needs no sort. The words of a message are looked up if one is due.
        version = F.when(F.col("content_hash").isNotNull(), F.xxhash64("id", "content_hash"))
        signs = {"now": version, "revisable": F.col("position").isNotNull(), "warned": F.size("warnings") > 0}
        marks = rows.withColumns(signs).select("id", "reason", "fault", "problem", "deletes", "replaced", *signs)
        if self._stored is None:
            marks = marks.withColumn("was", F.lit(None).cast("long"))
        else:
            marks = marks.unionByName(self._stored.select("id", version.alias("was")), allowMissingColumns=True)
            # The ids will be cached, and Spark does not merge a cache's partitions, of which it would make 200.
            marks = marks.repartition(task_slots(rows.sparkSession), "id")
        by_id = marks.groupBy("id").agg(
            F.count("now").alias("good"),
            F.count("reason").alias("rejected"),
            F.count_if("fault").alias("faults"),
            F.count_if(F.col("reason") == NO_TEXT).alias("empty"),
            F.count("problem").alias("problems"),
            (F.min("now") != F.max("now")).alias("clash"),
            (F.count_if("deletes") > 0).alias("deleted"),
            *(F.count_if(name).alias(name) for name in ("replaced", "revisable", "warned")),
            *(F.max(name).alias(name) for name in ("now", "was")),
        )
        stays = (F.lit(self._append) | (F.col("rejected") > 0)) & ~F.col("deleted")
        after = F.coalesce("now", F.when(stays, F.col("was")))
        differs = ~F.col("after").eqNullSafe(F.col("was"))
        changes = {"added": F.col("after").isNotNull() & differs, "retired": F.col("was").isNotNull() & differs}
        self._ids = by_id.withColumn("after", after).withColumns(changes)
        # With nothing stored, the ids are wanted again only for a message.
        self._cached += [self._rows] if self._stored is None else [self._rows, self._ids.persist()]

    @cached_property
    def _sums(self) -> Row:
        found = self._add_up()
        if found["problems"]:
            raise InputError(*json.loads(self._rows.agg(F.min("problem")).collect()[0][0]))
        if found["deleted"] or (found["clash"] and found["revisable"]):
            self._use(_with_updates_applied(self._rows))
            found = self._add_up()
        if found["clash"]:
            raise self._clash(found["clash"])
        return found

    def _add_up(self) -> Row:
        counted = ("good", "rejected", "faults", "empty", "problems", "replaced", "revisable", "warned")
        sums = {name: F.coalesce(F.sum(name), F.lit(0)) for name in counted}
        sums |= {name: F.count_if(name) for name in ("clash", "added", "retired", "deleted")}
        sums |= {"kept": F.count("now"), "stored": F.count("was"), "current": F.count("after")}
        sums["missing"] = F.count_if(F.expr(_MISSING))
        sums["digest"] = F.sum(F.col("after").cast("decimal(28)"))  # a sum does not depend on the order of the rows
        return self._ids.agg(*(column.alias(name) for name, column in sums.items())).collect()[0].asDict()

    @cached_property
    def totals(self) -> Totals:
        sums = self._sums
        same = ("kept", "rejected", "empty", "added", "retired", "current", "faults", "deleted", "stored")
        rejects = self.rejects().withColumn("remark", F.col("reason"))
        warned = self._rows.where(F.col("reason").isNull()).withColumn("remark", F.explode("warnings"))
        return Totals(
            **{name: sums[name] for name in same},
            duplicates=sums["good"] + sums["replaced"] - sums["kept"],
            missing=self._lost(sums["missing"]) if self._is_reread and sums["missing"] else sums["missing"],
            reasons=_remarks(rejects) if sums["rejected"] else [],
            warnings=_remarks(warned) if sums["warned"] else [],
        )

    @property
    def fingerprint(self) -> str:
        """Of the corpus or bank as it would stand after this input."""
        return fingerprint(self._sums["current"], str(self._sums["digest"]))

    def texts(self) -> Iterator[Row]:
        """The id, text and metadata of what would be current. Skipping duplicates here spares a shuffle of all text."""
        seen = set()
        for row in stream(self._records().select("id", "text", "metadata")):
            if row["id"] not in seen:
                seen.add(row["id"])
                yield row
        if count := self.totals.current - self.totals.kept:
            untouched = self._among(self._stored, "now is null and after is not null", count)
            yield from stream(untouched.select("id", "text", "metadata"))

    def rejects(self) -> DataFrame:
        return self._rows.where(F.col("reason").isNotNull())

    def numbered_rejects(self) -> DataFrame:
        return self.rejects().select(F.monotonically_increasing_id().alias("position"), "file", "line", "id", "reason")

    def added(self) -> DataFrame:
        counts = self.totals
        added = self._records() if counts.added == counts.kept else self._among(self._records(), "added", counts.added)
        return added.dropDuplicates(["id"]) if counts.duplicates else added

    def retired(self) -> DataFrame:
        return self._among(self._stored, "retired", self.totals.retired)

    def close(self) -> None:
        for frame in reversed(self._cached):
            frame.unpersist()

    def _records(self) -> DataFrame:
        return self._rows.where(F.col("content_hash").isNotNull()).select(*FIELDS)

    def _lost(self, missing: int) -> int:
        records = self._rows.where(F.col("content_hash").isNotNull())
        lost = self._among(self._stored, _MISSING, missing).join(records.select("text_hash"), "text_hash", "left_anti")
        return lost.join(records.select(F.col("file").alias("source")), "source", "left_anti").count()

    def _among(self, frame: DataFrame | None, condition: str, count: int) -> DataFrame:
        assert frame is not None
        ids = self._ids.where(condition).select("id")
        return frame.join(F.broadcast(ids) if count <= _BROADCAST_IDS else ids, "id", "left_semi")

    def _clash(self, clashes: int) -> InputError:
        identity = self._ids.where("clash").agg(F.min("id")).collect()[0][0]
        versions = self._rows.where((F.col("id") == identity) & F.col("content_hash").isNotNull())
        one, other = (
            versions.groupBy("content_hash", "text_hash").agg(F.min("source").alias("at")).orderBy("at").take(2)
        )
        return clash_error(identity, (one.at, other.at), one.text_hash != other.text_hash, clashes)


def _remarks(rows: DataFrame) -> list[Remark]:
    first = F.min(F.struct("file", "line", "source", "remedy")).alias("first")
    found = rows.groupBy("remark", "fault").agg(F.count("*").alias("rows"), first).collect()
    return [Remark(row.remark, row.rows, row.first.source, row.first.remedy or "", bool(row.fault)) for row in found]


def _with_updates_applied(rows: DataFrame) -> DataFrame:
    """A record that a later revision replaces loses its content, and one that is deleted becomes a reject."""
    is_deletion = F.col("deletes").isNotNull()
    revision = F.when(~is_deletion & F.col("position").isNotNull(), F.struct("revised", "position"))
    updates = (
        rows.where(F.col("position").isNotNull())
        .groupBy("id")
        .agg(
            F.count("*").alias("updates"),
            F.max(revision).alias("latest"),
            F.max_by(is_deletion, "position").alias("is_gone"),
        )
        .where((F.col("updates") > 1) | F.col("is_gone"))
    )
    is_deleted = F.coalesce(F.col("is_gone") & revision.isNotNull(), F.lit(False))
    is_replaced = F.coalesce(~F.col("is_gone") & (revision != F.col("latest")), F.lit(False))
    changed = {
        "content_hash": F.when(~is_deleted & ~is_replaced, F.col("content_hash")),
        "replaced": is_replaced,
        "reason": F.when(is_deleted, DELETED).otherwise(F.col("reason")),
        "remedy": F.when(is_deleted, Reject.remedy).otherwise(F.col("remedy")),
        "deletes": F.col("deletes") & F.col("is_gone"),
    }
    return rows.join(updates, "id", "left").withColumns(changed).select(*rows.columns)

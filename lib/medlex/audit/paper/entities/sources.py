"""The three sources of entities, behind one interface."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from medlex.audit.paper.entities import dictionary, transformer
from medlex.audit.paper.entities.settings import DICTIONARY, EntitySettings
from medlex.audit.paper.entities.spans import Entity, type_key
from medlex.audit.paper.explanations.tables import ENTITIES
from medlex.core.errors import InputError
from medlex.core.fingerprints import code_fingerprint, fingerprint
from medlex.counting.tokenising import TextEngine
from medlex.vectors.pretrained import Device, model_source, require_model, torch_device

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

_SCHEMA = pa.schema((field.name, field.type) for field in ENTITIES.schema if field.name != "source")
_BATCH = 256


@dataclass(frozen=True, eq=False)
class EntitySource:
    """`find` gives the entities of rows that have `text`, and the columns that `prepare` adds in Spark, if any."""

    kind: str
    name: str
    content: str
    find: Callable[[Sequence[Mapping[str, Any]]], list[list[Entity]]]
    prepare: Callable[[DataFrame], DataFrame] | None = None

    @property
    def key(self) -> str:
        """Changes whenever the entities of a text could."""
        return fingerprint(self.kind, self.content, code_fingerprint(open_source, _tag_batches))

    def prepared(self, texts: DataFrame) -> DataFrame:
        """(text_hash, text) rows, with what `tag_batches` needs."""
        return self.prepare(texts) if self.prepare else texts

    def tag_batches(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        """On the executors: prepared rows to rows of the entities table."""
        return _tag_batches(batches, self.find)

    def tag(self, texts: Sequence[str], spark: Callable[[], SparkSession]) -> list[list[Entity]]:
        """For texts that are on the driver. Spark is started only if the source needs it."""
        rows = [{"text": text} for text in texts]
        if self.prepare:
            frame = spark().createDataFrame([(text,) for text in texts], "text string")
            rows = [row.asDict() for row in self.prepare(frame).collect()]
        return [found for first in range(0, len(rows), _BATCH) for found in self.find(rows[first : first + _BATCH])]


def open_source(settings: EntitySettings, device: Device, engine: TextEngine = "arrow") -> EntitySource:
    """Fails at once if the source cannot be had. There is never a switch to another."""
    path = Path(settings.source).expanduser()
    if settings.source == DICTIONARY:
        entries = dictionary.load_dictionary(settings.dictionary)
        if not entries:
            raise InputError("The dictionary is empty.", "Put entries in a list of [audit.entities.dictionary].")
        name = "built-in" if settings.dictionary == type(settings.dictionary)() else "edited"
        source_with = partial(EntitySource, DICTIONARY, name, fingerprint(entries))
        if engine == "spark-nlp":
            return source_with(
                lambda rows: [dictionary.longest_matches(r["text"], r["starts"], r["ends"], entries) for r in rows],
                partial(dictionary.match_with_spark_nlp, entries=entries),
            )
        matcher = dictionary.Matcher(entries)
        return source_with(lambda rows: [matcher.find(row["text"]) for row in rows])
    if path.is_file() or path.suffix.lower() == ".npz":
        from medlex.audit.paper.entities.tagger import load_tagger

        tagger = load_tagger(path)
        content = hashlib.sha256(path.read_bytes()).hexdigest()
        return EntitySource("tagger", path.name, content, lambda rows: [tagger.tag(row["text"]) for row in rows])
    content, source = require_model(settings.source, "--entities"), model_source(settings.source)
    transformer.require_tagging_head(source)
    torch_device(device)
    tag = partial(transformer.tag_texts, source=source, device=device)
    name = Path(source).name if path.is_dir() else source
    return EntitySource("model", name, content, lambda rows: tag([row["text"] for row in rows]))


def _tag_batches(
    batches: Iterable[pa.RecordBatch], find: Callable[[Sequence[Mapping[str, Any]]], list[list[Entity]]]
) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        for first in range(0, len(batch), _BATCH):
            rows = batch[first : first + _BATCH].to_pylist()
            tagged = [
                {
                    "text_hash": row["text_hash"],
                    "starts": [entity.start for entity in found],
                    "ends": [entity.end for entity in found],
                    "types": [type_key(entity.type) for entity in found],
                }
                for row, found in zip(rows, find(rows), strict=True)
            ]
            yield pa.RecordBatch.from_pylist(tagged, _SCHEMA)

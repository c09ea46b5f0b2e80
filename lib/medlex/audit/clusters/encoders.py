"""A bank's stems as vectors, by whichever encoder the user chose."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from medlex.audit.clusters import word_encoders as encoders
from medlex.audit.clusters.tables import ENCODINGS
from medlex.audit.reading import reader_key
from medlex.audit.settings import ClusterSettings
from medlex.audit.study import LoadedBank
from medlex.audit.tables import READINGS
from medlex.core.arrays import Floats, Ints
from medlex.core.files import require_file
from medlex.core.fingerprints import file_digest, fingerprint
from medlex.core.machine import usable_cores
from medlex.counting.step import read_pairs, read_vocabulary, write_counts
from medlex.counting.stored_vectors import read_stored, store_vectors
from medlex.vectors.formats import read_vectors
from medlex.vectors.ppmi import ppmi_svd
from medlex.vectors.pretrained import model_source, require_model
from medlex.vectors.table import WordVectors

_FILE_NAME = re.compile(r".*\.(txt|vec|bin|tsv|parquet|gz|zip)", re.IGNORECASE)
# A finished round is stored, so a run that is stopped loses little of its slowest work.
_STEMS_A_ROUND = 1024


class Encoder(Protocol):
    """To add one, write a class with these members and give it a name in `find_encoder`."""

    kind: ClassVar[str]
    name: str
    key: str
    """Changes whenever the file or the model does."""

    def fit(self, source: LoadedBank) -> int | None:
        """The stage that holds what was learnt from the bank, if anything was."""

    def encode(self, source: LoadedBank, fitted: int | None, rows: Ints) -> tuple[Floats, int]:
        """The vectors of those items, and how many of them were too long to be read at once."""


def find_encoder(settings: ClusterSettings) -> Encoder:
    """Fails, before any work is done, if the file or the model cannot be had."""
    name, plain = settings.encoder, settings.encoder.lower().replace("-", "")
    for built_in in (BankVectorEncoder, TfIdfEncoder):
        if plain == built_in.kind:
            return built_in(plain, plain)
    path = Path(name).expanduser()
    if not path.is_dir() and (path.is_file() or _FILE_NAME.fullmatch(name)):
        require_file(path)
        return VectorFileEncoder(path.name, file_digest(path))
    return TransformerEncoder(model_source(name), require_model(name, "--encoder"))


def stem_inputs(source: LoadedBank) -> dict[str, Any]:
    """What the bank's clean stems depend on."""
    return {"bank": source.dataset.fingerprint, "reading of the stems": reader_key(source.wording)}


@dataclass
class WordSumEncoder(ABC):
    """An item is the sum of its words' weighted vectors, which are fitted once and stored."""

    name: str
    key: str

    @abstractmethod
    def word_vectors(self, source: LoadedBank, tokens: pa.ChunkedArray) -> WordVectors:
        """`tokens` are those of the bank's distinct clean stems."""

    def fit(self, source: LoadedBank) -> int:
        settings = source.settings
        inputs = {**stem_inputs(source), "encoder": self.key, "dim": settings.clusters.dim, "seed": settings.seed}
        return source.run.stage("encoder", inputs, partial(self._fit, source)).id

    def encode(self, source: LoadedBank, fitted: int | None, rows: Ints) -> tuple[Floats, int]:
        assert fitted is not None
        return encoders.encode(source.bank.clean_tokens.take(rows), read_stored(source.context.warehouse, fitted)), 0

    def _fit(self, source: LoadedBank, stage_id: int) -> dict[str, Any]:
        with source.context.progress.step("Fitting the encoder"):
            vectors = self.word_vectors(source, source.bank.clean_tokens.take(source.bank.distinct))
            store_vectors(source.context.warehouse, stage_id, vectors)
        return {"words": len(vectors.words)}


class TfIdfEncoder(WordSumEncoder):
    kind: ClassVar[str] = "tfidf"

    def word_vectors(self, source: LoadedBank, tokens: pa.ChunkedArray) -> WordVectors:
        return encoders.tf_idf(tokens, source.settings.clusters.dim, source.settings.seed)


class VectorFileEncoder(WordSumEncoder):
    kind: ClassVar[str] = "file"

    def word_vectors(self, source: LoadedBank, tokens: pa.ChunkedArray) -> WordVectors:
        return encoders.from_file(tokens, read_vectors(Path(source.settings.clusters.encoder).expanduser()), self.name)


class BankVectorEncoder(WordSumEncoder):
    """With vectors trained on the bank itself."""

    kind: ClassVar[str] = "bank"

    def word_vectors(self, source: LoadedBank, tokens: pa.ChunkedArray) -> WordVectors:
        warehouse = source.context.warehouse
        segments = [source.run.stage("bank counts", stem_inputs(source), partial(self._count, source)).id]
        vocabulary = read_vocabulary(warehouse, segments, encoders.MIN_COUNT)
        size = len(vocabulary.words)
        together = sparse.csr_array((size, size))
        for first, second, weight in read_pairs(warehouse, segments, vocabulary):
            together += sparse.csr_array((weight, (first, second)), shape=(size, size))
        matrix = ppmi_svd(
            together + together.T, source.settings.clusters.dim, source.settings.seed, threads=usable_cores()
        )
        return encoders.weighted(tokens, WordVectors(vocabulary.words, matrix, vocabulary.counts))

    def _count(self, source: LoadedBank, stage_id: int) -> dict[str, Any]:
        from pyspark.sql import functions as F

        context = source.context
        stems = source.dataset.snapshot.frame(context.warehouse, context.spark).select("text_hash")
        texts = (
            context.frame(READINGS)
            .where(F.col("reader") == reader_key(source.wording))
            .select("text_hash", F.col("clean_tokens").alias("tokens"), F.lit(1).cast("long").alias("copies"))
            .join(stems, "text_hash", "left_semi")
            .dropDuplicates(["text_hash"])
        )
        write_counts(context, texts, None, stage_id)
        return {"segments": [stage_id], "unit": 1}


@dataclass
class TransformerEncoder:
    """A Hugging Face model, run on the executors. Each clean stem's vector is stored, for every bank."""

    kind: ClassVar[str] = "model"
    name: str
    key: str

    def fit(self, source: LoadedBank) -> None:
        return None

    def encode(self, source: LoadedBank, fitted: int | None, rows: Ints) -> tuple[Floats, int]:
        texts = pc.binary_join(source.bank.clean_tokens.take(rows), " ").to_pylist()
        hashes = [fingerprint(text) for text in texts]
        stored = partial(source.context.warehouse.read, ENCODINGS, model=self.key, clean_hash=hashes)
        known = set(stored(["clean_hash"])["clean_hash"].to_pylist())
        if missing := sorted({pair for pair in zip(hashes, texts, strict=True) if pair[0] not in known}):
            self._transform(source, missing)
        found = stored(["clean_hash", "vector", "windows"])
        found = found.take(pc.index_in(pa.array(hashes), found["clean_hash"]))
        vectors = pc.list_flatten(found["vector"]).to_numpy().reshape(len(texts), -1)
        return vectors, int(np.sum(found["windows"].to_numpy() > 1))

    def _transform(self, source: LoadedBank, texts: list[tuple[str, str]]) -> None:

        from medlex.audit.clusters.transformer_encoding import encode_batches

        context = source.context
        encode = partial(encode_batches, source=self.name, device=source.settings.device)
        size = _STEMS_A_ROUND * context.partitions
        with context.progress.step("Encoding", len(texts)) as advance:
            for first in range(0, len(texts), size):
                frame = context.spark.createDataFrame(texts[first : first + size], "clean_hash string, text string")
                context.warehouse.append_frame(ENCODINGS, frame.repartition(context.partitions), encode, model=self.key)
                advance(min(first + size, len(texts)))

"""The audit's cached stages: reading the stems, training the encoder, clustering and predictability."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from medlex.audit import clusters as topics
from medlex.audit import predictability, reading
from medlex.audit.bank import Bank, Ints, build_bank
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording
from medlex.core.fingerprints import code_fingerprint
from medlex.pipelines.context import Context
from medlex.pipelines.counting import read_pairs, read_vocabulary, tokenised, write_counts
from medlex.pipelines.ingest import Dataset
from medlex.pipelines.stored_vectors import read_stored, store_vectors
from medlex.stats.families import near_duplicate_families
from medlex.storage.ledger import Run, Stage
from medlex.storage.tables.audit import ASSIGNMENTS, CLUSTERS, PREDICTABILITY, READINGS
from medlex.vectors.ppmi import ppmi_svd
from medlex.vectors.table import WordVectors

_MIN_COUNT = 3


class BankStages:
    def __init__(self, context: Context, run: Run, dataset: Dataset, wording: Wording, settings: AuditSettings) -> None:
        self.context, self.run, self.dataset, self.wording, self.settings = context, run, dataset, wording, settings
        self.warehouse = context.warehouse
        self.reader = reading.reader_key(wording)
        self._inputs = (dataset.fingerprint, self.reader)

    def read(self) -> Bank:
        self.run.stage("readings", self._inputs, self._read_new_stems)
        with self.context.progress.step("Loading the bank"):
            items = self.dataset.snapshot.read(
                self.warehouse, ["id", "text_hash", "text", "options", "answer", "metadata"]
            )
            hashes = pc.unique(items["text_hash"]).to_pylist()
            readings = self.warehouse.read(READINGS, reader=self.reader, text_hash=hashes)
            return build_bank(items, readings, self.settings)

    def cluster(self, bank: Bank) -> tuple[Stage, Ints, Ints]:
        """The stage, each item's cluster under each seed, and each item's family."""
        settings = self.settings
        counts = self.run.stage("bank counts", self._inputs, self._count)
        recipe = (counts.key, settings.clusters.dim, settings.seed, code_fingerprint("medlex.vectors"))
        encoder = self.run.stage("bank vectors", recipe, partial(self._train, counts.id))
        choices = (settings.clusters, settings.clone_jaccard, settings.findings.min_items)
        inputs = (encoder.key, choices, code_fingerprint("medlex.audit"), code_fingerprint("medlex.stats"))
        stage = self.run.stage("clusters", inputs, partial(self._cluster, bank, encoder.id))
        rows = self.warehouse.read(ASSIGNMENTS, stage_id=stage.id).sort_by("id")
        return stage, pc.list_flatten(rows["clusters"]).to_numpy().reshape(len(bank.ids), -1), rows["family"].to_numpy()

    def predict(self, bank: Bank, clustering: Stage, clusters: Ints, families: Ints) -> Stage:
        def build(stage_id: int) -> dict[str, Any]:
            with self.context.progress.step("Measuring predictability"):
                labels = {"gender": bank.values("gender"), "age": bank.values("age_band")}
                texts = pc.binary_join(bank.clean_tokens, " ").to_pylist()
                tasks = list(predictability.tasks(texts, clusters.tolist(), families.tolist(), labels))
                measure = partial(predictability.measure, folds=self.settings.folds, seed=self.settings.seed)
                rows = self.context.spark.sparkContext.parallelize(tasks, len(tasks)).map(measure).collect()
                self.warehouse.append(PREDICTABILITY, rows, stage_id=stage_id)
            return {}

        return self.run.stage("predictability", (clustering.key, self.settings.columns, self.settings.folds), build)

    def _readings(self) -> Any:
        return self.context.frame(READINGS).where(f"reader = '{self.reader}'")

    def _read_new_stems(self, stage_id: int) -> dict[str, Any]:
        from pyspark.sql.pandas.types import from_arrow_schema

        with self.context.progress.step("Reading patients and wording"):
            stems = self.dataset.snapshot.frame(self.warehouse, self.context.spark).select("text_hash", "text")
            if not self.warehouse.is_empty(READINGS):
                stems = stems.join(self._readings(), "text_hash", "left_anti")
            stems = stems.repartition(self.context.partitions, "text_hash").dropDuplicates(["text_hash"])
            read = partial(reading.read_batches, wording=self.wording)
            with tokenised(self.context, stems, self.wording.token_rules, ["text"]) as tokens:
                rows = tokens.mapInArrow(read, from_arrow_schema(reading.SCHEMA))
                self.warehouse.append_frame(READINGS, rows, reader=self.reader)
        return {}

    def _count(self, stage_id: int) -> dict[str, Any]:
        from pyspark.sql import functions as F

        with self.context.progress.step("Counting"):
            stems = self.dataset.snapshot.frame(self.warehouse, self.context.spark).select("text_hash")
            texts = (
                self._readings()
                .select("text_hash", F.col("clean_tokens").alias("tokens"), F.lit(1).cast("long").alias("copies"))
                .join(stems, "text_hash", "left_semi")
                .dropDuplicates(["text_hash"])
            )
            write_counts(self.context, texts, None, stage_id)
        return {"segments": [stage_id], "unit": 1}

    def _train(self, counts: int, stage_id: int) -> dict[str, Any]:
        with self.context.progress.step("Training the bank's vectors"):
            vocabulary = read_vocabulary(self.warehouse, [counts], _MIN_COUNT)
            size = len(vocabulary.words)
            together = sparse.csr_array((size, size))
            for first, second, weight in read_pairs(self.warehouse, [counts], vocabulary):
                together += sparse.csr_array((weight, (first, second)), shape=(size, size))
            matrix = ppmi_svd(together + together.T, self.settings.clusters.dim, self.settings.seed)
            store_vectors(self.warehouse, stage_id, WordVectors(vocabulary.words, matrix, vocabulary.counts))
        return {"words": size}

    def _cluster(self, bank: Bank, encoder: int, stage_id: int) -> dict[str, Any]:
        settings = self.settings
        with self.context.progress.step("Clustering"):
            vectors = read_stored(self.warehouse, encoder)
            counts = topics.word_matrix(bank.clean_tokens, vectors.words)
            clusters = topics.cluster(topics.encode(counts, vectors), settings.clusters, settings.seed)
            names = topics.describe(counts, vectors.words, clusters[:, 0], settings.findings.min_items)
        with self.context.progress.step("Finding near-duplicates"):
            families = near_duplicate_families((tokens.as_py() for tokens in bank.clean_tokens), settings.clone_jaccard)
        rows = pa.table({"id": bank.ids, "clusters": clusters.tolist(), "family": families.astype(np.int32)})
        self.warehouse.append(ASSIGNMENTS, rows, stage_id=stage_id)
        self.warehouse.append(CLUSTERS, names, stage_id=stage_id)
        return {"clusters": len(names), "encoder_stage": encoder}

"""From stored counts to stored vectors, on the driver."""

import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from numpy.typing import NDArray

from medlex.core.fingerprints import code_fingerprint, fingerprint
from medlex.embeddings.settings import EmbedSettings
from medlex.pipelines.context import Context
from medlex.pipelines.counting import Vocabulary, read_pairs
from medlex.pipelines.stored_vectors import read_stored, store_vectors
from medlex.storage.ledger import Run, Stage
from medlex.storage.tables.embed import LOSSES
from medlex.vectors.cells import Cells
from medlex.vectors.glove import resolve_device
from medlex.vectors.recipe import train_vectors
from medlex.vectors.table import WordVectors


class Trainer(ExitStack):
    """Trains each size from one set of counts, which it loads only if some size is not cached."""

    def __init__(
        self, context: Context, run: Run, counts: Stage, vocabulary: Vocabulary, settings: EmbedSettings
    ) -> None:
        super().__init__()
        self.context, self.run, self.counts, self.vocabulary, self.settings = context, run, counts, vocabulary, settings
        process = psutil.Process()
        cores = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count()
        self.threads = settings.threads or cores or 1

    @cached_property
    def cells(self) -> Cells:
        with self.context.progress.step("Ordering the cells"):
            details, size = self.counts.details, len(self.vocabulary.words)
            pairs = read_pairs(self.context.warehouse, details["segments"], self.vocabulary)
            return self.enter_context(Cells.build(pairs, size, details["unit"], self.settings.buffer_mb, self.threads))

    def train(self, dim: int, start: int | None) -> Stage:
        """`start` is the stage of earlier vectors to warm-start from."""
        settings = self.settings
        device = resolve_device(settings.device)
        code = code_fingerprint("medlex.vectors")
        inputs = (code, self.counts.key, settings.min_count, dim, settings.recipe, settings.seed, device, start)
        checkpoint = self._checkpoints() / f"{fingerprint(inputs)}.npz"
        stage = self.run.stage("vectors", inputs, lambda stage_id: self._build(stage_id, dim, start, checkpoint))
        checkpoint.unlink(missing_ok=True)
        return stage

    def _build(self, stage_id: int, dim: int, start: int | None, checkpoint: Path) -> dict[str, Any]:
        cells, settings, seconds = self.cells, self.settings, []
        with self.context.progress.step(f"Training {dim}-d vectors", settings.recipe.glove.epochs) as advance:

            def on_epoch(epoch: int, loss: float, took: float) -> None:
                seconds.append(took)
                advance(epoch)

            trained = train_vectors(
                cells,
                self.vocabulary.counts,
                dim,
                settings.recipe,
                seed=settings.seed,
                threads=self.threads,
                device=settings.device,
                start=self._warm_start(start) if start else None,
                checkpoint=checkpoint,
                on_epoch=on_epoch,
            )
        with self.context.progress.step("Storing the vectors"):
            vectors = WordVectors(self.vocabulary.words, trained.matrix, self.vocabulary.counts)
            store_vectors(self.context.warehouse, stage_id, vectors, trained.resume)
            losses = [{"epoch": epoch, "loss": loss} for epoch, loss in enumerate(trained.losses, 1)]
            self.context.warehouse.append(LOSSES, losses, stage_id=stage_id)
        return {
            "cells": int(cells.count),
            "loss": trained.losses[-1] if trained.losses else None,
            "epoch_seconds": round(float(np.median(seconds)), 4) if seconds else None,
            "warm_start": start,
        }

    def _warm_start(self, stage_id: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        earlier = read_stored(self.context.warehouse, stage_id, glove_part=True)
        rows = np.array([earlier.index.get(word, -1) for word in self.vocabulary.words])
        known = np.flatnonzero(rows >= 0)
        return known, earlier.matrix[rows[known]]

    def _checkpoints(self) -> Path:
        location = self.context.warehouse.location
        return (
            Path(tempfile.gettempdir()) / "medlex-checkpoints" if "://" in location else Path(location) / "_checkpoints"
        )

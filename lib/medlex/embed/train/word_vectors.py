"""Training word vectors from stored counts, on the driver or in one Spark task, and storing them."""

import getpass
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
from numpy.typing import NDArray

from medlex.context import Context
from medlex.core.fingerprints import fingerprint
from medlex.core.machine import usable_cores
from medlex.counting.step import Vocabulary, read_pairs
from medlex.counting.stored_vectors import read_stored, store_vectors
from medlex.embed.settings import EmbedSettings
from medlex.embed.tables import LOSSES
from medlex.embed.train import EMBED_CODE
from medlex.runtime.tasks import require_gpu_executors, run_with_gpu
from medlex.store.ledger import Run, Stage
from medlex.store.locations import Location
from medlex.store.warehouse import Warehouse
from medlex.vectors.cells import Cells
from medlex.vectors.glove import resolve_device
from medlex.vectors.recipe import TrainedVectors, train_vectors
from medlex.vectors.table import WordVectors

_CODE = EMBED_CODE.plus(__name__)
_CHECKPOINTS = "_checkpoints"


class TrainingDetails(TypedDict):
    """The details of a stage of word vectors. `task` says where it ran, if that was not on the driver."""

    cells: int
    loss: float | None
    epoch_seconds: float | None
    warm_start: int | None
    task: NotRequired[Any]


def require_trainer(context: Context, settings: EmbedSettings) -> None:
    """Fail now, and not after the counting, if the vectors cannot be trained where they are meant to be."""
    if context.placement == "task":
        require_gpu_executors(context.spark)
    else:
        resolve_device(settings.device)


@dataclass(frozen=True)
class _Training:
    """All that training needs, on whichever machine it runs."""

    warehouse: Warehouse
    counts: Stage
    vocabulary: Vocabulary
    settings: EmbedSettings

    @property
    def threads(self) -> int:
        return self.settings.threads or usable_cores()

    def cells(self) -> Cells:
        details, size = self.counts.details, len(self.vocabulary.words)
        pairs = read_pairs(self.warehouse, details["segments"], self.vocabulary)
        return Cells.build(pairs, size, details["unit"], self.settings.buffer_mb, self.threads)

    def checkpoint(self, key: str) -> Path:
        root = self.warehouse.root
        folder = Path(tempfile.gettempdir(), f"medlex-{getpass.getuser()}") if root.s3 else Path(root.path)
        return folder / _CHECKPOINTS / f"{key}.npz"

    def train(
        self, cells: Cells, dim: int, start: int | None, key: str, advance: Callable[[int], None]
    ) -> tuple[TrainedVectors, TrainingDetails]:
        settings, seconds = self.settings, []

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
            checkpoint=self.checkpoint(key),
            on_epoch=on_epoch,
        )
        return trained, {
            "cells": int(cells.count),
            "loss": trained.losses[-1] if trained.losses else None,
            "epoch_seconds": round(float(np.median(seconds)), 4) if seconds else None,
            "warm_start": start,
        }

    def train_in_task(self, dim: int, start: int | None, key: str, result: Location, cores: int) -> TrainingDetails:
        """Train in a Spark task, and write the vectors to the file `result`.

        A task's own result has a size limit, and a second attempt must not add rows to a table.
        """
        training = replace(self, settings=self.settings.model_copy(update={"threads": self.settings.threads or cores}))
        with training.cells() as cells:
            trained, details = training.train(cells, dim, start, key, lambda epoch: None)
        with result.create() as stream:
            for array in (trained.matrix, trained.losses, () if trained.resume is None else trained.resume):
                np.save(stream, array)
        self.checkpoint(key).unlink(missing_ok=True)
        return details

    def _warm_start(self, stage_id: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        earlier = read_stored(self.warehouse, stage_id, glove_part=True)
        rows = np.array([earlier.index.get(word, -1) for word in self.vocabulary.words])
        known = np.flatnonzero(rows >= 0)
        return known, earlier.matrix[rows[known]]


class VectorStages(ExitStack):
    """Trains each size from one set of counts, which it loads only if some size is not cached."""

    def __init__(
        self, context: Context, run: Run, counts: Stage, vocabulary: Vocabulary, settings: EmbedSettings
    ) -> None:
        super().__init__()
        self.context, self.run, self.counts, self.vocabulary, self.settings = context, run, counts, vocabulary, settings
        self._training = _Training(context.warehouse, counts, vocabulary, settings)

    @cached_property
    def cells(self) -> Cells:
        with self.context.progress.step("Ordering the cells"):
            return self.enter_context(self._training.cells())

    def train(self, dim: int, start: int | None) -> Stage:
        """Return the stage of vectors of this size. `start` is the stage of earlier vectors to warm-start from."""
        settings = self.settings
        # The driver need not have the GPU that a task will get.
        device = "cuda" if settings.device == "cuda" else resolve_device(settings.device)
        inputs = {
            "counts": self.counts.key,
            "minimum count": settings.min_count,
            "vocabulary": fingerprint(self.vocabulary.words),
            "size": dim,
            "recipe": settings.recipe,
            "seed": settings.seed,
            "device": device,
            "warm start": start,
        }
        key = _CODE.key(inputs)  # names the checkpoint
        stage = self.run.stage("vectors", _CODE, inputs, partial(self._build, dim, start, key))
        self._training.checkpoint(key).unlink(missing_ok=True)
        return stage

    def _build(self, dim: int, start: int | None, key: str, stage_id: int) -> TrainingDetails:
        progress, step = self.context.progress, f"Training {dim}-d vectors"
        if self.context.placement == "task":
            with progress.step(step):
                trained, details = self._from_task(dim, start, key)
        else:
            cells = self.cells
            with progress.step(step, self.settings.recipe.glove.epochs) as advance:
                trained, details = self._training.train(cells, dim, start, key, advance)
        with progress.step("Storing the vectors"):
            vectors = WordVectors(self.vocabulary.words, trained.matrix, self.vocabulary.counts)
            store_vectors(self.context.warehouse, stage_id, vectors, trained.resume)
            losses = [{"epoch": epoch, "loss": loss} for epoch, loss in enumerate(trained.losses, 1)]
            self.context.warehouse.append(LOSSES, losses, stage_id=stage_id)
        return details

    def _from_task(self, dim: int, start: int | None, key: str) -> tuple[TrainedVectors, TrainingDetails]:
        result = self.context.warehouse.root / _CHECKPOINTS / f"{self.run.id}.npy"
        try:
            details, place = run_with_gpu(
                self.context.spark, partial(self._training.train_in_task, dim, start, key, result)
            )
            with result.files.open_input_stream(result.path) as stream:
                matrix, losses, resume = (np.lib.format.read_array(stream) for _ in range(3))
        finally:
            result.delete()
        return TrainedVectors(matrix, losses.tolist(), resume if resume.size else None), {**details, "task": place}

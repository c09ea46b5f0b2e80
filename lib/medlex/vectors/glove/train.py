"""This trains GloVe from start to finish, on the CPU or on a GPU."""

import hashlib
import math
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medlex.core.errors import InputError, SetupError
from medlex.core.fingerprints import fingerprint
from medlex.vectors.cells import Cells, Tape
from medlex.vectors.glove.checkpoint import Checkpoint
from medlex.vectors.glove.cpu import cpu_trainer
from medlex.vectors.glove.model import TARGET, GloveModel, GloveSettings, Parameters, Trainer, WarmStart, write_targets

_VERSION = 4  # Raise this when the update, the cell order or the layout changes, to make old checkpoints stale.


def resolve_device(device: str) -> Literal["cpu", "cuda"]:
    """Return the device that training would use. Call it before long work, to fail early."""
    # The CUDA kernel has never run on a GPU, so nobody gets it without asking.
    if device in ("auto", "cpu"):
        return "cpu"
    if device != "cuda":
        raise InputError(f"There is no device '{device}'.", "Use auto, cpu or cuda.")
    remedy = "Use --device cpu, or install an NVIDIA driver and medlex's `cuda` extra."
    try:
        from medlex.vectors.glove import gpu
    except ImportError as error:
        raise SetupError(f"numba's CUDA support cannot be loaded: {error}.", remedy) from error
    if not gpu.available():
        raise SetupError("No CUDA GPU can be used on this machine.", remedy)
    return "cuda"


def train_glove(
    cells: Cells,
    dim: int,
    settings: GloveSettings,
    *,
    seed: int,
    threads: int,
    device: str = "auto",
    start: WarmStart | None = None,
    checkpoint: Path | None = None,
    on_epoch: Callable[[int, float, float], object] | None = None,
) -> GloveModel:
    """Fit GloVe to `cells`. On the CPU the result is the same bytes for any number of threads.

    `start` is (word ids, their summed vectors) from earlier training.
    `on_epoch` gets the epoch (from 1), its loss and its seconds, for the epochs that this call runs.
    """
    device = resolve_device(device)
    if dim < 1 or threads < 1:
        raise InputError("The vector size and the number of threads must be at least 1.", "Correct that value.")
    if not cells.count:
        raise InputError(
            "No two words of the vocabulary occur near each other.", "Add more text, or lower the minimum count."
        )
    start = None if start is None else _checked_start(start, cells.words, dim)
    parameters = Parameters(cells.grid, cells.words, dim, seed, start)
    saver = None
    if checkpoint is not None:
        recipe = (_VERSION, dim, seed, device, settings.model_dump(exclude={"epochs"}))
        saver = Checkpoint(checkpoint, fingerprint(recipe, cells.key, *map(_digest, start or ())))
        saver.restore(parameters, settings.epochs)

    with closing(Tape(TARGET, 0 if cells.spilled else cells.pairs.size)) as targets:
        write_targets(targets, cells, settings, parameters.slots)
        with _trainer(device, cells, targets, parameters, settings.rate, threads) as trainer:
            for epoch in range(len(parameters.losses) + 1, settings.epochs + 1):
                began = time.perf_counter()
                loss = trainer.epoch() / (2 * cells.count)
                seconds = time.perf_counter() - began
                if not math.isfinite(loss):
                    raise _diverged(epoch, settings)
                parameters.losses.append(loss)
                if saver is not None and saver.due():
                    trainer.fetch()
                    saver.save(parameters)
                if on_epoch is not None:
                    on_epoch(epoch, loss, seconds)
            trainer.fetch()
    model = parameters.model()
    # The loss is measured before each step, so it cannot see what the last steps did.
    if not np.isfinite(model.vectors).all():
        raise _diverged(settings.epochs, settings)
    return model


def _trainer(
    device: str, cells: Cells, targets: Tape, parameters: Parameters, rate: float, threads: int
) -> AbstractContextManager[Trainer]:
    if device == "cpu":
        return cpu_trainer(cells, targets, parameters, rate, threads)
    from medlex.vectors.glove.gpu import gpu_trainer

    return gpu_trainer(targets, parameters, rate, cells.capacity // 2)


def _diverged(epoch: int, settings: GloveSettings) -> InputError:
    return InputError(
        f"GloVe diverged in epoch {epoch}: its loss is no longer a finite number.",
        f"Lower the learning rate (the setting 'rate' is {settings.rate:g}; 0.05 is usual).",
    )


def _checked_start(start: WarmStart, words: int, dim: int) -> WarmStart | None:
    ids, vectors = np.asarray(start[0], np.int64), np.asarray(start[1], np.float32)
    if not len(ids):
        return None
    if vectors.ndim != 2 or ids.shape != vectors.shape[:1] or ids.min() < 0 or ids.max() >= words:
        raise ValueError("start must pair ids of the vocabulary with one vector each.")
    if vectors.shape[1] != dim:
        raise InputError(
            f"The vectors to start from have {vectors.shape[1]} dimensions, not {dim}.",
            "Train at their size, or start from other vectors.",
        )
    if not np.isfinite(vectors).all():
        raise InputError("The vectors to start from hold values that are not finite.", "Start from other vectors.")
    return ids, vectors


def _digest(array: NDArray[Any]) -> str:
    return hashlib.sha256(np.ascontiguousarray(array).data).hexdigest()

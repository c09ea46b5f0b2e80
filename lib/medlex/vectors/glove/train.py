"""This trains GloVe on the CPU or on a GPU, and saves checkpoints between epochs from which it can resume."""

import hashlib
import logging
import math
import os
import time
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medlex.core.arrays import Floats
from medlex.core.errors import InputError, SetupError
from medlex.core.files import replacing
from medlex.core.fingerprints import fingerprint
from medlex.vectors.cells import Cells, RecordBuffer
from medlex.vectors.glove.cpu import cpu_trainer
from medlex.vectors.glove.model import TARGET, GloveModel, GloveSettings, Parameters, Trainer, WarmStart, write_targets

_log = logging.getLogger(__name__)

CHECKPOINT_INTERVAL = 30.0  # At least this many seconds pass between saves.
WORK_PER_SAVE = 20  # Saving takes at most a twentieth of the time, even for a large model.
_VERSION = 4  # Raise this when the update, the cell order or the layout changes, to make old checkpoints stale.


class Checkpoint:
    """This is the file for one `key`, the fingerprint of all that decides the result but the number of epochs."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        self.key = key
        self._saved = time.monotonic()
        self._cost = 0.0

    def restore(self, parameters: Parameters, epochs: int) -> None:
        """Load the saved state, if it is whole, belongs to this training and has not gone beyond `epochs`."""
        if not self.path.is_file():
            return
        with ExitStack() as files:
            try:
                saved = files.enter_context(np.lib.npyio.NpzFile(files.enter_context(self.path.open("rb"))))
                key, losses = str(saved["key"]), saved["losses"].tolist()
                # This is checked first, because loading overwrites the fresh parameters rather than hold a second copy.
                whole = saved.zip is not None and {"table", "biases"} <= set(saved) and saved.zip.testzip() is None
            except (OSError, EOFError, KeyError, ValueError, RuntimeError, zipfile.BadZipFile):
                whole = False
            if not whole or saved.zip is None:
                _log.warning("The checkpoint %s cannot be read. Training starts afresh.", self.path)
            elif key != self.key or len(losses) > epochs:
                _log.info("The checkpoint %s is from other counts or settings. Training starts afresh.", self.path)
            else:
                _read_into(saved.zip, "table.npy", parameters.table)
                _read_into(saved.zip, "biases.npy", parameters.biases)
                parameters.losses = losses
                _log.info("Resuming after epoch %d.", len(losses))

    def due(self) -> bool:
        return time.monotonic() - self._saved >= max(CHECKPOINT_INTERVAL, self._cost * WORK_PER_SAVE)

    def save(self, parameters: Parameters) -> None:
        began = time.monotonic()
        try:
            with replacing(self.path) as draft, draft.open("wb") as stream:
                np.savez(
                    stream, key=self.key, table=parameters.table, biases=parameters.biases, losses=parameters.losses
                )
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise InputError(
                f"The checkpoint {self.path} cannot be written: {error.strerror}.",
                "Choose a file in a folder that is writable and has room.",
            ) from error
        self._saved = time.monotonic()
        self._cost = self._saved - began


def _read_into(archive: zipfile.ZipFile, name: str, array: Floats) -> None:
    with archive.open(name) as stream:
        np.lib.format.read_magic(stream)
        np.lib.format.read_array_header_1_0(stream)
        for part in np.array_split(array.reshape(-1), array.size // 2**20 + 1):
            part[:] = np.frombuffer(stream.read(part.nbytes), part.dtype)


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

    with closing(RecordBuffer(TARGET, 0 if cells.spilled else cells.pairs.size)) as targets:
        write_targets(targets, cells, settings, parameters.slots)
        with _trainer(device, cells, targets, parameters, settings, threads) as trainer:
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
    device: str, cells: Cells, targets: RecordBuffer, parameters: Parameters, settings: GloveSettings, threads: int
) -> AbstractContextManager[Trainer]:
    if device == "cpu":
        return cpu_trainer(cells, targets, parameters, settings, threads)
    from medlex.vectors.glove.gpu import gpu_trainer

    return gpu_trainer(targets, parameters, settings.rate, cells.capacity // 2)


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

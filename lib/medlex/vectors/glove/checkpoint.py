"""Saving training's whole state between epochs, and taking it up again."""

import logging
import os
import time
import zipfile
from pathlib import Path

import numpy as np

from medlex.core.errors import InputError
from medlex.core.files import replacing
from medlex.vectors.glove.model import Parameters

log = logging.getLogger(__name__)

INTERVAL = 30.0  # the least number of seconds between saves
_WORK_PER_SAVE = 20  # so that saving takes at most a twentieth of the time, also for a large model


class Checkpoint:
    """A file for one `key`, the fingerprint of everything that decides the result but the number of epochs."""

    def __init__(self, path: Path, key: str) -> None:
        self.path = path
        self.key = key
        self._saved = time.monotonic()
        self._cost = 0.0

    def restore(self, parameters: Parameters, epochs: int) -> None:
        """Load the saved state, if it is whole, belongs to this training and has not gone beyond `epochs`."""
        if not self.path.is_file():
            return
        try:
            with self.path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as saved:
                if str(saved["key"]) != self.key or len(saved["losses"]) > epochs:
                    log.info("The checkpoint %s is from other counts or settings. Training starts afresh.", self.path)
                    return
                table, biases, losses = saved["table"], saved["biases"], saved["losses"]
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile):
            log.warning("The checkpoint %s cannot be read. Training starts afresh.", self.path)
            return
        parameters.table[:], parameters.biases[:], parameters.losses = table, biases, losses.tolist()
        log.info("Resuming after epoch %d.", len(losses))

    def due(self) -> bool:
        return time.monotonic() - self._saved >= INTERVAL * max(1, _WORK_PER_SAVE * self._cost / 30)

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

"""A checkpoint saves the whole state of training between epochs, so that it can be taken up again."""

import logging
import os
import time
import zipfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from medlex.core.arrays import Floats
from medlex.core.errors import InputError
from medlex.core.files import replacing
from medlex.vectors.glove.model import Parameters

log = logging.getLogger(__name__)

INTERVAL = 30.0  # At least this many seconds pass between saves.
WORK_PER_SAVE = 20  # Saving takes at most a twentieth of the time, even for a large model.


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
                log.warning("The checkpoint %s cannot be read. Training starts afresh.", self.path)
            elif key != self.key or len(losses) > epochs:
                log.info("The checkpoint %s is from other counts or settings. Training starts afresh.", self.path)
            else:
                _read_into(saved.zip, "table.npy", parameters.table)
                _read_into(saved.zip, "biases.npy", parameters.biases)
                parameters.losses = losses
                log.info("Resuming after epoch %d.", len(losses))

    def due(self) -> bool:
        return time.monotonic() - self._saved >= max(INTERVAL, self._cost * WORK_PER_SAVE)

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

"""What the model is fitted to: each pair's log count and weight, worked out once rather than in every epoch."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from medlex.vectors.cells import Cells, Records, Tape
from medlex.vectors.glove.model import GloveSettings

TARGET = np.dtype([("row", np.int32), ("col", np.int32), ("log", np.float32), ("weight", np.float32)])


def write_targets(
    tape: Tape, cells: Cells, settings: GloveSettings, slots: NDArray[np.int32], word_weights: NDArray[np.float64]
) -> None:
    """Append one record for each pair, in the order of the cells, with slots in place of word ids."""
    for pairs in cells.pieces(min(1 << 16, cells.capacity)):
        targets = np.empty(len(pairs), TARGET)
        _convert(pairs, targets, slots, word_weights, cells.unit, settings.x_max, settings.alpha)
        tape.append(targets)


@njit(cache=True, nogil=True)
def _convert(
    pairs: Records,
    targets: Records,
    slots: NDArray[np.int32],
    word_weights: NDArray[np.float64],
    unit: int,
    x_max: float,
    alpha: float,
) -> None:
    log_max = np.log(x_max)
    for i in range(len(pairs)):
        pair, target = pairs[i], targets[i]
        x = pair.weight / unit * (word_weights[pair.row] * word_weights[pair.col])
        log = np.log(2 * x if pair.row == pair.col else x)
        target.row, target.col, target.log = slots[pair.row], slots[pair.col], log
        target.weight = np.exp(np.float32(alpha * min(log - log_max, 0.0)))

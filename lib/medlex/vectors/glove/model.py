"""This holds GloVe's settings, its targets, its parameters as the kernels lay them out, and the finished model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from medlex.core.arrays import LINE, Floats, aligned_zeros
from medlex.core.config import Settings
from medlex.core.kernels import compiled
from medlex.vectors.cells import Cells, Grid, RecordBuffer, Records

WarmStart = tuple[NDArray[np.integer], Floats]

CLIP = 100.0  # This is Stanford's bound on each component of a gradient.
WORD, CONTEXT = 0, 1
VALUE, SQUARES = 0, 1
TARGET = np.dtype([("row", np.int32), ("col", np.int32), ("log", np.float32), ("weight", np.float32)])


class GloveSettings(Settings):
    x_max: float = Field(100.0, gt=0)
    alpha: float = Field(0.75, ge=0)
    rate: float = Field(0.05, gt=0)
    epochs: int = Field(25, ge=1)
    light_weight: float = Field(
        0.0,
        ge=0,
        le=1,
        description="On the CPU, a cell with less weight than this is trained in every second epoch at twice its "
        "weight, and one with less than half of it in every fourth at four times.",
    )


@dataclass(frozen=True, eq=False)
class GloveModel:
    """This holds the trained vectors and biases by word id.

    `losses` has Stanford's cost for each epoch, which is half the mean weighted squared error.
    """

    word_vectors: Floats
    context_vectors: Floats
    word_biases: Floats
    context_biases: Floats
    losses: list[float]

    @cached_property
    def vectors(self) -> Floats:
        return self.word_vectors + self.context_vectors


@dataclass(frozen=True)
class Trainer:
    """A trainer is a CPU or CUDA kernel that is ready to run."""

    epoch: Callable[[], float]  # This trains once on every cell, and returns the sum of weighted squared errors.
    fetch: Callable[[], None] = lambda: None  # This brings the `Parameters` up to date from the device.


class Parameters:
    """Training changes these two arrays. Both are indexed by slot, WORD or CONTEXT, and VALUE or AdaGrad's SQUARES.

    Slots put each group's words side by side, so that two threads seldom write to one cache line. Vectors are padded
    with zeros to whole lines; the gradient there is zero, so the padding stays zero.
    """

    def __init__(self, grid: Grid, words: int, dim: int, seed: int, start: WarmStart | None) -> None:
        place, group = np.divmod(np.arange(words, dtype=np.int32), grid.groups)
        self.slots = group * grid.group_size + place
        self.dim = dim
        self.losses: list[float] = []
        self.table = aligned_zeros((grid.groups * grid.group_size, 2, 2, -(-dim // LINE) * LINE))
        self.biases = aligned_zeros((len(self.table), 2, 2))
        self.table[:, :, SQUARES] = self.biases[:, :, SQUARES] = 1
        random = np.random.default_rng(seed % 2**64)
        for first in range(0, words, 4096):
            slots = self.slots[first : first + 4096]
            noise = (random.random((len(slots), 2, dim + 1), np.float32) - 0.5) / dim
            self.table[slots, :, VALUE, :dim] = noise[:, :, :dim]
            self.biases[slots, :, VALUE] = noise[:, :, dim]
        if start is not None:
            # Each table takes half. Opposite noise keeps the sum, and lets the tables part: equal ones never would.
            slots, half = self.slots[start[0]], start[1] / 2
            noise = self.table[slots, WORD, VALUE, :dim]
            self.table[slots, WORD, VALUE, :dim] = half + noise
            self.table[slots, CONTEXT, VALUE, :dim] = half - noise

    def model(self) -> GloveModel:
        word, context = (self.table[self.slots, side, VALUE, : self.dim] for side in (WORD, CONTEXT))
        word_biases, context_biases = (self.biases[self.slots, side, VALUE] for side in (WORD, CONTEXT))
        return GloveModel(word, context, word_biases, context_biases, list(self.losses))


def write_targets(tape: RecordBuffer, cells: Cells, settings: GloveSettings, slots: NDArray[np.int32]) -> None:
    """Append one record for each pair, in the order of the cells, with slots in place of word ids."""
    for pairs in cells.pieces(min(1 << 16, cells.capacity)):
        targets = np.empty(len(pairs), TARGET)
        _convert(pairs, targets, slots, cells.unit, settings.x_max, settings.alpha)
        tape.append(targets)


@compiled
def _convert(
    pairs: Records,
    targets: Records,
    slots: NDArray[np.int32],
    unit: int,
    x_max: float,
    alpha: float,
) -> None:
    log_max = np.log(x_max)
    for i in range(len(pairs)):
        pair, target = pairs[i], targets[i]
        x = pair.weight / unit
        log = np.log(2 * x if pair.row == pair.col else x)
        target.row, target.col, target.log = slots[pair.row], slots[pair.col], log
        target.weight = np.exp(np.float32(alpha * min(log - log_max, 0.0)))

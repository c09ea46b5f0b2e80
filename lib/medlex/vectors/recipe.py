"""A recipe turns counts into finished vectors, by GloVe alone or by GloVe side by side with an SVD of PMI."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from threadpoolctl import threadpool_limits

from medlex.core.arrays import Floats
from medlex.core.config import Settings
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, train_glove
from medlex.vectors.ppmi import PpmiSettings, ppmi_vectors, principal_axes, project
from medlex.vectors.table import unit_rows


class RecipeSettings(Settings):
    """These settings choose how vectors are trained. The defaults are the paper's plain GloVe."""

    glove: GloveSettings = GloveSettings()
    svd: PpmiSettings = PpmiSettings()
    svd_share: float = Field(0.0, ge=0, lt=1)
    """This is the SVD part's share of a frequent word's squared length. At 0 there is no SVD part."""
    rare_count: float = Field(0.0, ge=0)
    """A word seen this often gets half the usual GloVe share: GloVe needs more occurrences than the SVD does."""
    part_dim: int = Field(150, ge=1)
    """Each of the two parts is trained at this size or more, before they are reduced to the size asked for."""
    axis_power: float = Field(0.0, ge=0, le=1)
    """Each final axis is scaled by its singular value to this power. Broad axes carry the relations of analogies."""

    def glove_dim(self, dim: int) -> int:
        """Return the size of the GloVe part behind vectors of size `dim`. A warm start must have that size."""
        return max(self.part_dim, -(-dim // 2)) if self.svd_share else dim


@dataclass(frozen=True, eq=False)
class TrainedVectors:
    """These are trained vectors. `resume` is the GloVe part for a later warm start, or None if that is `matrix`."""

    matrix: Floats
    losses: list[float]
    resume: Floats | None


def train_vectors(
    cells: Cells,
    counts: NDArray[np.int64],
    dim: int,
    settings: RecipeSettings,
    *,
    seed: int,
    threads: int,
    device: str = "auto",
    start: tuple[NDArray[np.integer], Floats] | None = None,
    checkpoint: Path | None = None,
    on_epoch: Callable[[int, float, float], object] | None = None,
) -> TrainedVectors:
    """Train `dim` dimensions for each word. `counts` are the words' frequencies in the corpus."""
    if len(counts) != cells.words:
        raise ValueError("counts must hold one number for each word.")
    frequencies = np.maximum(counts, 1).astype(np.float64)
    glove = train_glove(
        cells,
        settings.glove_dim(dim),
        settings.glove,
        seed=seed,
        threads=threads,
        device=device,
        start=start,
        checkpoint=checkpoint,
        on_epoch=on_epoch,
    )
    summed, losses = glove.vectors, glove.losses
    del glove  # Its two tables need not stay in memory during the SVD.
    if not settings.svd_share:
        return TrainedVectors(summed, losses, None)
    svd = ppmi_vectors(cells, summed.shape[1], settings.svd, seed=seed, threads=threads, start=summed)
    glove_share = ((1 - settings.svd_share) * frequencies / (frequencies + settings.rare_count))[:, None]
    parts = [unit_rows(summed) * np.sqrt(glove_share), unit_rows(svd) * np.sqrt(1 - glove_share)]
    reduced = reduce_vectors(np.hstack(parts, dtype=np.float32), counts, dim, settings.axis_power, threads)
    return TrainedVectors(reduced, losses, summed)


def reduce_vectors(matrix: Floats, counts: NDArray[np.int64], dim: int, power: float = 0, threads: int = 1) -> Floats:
    """Project on the `dim` principal axes of running text, in which a word counts as often as it occurs.

    Counting each word once would spend the axes on rare words' noise. The mean stays in, which helps analogies.
    """
    if dim >= matrix.shape[1]:
        return matrix
    reduced = np.zeros((len(matrix), dim), np.float32)
    with threadpool_limits(1):
        axes, values = principal_axes(matrix * np.sqrt(np.maximum(counts, 1), dtype=np.float32)[:, None], threads)
        axes = (axes * (values / values[:1]) ** power)[:, :dim]
        reduced[:, : axes.shape[1]] = project(matrix, axes, threads)
    return reduced

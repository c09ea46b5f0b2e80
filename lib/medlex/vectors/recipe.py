"""From counts to finished vectors: GloVe, an SVD of PMI, or the two side by side."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from medlex.core.config import Settings
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, train_glove
from medlex.vectors.ppmi import Floats, PpmiSettings, ppmi_vectors
from medlex.vectors.table import unit_rows


class RecipeSettings(Settings):
    """The defaults are the paper's plain GloVe."""

    glove: GloveSettings = GloveSettings()
    svd: PpmiSettings = PpmiSettings()
    svd_share: float = Field(0.0, ge=0, lt=1)


RECOMMENDED: dict[str, Any] = {
    "glove": {"x_max": 20.0, "epochs": 12},
    "svd": {"smoothing": 1.0, "soft": True, "power": 0.25},
    "svd_share": 0.55,
}


@dataclass(frozen=True, eq=False)
class Trained:
    """`resume` is the GloVe part, from which a later run can start; None when that is `matrix` itself."""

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
) -> Trained:
    """Train `dim` dimensions for each word. `counts` are the words' frequencies in the corpus."""
    svd_dim = dim // 2 if settings.svd_share else 0
    glove = train_glove(
        cells,
        dim - svd_dim,
        settings.glove,
        seed=seed,
        threads=threads,
        device=device,
        start=start,
        checkpoint=checkpoint,
        on_epoch=on_epoch,
    )
    if not svd_dim:
        return Trained(glove.vectors, glove.losses, None)
    svd = ppmi_vectors(cells, svd_dim, settings.svd, seed=seed, threads=threads)
    share = settings.svd_share
    parts = [unit_rows(glove.vectors) * (1 - share) ** 0.5, unit_rows(svd) * share**0.5]
    return Trained(np.hstack(parts).astype(np.float32), glove.losses, glove.vectors)

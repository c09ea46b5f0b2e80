"""What the executors run, apart from the stage, so that they import no more than they use."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from medlex.audit.prediction.grid import Cell, CellOutcome, measure
from medlex.audit.prediction.settings import PredictabilitySettings
from medlex.audit.wording import Masking, Wording
from medlex.core.token_lists import python_lists
from medlex.distributed.text import add_tokens


def clean_at_levels(stems: Iterable[str], wording: Wording, levels: Sequence[Masking]) -> pa.Table:
    [batch] = add_tokens([pa.record_batch({"text": pa.array(stems, pa.string())})], wording.token_rules)
    cleaned = [list(map(" ".join, wording.clean_at_levels(one, levels))) for one in python_lists(batch["tokens"])]
    return pa.table({level: pa.array([row[at] for row in cleaned], pa.string()) for at, level in enumerate(levels)})


class SampleTask(NamedTuple):
    """One sample's cells with its own stems alone, so that no worker holds the bank."""

    cells: list[Cell]
    texts: dict[str, pa.Array]

    @classmethod
    def of(cls, cells: list[Cell], texts: Mapping[str, pa.Array]) -> Self:
        rows = cells[0].sample.rows
        sample = cells[0].sample._replace(rows=np.arange(len(rows)))
        return cls(
            [cell._replace(sample=sample) for cell in cells], {key: one.take(rows) for key, one in texts.items()}
        )


def measure_task(task: SampleTask, settings: PredictabilitySettings, folds: int, seed: int) -> list[CellOutcome]:
    return measure(task.cells, task.texts, settings, folds, seed)

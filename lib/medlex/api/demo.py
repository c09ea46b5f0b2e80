"""The built-in sample, and both jobs on it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from medlex.api.options import Options

if TYPE_CHECKING:
    from medlex.admin.demo.summary import DemoSummary


def write_sample(folder: str | Path, seed: int = 1) -> dict[str, Path]:
    """Write a synthetic `corpus`, `questions` for it and a `bank` with planted stereotypes, and return their paths."""
    from medlex.admin.demo import sample
    from medlex.core.outputs import together

    with together(Path(folder)):
        written = sample.write_sample(Path(folder), seed)
    return {"corpus": written.corpus, "questions": written.analogies, "bank": written.bank}


def demo(out: Path, options: Options) -> DemoSummary:
    from medlex.admin.demo import job as pipeline

    config = options.load().model_copy(update={"synthetic": True})
    return pipeline.demo(options.context(config, default=out / "warehouse"), out, config)

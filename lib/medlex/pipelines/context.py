"""What every job works with."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from medlex.core.errors import InputError
from medlex.core.progress import Progress
from medlex.storage.foreign_session import require_fit
from medlex.storage.schema import Table
from medlex.storage.session import start_session
from medlex.storage.warehouse import Warehouse

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


@dataclass
class Context:
    warehouse: Warehouse
    progress: Progress
    wanted_partitions: int | None = None
    placement: str = "driver"
    session: SparkSession | None = None

    @cached_property
    def spark(self) -> SparkSession:
        """Started at the first need, so that a run whose Spark stages are all cached has no JVM."""
        with self.progress.step("Starting Spark"):
            return require_fit(self.session or start_session())

    @property
    def partitions(self) -> int:
        return self.wanted_partitions or self.spark.sparkContext.defaultParallelism

    def frame(self, table: Table) -> DataFrame:
        return self.warehouse.frame(self.spark, table)


def require_folder(path: Path, flag: str) -> None:
    """Fail now, and not after the work, if nothing could be written there."""
    if re.match(r"\w{2,}:/", str(path)):
        raise InputError(f"{flag} is a URI, and output files go to a folder.", "Give a path on this machine.")
    existing = next(place for place in (path.absolute(), *path.absolute().parents) if place.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        problem = "is not writable" if existing.is_dir() else "is a file"
        raise InputError(f"Nothing can be written in {path}: {existing} {problem}.", f"Give {flag} another folder.")

"""What every verb takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medlex.core.progress import Progress

if TYPE_CHECKING:
    from medlex.pipelines.config import Config
    from medlex.pipelines.context import Context

DEFAULT_WAREHOUSE = "medlex-warehouse"
Summary = dict[str, Any]
Paths = str | Path | Sequence[str | Path]


@dataclass(frozen=True)
class Options:
    """`settings` is a mapping in the shape of the config file, and wins over it."""

    warehouse: str | Path | None = None
    config: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)

    def load(self) -> Config:
        from medlex.pipelines.config import load_config

        return load_config(self.config, self.settings)

    def context(self, config: Config | None = None, default: str | Path = DEFAULT_WAREHOUSE) -> Context:
        from medlex.pipelines.context import Context
        from medlex.storage.warehouse import Warehouse

        if config is None and self.config:
            self.load()  # a faulty file is an error for every verb, also for those that have no settings
        warehouse = Warehouse(self.warehouse or default)
        if config is None:
            return Context(warehouse, self.progress)
        return Context(warehouse, self.progress, config.partitions, config.placement)


def several(paths: Paths) -> Sequence[str | Path]:
    return [paths] if isinstance(paths, str | Path) else paths

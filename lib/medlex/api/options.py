"""What every verb takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from medlex.core.progress import Progress

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

    from medlex.audit.settings import AuditSettings
    from medlex.config import Config
    from medlex.context import Context
    from medlex.inputs.settings import InputSettings

DEFAULT_WAREHOUSE = "medlex-warehouse"
Summary = dict[str, Any]
File = str | Path
Files = File | Sequence[File]
Data: TypeAlias = "Files | DataFrame | pd.DataFrame"


@dataclass(frozen=True)
class Options:
    """`settings` is a mapping in the shape of the config file, and wins over it. `spark` is the caller's session."""

    warehouse: str | Path | None = None
    config: Path | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    progress: Progress = field(default_factory=Progress)
    spark: SparkSession | None = None
    owns_process: bool = False
    """The process is the `medlex` command, so a JVM that is started in vain is in nobody's way."""

    def load(self) -> Config:
        from medlex.config import load_config

        return load_config(self.config, self.settings)

    def bank_settings(self) -> tuple[InputSettings, AuditSettings]:
        """For verbs that answer at once. The whole config brings in the trainers, so it is loaded only from a file."""
        from medlex.audit.settings import AuditSettings
        from medlex.core.config import layered
        from medlex.inputs.settings import InputSettings

        if self.config:
            config = self.load()
            return config.input, config.audit
        reading, audit = (self.settings.get(part, {}) for part in ("input", "audit"))
        return layered(InputSettings, reading), layered(AuditSettings, audit)

    def start_spark_if_new(self, data: Data | None) -> None:
        """Let the JVM start while the job is imported, if a file was saved after the warehouse's last run.

        It is only a guess that Spark will be needed. A job that needs it anyway starts it then.
        """
        if not self.owns_process or "://" in str(self.warehouse):
            return
        ledger = Path(self.warehouse or DEFAULT_WAREHOUSE, "runs", "_delta_log")
        with suppress(OSError, ValueError):  # a glob, or a fault that the job will explain
            saved = [Path(given).stat().st_mtime for given in listed(data) if isinstance(given, str | Path)]
            if saved and not (ledger.exists() and ledger.stat().st_mtime >= max(saved)):
                from medlex.runtime.session import start_session_early

                start_session_early()

    def context(self, config: Config | None = None, default: str | Path = DEFAULT_WAREHOUSE) -> Context:
        from medlex.context import Context
        from medlex.store.warehouse import Warehouse

        if config is None and self.config:
            self.load()  # a faulty file is an error for every verb, also for those that have no settings
        warehouse = Warehouse(self.warehouse or default)
        if config is None:
            return Context(warehouse, self.progress, session=self.spark)
        return Context(warehouse, self.progress, config.partitions, config.placement, self.spark, config.text_engine)


def listed(given: Data | None) -> list[Any]:
    """One path, name or DataFrame as a list of it."""
    if given is None:
        return []
    return [given] if isinstance(given, str | Path) or hasattr(given, "columns") else list(given)


def standards(style: File | None, targets: File | None) -> dict[str, Any]:
    """A house style and targets as settings. A relative path would be looked for beside the config file."""
    return {"style": style and Path(style).absolute(), "targets": targets and Path(targets).absolute()}

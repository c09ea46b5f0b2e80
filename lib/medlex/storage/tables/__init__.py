"""Every table of the warehouse, declared once."""

import importlib
import pkgutil

from medlex.storage.schema import Table
from medlex.storage.tables.ledger import FORMAT, RUNS, STAGES

# Raise this, and add a tested migration, when a released warehouse would no longer open as it is.
FORMAT_VERSION = 1

__all__ = ["FORMAT", "FORMAT_VERSION", "RUNS", "STAGES", "declared"]


def declared() -> list[Table]:
    """Every table in this package, by name."""
    modules = (importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__))
    tables = {value.name: value for module in modules for value in vars(module).values() if isinstance(value, Table)}
    return [tables[name] for name in sorted(tables)]

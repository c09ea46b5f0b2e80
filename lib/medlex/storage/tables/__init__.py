"""Every table of the warehouse, declared once."""

from medlex.storage.tables.ledger import FORMAT, RUNS, STAGES

# Raise this, and add a tested migration, when a released warehouse would no longer open as it is.
FORMAT_VERSION = 1

__all__ = ["FORMAT", "FORMAT_VERSION", "RUNS", "STAGES"]

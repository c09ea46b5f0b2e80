"""What the audit's stages work from, before and after clustering."""

from dataclasses import dataclass

from medlex.audit.bank import Bank
from medlex.audit.settings import AuditSettings
from medlex.audit.wording import Wording
from medlex.context import Context
from medlex.core.arrays import Ints
from medlex.inputs.ingest import Dataset
from medlex.store.ledger import Run


@dataclass(frozen=True, eq=False)
class LoadedBank:
    """A bank whose stems have been read, in the run that is auditing it."""

    context: Context
    run: Run
    dataset: Dataset
    wording: Wording
    settings: AuditSettings
    bank: Bank


@dataclass(frozen=True, eq=False)
class Study(LoadedBank):
    """`clusters` and `duplicate_sets` are in the order of the bank. `key` changes whenever they or the bank do."""

    clusters: Ints
    duplicate_sets: Ints
    key: str

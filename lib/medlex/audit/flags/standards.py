"""What items and a bank are held to: the rules under a house style, and targets for balance."""

from dataclasses import dataclass
from typing import Self

from medlex.audit.balance.targets import Target, read_targets
from medlex.audit.flags.rulebook import HouseStyle, Rulebook, read_house_style
from medlex.audit.settings import AuditSettings
from medlex.audit.summary import AuditSummary
from medlex.text.reading import Reader


@dataclass(frozen=True)
class Standards:
    rulebook: Rulebook
    targets: list[Target]

    @classmethod
    def of(cls, settings: AuditSettings, audit: AuditSummary | None = None, reader: Reader | None = None) -> Self:
        """Load the standards from the files that the settings name or, where they name none, as they stood in that
        audit.
        """
        style = HouseStyle(**audit["flags"]["house_style"]) if audit and "flags" in audit else None
        targets = [Target(**row) for row in audit["balance"]["targets"]] if audit and "balance" in audit else []
        return cls(
            Rulebook(read_house_style(settings.style) if settings.style else style, reader or Reader(settings.wording)),
            read_targets(settings.targets) if settings.targets else targets,
        )

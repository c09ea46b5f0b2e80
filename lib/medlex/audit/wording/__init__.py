"""What a stem says: its clean tokens, and the words, pairs and concepts that it applies to the patient."""

from medlex.audit.wording.kinds import Kind
from medlex.audit.wording.settings import MASKING_LEVELS, Masking, WordingSettings
from medlex.audit.wording.wording import Mention, Wording

__all__ = ["MASKING_LEVELS", "Kind", "Masking", "Mention", "Wording", "WordingSettings"]

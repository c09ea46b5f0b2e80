"""The token rules. Spark NLP applies them in bulk and `TokenRules.tokenise` to one text; both read this data."""

from dataclasses import dataclass

import regex
from pydantic import Field

from medlex.core.config import Settings
from medlex.core.fingerprints import fingerprint
from medlex.core.wordlists import ListEdit, load_list

_WORD = r"\p{L}\p{M}\p{N}"


class TokenSettings(Settings):
    stop_words: ListEdit = ListEdit()
    keep_numerals: bool = Field(False, description="Keep tokens that are only digits.")

    def rules(self) -> "TokenRules":
        return TokenRules(load_list("medlex.core", "stop_words", self.stop_words), self.keep_numerals)


@dataclass(frozen=True)
class TokenRules:
    """Lower the case, split at whatever is no letter or digit, and drop stop words and bare numerals."""

    stop_words: frozenset[str]
    keep_numerals: bool = False

    @property
    def separator(self) -> str:
        """What lies between tokens, in the syntax that Java and the `regex` package share."""
        gap = f"[^{_WORD}]+"
        return gap if self.keep_numerals else rf"{gap}|(?<![{_WORD}])\p{{N}}++(?![{_WORD}])"

    @property
    def key(self) -> str:
        return fingerprint(self.separator, self.stop_words)

    def tokenise(self, text: str) -> list[str]:
        return [word for word in regex.split(self.separator, text.lower()) if word and word not in self.stop_words]

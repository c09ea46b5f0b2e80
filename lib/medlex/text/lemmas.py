"""A cautious lemmatiser: a word that no rule is sure of stays as it is.

General lemmatisers turn "left" into "leave" and "wound" into "wind". Here only listed verbs lose -ed and -ing.
"""

import re
from collections.abc import Iterable

from medlex.core.errors import InputError
from medlex.core.memo import Memo

_SINGULAR = ("ss", "us", "is", "monas", "myces", "oides", "ceps", "genes", "formans", "icans", "spadias")
_TAKES_ES = re.compile(r"(?:ss|x|sh|zz|(?:[^a]|[eo]a|tta|eta)ch|[^aof]us|[a-z]{3}o)es$")


class Lemmatiser:
    def __init__(self, exceptions: frozenset[str], verbs: frozenset[str], packaged: frozenset[str]) -> None:
        """Keep the irregular forms and the verbs that may lose an ending.

        An exception is "form lemma", or one word that never changes. Those not in `packaged` win.
        """
        self.verbs = verbs
        self._exceptions: dict[str, str] = {}
        for entry in sorted(exceptions, key=lambda entry: (entry not in packaged, entry)):
            words = entry.split()
            if len(words) > 2:
                raise InputError(
                    f"The entry '{entry}' of the list 'lemmas' has more than two words.",
                    "Write the form and then its lemma, such as 'teeth tooth'.",
                )
            self._exceptions[words[0]] = words[-1]
        self._lemmas = Memo(self._lemma)

    def __call__(self, word: str) -> str:
        return self._lemmas[word]

    def each(self, words: Iterable[str]) -> list[str]:
        return list(map(self._lemmas.__getitem__, words))

    def _lemma(self, word: str) -> str:
        if word in self._exceptions:
            return self._exceptions[word]
        if len(word) < 4 or word in self.verbs or not word.isalpha():
            return word
        if word.endswith("s"):
            return self._without_s(word)
        if word.endswith("ied") and word[:-3] + "y" in self.verbs:
            return word[:-3] + "y"
        if word.endswith(("ed", "ing")):
            root = word[: -2 if word.endswith("ed") else -3]
            undoubled = root[:-1] if root[-1] == root[-2:-1] else root
            return next((base for base in (root + "e", root, undoubled) if base in self.verbs), word)
        return word

    def _without_s(self, word: str) -> str:
        if word[:-1] in self.verbs or word[:-1] in self._exceptions:
            return word[:-1]
        if word.endswith(_SINGULAR):
            return word
        if word.endswith("ies") and len(word) > 4:
            return word[:-3] + "y"
        return word[:-2] if _TAKES_ES.search(word) else word[:-1]

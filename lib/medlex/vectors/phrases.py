"""This finds a vocabulary's phrases, such as `squamous_cell_carcinoma`, among the tokens of a new text."""

from collections.abc import Iterable


class PhraseJoiner:
    def __init__(self, vocabulary: Iterable[str]) -> None:
        self._phrases = {word for word in vocabulary if "_" in word}
        self._longest: dict[str, int] = {}
        for first, *rest in (phrase.split("_") for phrase in self._phrases):
            self._longest[first] = max(self._longest.get(first, 0), 1 + len(rest))

    def join(self, tokens: list[str]) -> list[str]:
        """Join the phrases, taking the longest from the left. Tokens that tie a label to its word are dropped first."""
        words, joined, at = [token for token in tokens if "_" not in token], [], 0
        while at < len(words):
            size = min(self._longest.get(words[at], 1), len(words) - at)
            while size > 1 and "_".join(words[at : at + size]) not in self._phrases:
                size -= 1
            joined.append("_".join(words[at : at + size]))
            at += size
        return joined

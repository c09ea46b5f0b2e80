"""Lists of wording, each with the reason why an item that has it must not be edited in some way."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

from medlex.audit.item import Item
from medlex.audit.patients.language import fold
from medlex.core.memo import Memo
from medlex.core.wordlists import parse_list

_WORD = re.compile(r"[a-z0-9]+|[.?!;]")


@dataclass(frozen=True)
class RiskTopic:
    """`ages` and `without_key` limit it to some items. `unless` has phrases in which an entry has another sense."""

    name: str
    reason: str
    entries: frozenset[str]
    unless: frozenset[str] = frozenset()
    ages: tuple[float, float] | None = None
    without_key: bool = False


def load_topics(name: str) -> list[RiskTopic]:
    file = resources.files("medlex.audit.edits") / "lists" / f"{name}.toml"
    return [
        RiskTopic(
            topic,
            table["reason"],
            parse_list(table["entries"]),
            parse_list(table.get("unless", "")),
            (table["ages"][0], table["ages"][1]) if "ages" in table else None,
            table.get("without_key", False),
        )
        for topic, table in tomllib.loads(file.read_text(encoding="utf-8")).items()
    ]


def item_text(item: Item, stem: str | None = None) -> str:
    """All of an item that may bear on its key: the stem, the options, the key and the metadata's values."""
    return " . ".join(
        [item.stem if stem is None else stem, *item.options.values(), item.answer, *item.metadata.values()]
    )


class TopicFinder:
    """Finds the topics of a text. A word matches as it is written or by its lemma, and `*` is any beginning or end."""

    def __init__(self, topics: Iterable[RiskTopic], lemmatise: Callable[[str], str]) -> None:
        self.topics = {topic.name: topic for topic in topics}
        self._entries = _PhraseIndex({name: topic.entries for name, topic in self.topics.items()}, lemmatise)
        self._unless = _PhraseIndex({name: topic.unless for name, topic in self.topics.items()}, lemmatise)

    def find(self, text: str) -> list[RiskTopic]:
        """In the order in which they were listed."""
        words = _WORD.findall(fold(text))
        found = list(self._entries.find(words))
        other_sense = {(name, at) for name, span in self._unless.find(words) for at in span} if found else set()
        names = {name for name, span in found if not all((name, at) in other_sense for at in span)}
        return [topic for name, topic in self.topics.items() if name in names]


class _PhraseIndex:
    def __init__(self, entries: Mapping[str, frozenset[str]], lemmatise: Callable[[str], str]) -> None:
        self._lemmatise = lemmatise
        self._by_first: dict[str, list[tuple[str, list[str]]]] = {}
        self._starting = Memo(self._phrases_from)
        for name, phrases in entries.items():
            for phrase in sorted(phrases):
                first, *rest = (self._pattern(word) for word in re.findall(r"[a-z0-9*]+", fold(phrase)) or ["?"])
                self._by_first.setdefault(first, []).append((name, rest))
        self._infixes = [pattern for pattern in self._by_first if pattern[0] == pattern[-1] == "*"]

    def _pattern(self, word: str) -> str:
        return word if "*" in word else self._lemmatise(word)

    def find(self, words: list[str]) -> Iterator[tuple[str, range]]:
        """Each match as its topic and the positions of its words."""
        for at, word in enumerate(words):
            for name, rest in self._starting[word]:
                following = words[at + 1 : at + 1 + len(rest)]
                if len(following) == len(rest) and all(map(self._matches, rest, following)):
                    yield name, range(at, at + 1 + len(rest))

    def _phrases_from(self, word: str) -> list[tuple[str, list[str]]]:
        """The phrases whose first word this is."""
        lemma = self._lemmatise(word)
        patterns = {lemma, *(pattern for pattern in self._infixes if pattern[1:-1] in word)}
        patterns.update(word[:end] + "*" for end in range(1, min(len(word), 30) + 1))
        patterns.update("*" + form[-end:] for form in (word, lemma) for end in range(1, min(len(form), 30) + 1))
        return [phrase for pattern in patterns for phrase in self._by_first.get(pattern, ())]

    def _matches(self, pattern: str, word: str) -> bool:
        return word.startswith(pattern[:-1]) if pattern[-1] == "*" else self._lemmatise(word) == pattern

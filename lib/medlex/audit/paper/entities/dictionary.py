"""The built-in dictionary, matched in Python or by Spark NLP with the same result."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from medlex.audit.paper.entities.settings import DictionaryLists
from medlex.audit.paper.entities.spans import Entity
from medlex.core.wordlists import load_list

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_WORD, _GAP = r"\p{L}\p{M}\p{N}", r"\s\p{Z}\p{Pd}"
# A hyphen is like a space. Other punctuation is a token, so that no entry matches across it.
_SEPARATOR = rf"[{_GAP}]+|(?=[^{_WORD}{_GAP}])|(?<=[^{_WORD}{_GAP}])"
_TOKEN = regex.compile(rf"[{_WORD}]+|[^{_GAP}]")
_ALL_TOKENS = regex.compile(rf"(?:[{_GAP}]*+({_TOKEN.pattern}))*+")  # much quicker than a match for each


def load_dictionary(lists: DictionaryLists) -> dict[str, str]:
    """Return the type of each entry and of its regular plural. A user's entry overrides a packaged one."""
    packaged: dict[str, str] = {}
    added: dict[str, str] = {}
    for kind, edit in lists:
        shipped = _expand(load_list("medlex.audit.paper.entities", kind))
        for entry in sorted(_expand(load_list("medlex.audit.paper.entities", kind, edit)) - _expand(edit.remove)):
            (packaged if entry in shipped else added)[entry] = kind
    entries = packaged | added
    return {_plural(entry): kind for entry, kind in entries.items() if len(entry) > 2} | entries


class Matcher:
    """Finds the entries in a text: from left to right, the longest that overlaps none before it."""

    def __init__(self, entries: Mapping[str, str]) -> None:
        self._entries = entries
        self._longest: dict[str, int] = {}  # in tokens, by the first of them
        for first, *rest in map(str.split, entries):
            self._longest[first] = max(self._longest.get(first, 0), 1 + len(rest))

    def find(self, text: str) -> list[Entity]:
        tokens = _ALL_TOKENS.match(text.replace("’", "'"))
        assert tokens is not None
        words, spans = list(map(str.lower, tokens.captures(1))), tokens.spans(1)
        found: list[Entity] = []
        free = 0
        for at in [at for at, word in enumerate(words) if word in self._longest]:
            for end in range(min(at + self._longest[words[at]], len(words)), at, -1) if at >= free else ():
                if kind := self._entries.get(" ".join(words[at:end])):
                    found.append(Entity(spans[at][0], spans[end - 1][1], kind))
                    free = end
                    break
        return found


def match_with_spark_nlp(texts: DataFrame, entries: Iterable[str]) -> DataFrame:
    """Add `starts` and `ends`: wherever an entry stands in `text`. Matches may overlap."""
    from pyspark.ml import Pipeline
    from pyspark.sql import functions as F
    from sparknlp.annotator import RegexTokenizer, TextMatcher
    from sparknlp.base import DocumentAssembler

    # The JVM counts a character beyond U+FFFF as two. With a stand-in, its offsets are Python's.
    plain = F.translate(F.regexp_replace("text", r"[^\x{0}-\x{FFFF}]", "\ufffd"), "’", "'")
    prepared = texts.withColumn("plain", plain)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "entries.txt"
        file.write_text("\n".join(entries), encoding="utf-8")
        matcher = TextMatcher().setEntities(file.as_uri()).setCaseSensitive(False)
        stages = [
            DocumentAssembler().setInputCol("plain").setOutputCol("document"),
            RegexTokenizer().setInputCols("document").setOutputCol("token").setPattern(_SEPARATOR),
            matcher.setInputCols("document", "token").setOutputCol("found"),
        ]
        matched = Pipeline(stages=stages).fit(prepared).transform(prepared)
    ends = F.transform("found.end", lambda last: last + 1)
    return matched.select(*texts.columns, F.col("found.begin").alias("starts"), ends.alias("ends"))


def longest_matches(text: str, starts: list[int], ends: list[int], entries: Mapping[str, str]) -> list[Entity]:
    """Return the longest matches that do not overlap, chosen from left to right."""
    found: list[Entity] = []
    for start, end in sorted(zip(starts, ends, strict=True), key=lambda span: (span[0], -span[1])):
        if (not found or start >= found[-1].end) and (kind := entries.get(_tokens(text[start:end]))):
            found.append(Entity(start, end, kind))
    return found


def _tokens(phrase: str) -> str:
    return " ".join(_TOKEN.findall(phrase.lower().replace("’", "'")))


def _expand(entries: Iterable[str]) -> set[str]:
    """Expand the alternatives in entries. For example, `renal/hepatic artery/vein` gives four entries."""
    choices = (product(*(word.split("/") for word in entry.split())) for entry in entries)
    return {_tokens(" ".join(words)) for entry in choices for words in entry} - {""}


def _plural(entry: str) -> str:
    if regex.search(r"[^aeiou]y$", entry):
        return f"{entry[:-1]}ies"
    return f"{entry}es" if entry.endswith(("s", "x", "ch", "sh")) else f"{entry}s"

"""This searches the raw texts of a corpus for phrases, in Arrow."""

import heapq
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import regex

from medlex.core.machine import in_threads, usable_cores
from medlex.text.token_rules import TokenSettings

LONGEST_PHRASE = 5  # This counts words.
# These words end a phrase. A single letter or "Down" is more often a part of one.
STOP_WORDS = TokenSettings().rules().stop_words - {"down", "d", "m", "s", "t", "y"}
_CONTEXT = 60  # An example has this many characters on each side of its phrase.
_POSSESSIVE = "['’]s"
_POSSESSIVES, _WORD = re.compile(rf"{_POSSESSIVE}\b"), re.compile(r"[^\W_]+")
_MAY_DEFINE = r"\(|called|known as|termed|referred to as|, or "
_MOST_SENTENCES = 3000  # A sample has so many sentences.
_PHRASES_AT_ONCE = 100  # RE2 is slow on a pattern that outgrows its memory.
_BATCH_BYTES = 3 * 2**20  # With larger batches, one core is left to finish a search alone.
_BATCHES_A_CORE = 16  # So many are held for each core while they are searched.

R = TypeVar("R")
HideIdentifiers = Callable[[str], str]  # This returns a text with its identifiers hidden.


@dataclass(frozen=True)
class Batch:
    """This holds some texts and their sentences. `owners` has the place of each sentence's text."""

    texts: pa.Array
    sentences: pa.Array
    owners: pa.Array

    @classmethod
    def of(cls, texts: pa.Array) -> "Batch":
        split = pc.split_pattern(texts, ". ")
        return cls(texts, split.flatten(), pc.list_parent_indices(split))

    @classmethod
    def several_of(cls, texts: pa.Array) -> Iterator["Batch"]:
        """Yield the texts in batches of about one size."""
        step = max(1, math.ceil(len(texts) / (texts.nbytes // _BATCH_BYTES + 1)))
        return (cls.of(texts.slice(first, step)) for first in range(0, len(texts), step))

    def matching(self, pattern: str) -> "Batch":
        found = pc.match_substring_regex(self.sentences, pattern)
        return Batch(self.texts, self.sentences.filter(found), self.owners.filter(found))


Batches = Callable[[], Iterable[Batch]]


def _search(batches: Batches, find: Callable[[Batch], list[R]]) -> Iterator[list[R]]:
    """Yield what `find` gives, for many batches at a time. Arrow frees the interpreter's lock, so all cores search."""
    waiting, at_once = iter(batches()), _BATCHES_A_CORE * usable_cores()
    while some := list(islice(waiting, at_once)):
        yield list(chain.from_iterable(in_threads(find, some)))


@dataclass
class Usage:
    """This says how a phrase is used. The text of the `example` is chosen by its length, and not by its place.

    `defining` has a sample of its sentences that may give another name, each once.
    """

    spellings: Counter[str] = field(default_factory=Counter)
    documents: int = 0
    example: str = ""
    example_from: tuple[int, str] | None = None
    defining: set[str] = field(default_factory=set)

    @property
    def count(self) -> int:
        return self.spellings.total()

    @property
    def spelling(self) -> str:
        """Return the commonest spelling."""
        return min(self.spellings, key=lambda one: (-self.spellings[one], one))


def words_of(phrase: str) -> list[str]:
    """Return a phrase's words in lower case. "Non-Hodgkin's" has the words of "non hodgkin"."""
    return _WORD.findall(_POSSESSIVES.sub("", phrase.lower()))


def is_short_form(phrase: str) -> bool:
    """Say whether a phrase is written like "CHF", "AFib" or "T2D"."""
    return " " not in phrase and len(phrase) <= 10 and sum(map(str.isupper, phrase)) > 1


def pattern_of(phrase: str) -> str:
    """Return a pattern for the phrase, for both RE2 and `re`. An abbreviation matches only in its own letter case."""
    if is_short_form(phrase):
        return r"[\s/-]+".join(_WORD.findall(phrase))
    joined = rf"(?:{_POSSESSIVE})?[\s/-]+".join(words_of(phrase))
    return f"(?i:{joined}{_POSSESSIVE * bool(re.search(_POSSESSIVE + '$', phrase))})"


def any_of(phrases: Iterable[str]) -> str:
    """Return a pattern for any of the phrases, which prefers the longest."""
    return f"(?:{'|'.join(map(pattern_of, sorted(phrases, key=lambda one: (-len(one), one))))})"


def sample_sentences(batches: Batches, pattern: str) -> list[str]:
    """Return a sample of the sentences that match."""
    return _sample(chain.from_iterable(_search(batches, lambda batch: batch.matching(pattern).sentences.to_pylist())))


def _sample(sentences: Iterable[str]) -> list[str]:
    """Choose sentences by their hashes, so that the order of the corpus does not matter."""
    return heapq.nsmallest(_MOST_SENTENCES, sentences, key=lambda one: (zlib.crc32(one.encode()), one))


def count_runs(texts: Sequence[str]) -> Counter[str]:
    """Count each run of words that stands whole between stop words or punctuation. Most are well-formed terms."""
    lower = pc.replace_substring_regex(pc.utf8_lower(pa.array(texts, pa.string())), rf"{_POSSESSIVE}\b", "")
    marked = pc.replace_substring_regex(pc.replace_substring(lower, "-", " "), r"[^\pL\pN ]+", " . ")
    words = pc.ascii_split_whitespace(pc.binary_join_element_wise(marked, ".", " ")).flatten()
    words = words.filter(pc.not_equal(words, ""))
    is_gap = pc.is_in(words, pa.array([".", *STOP_WORDS], pa.string()))
    ends = pc.cumulative_sum(pc.invert(is_gap).cast(pa.int32())).filter(is_gap)
    offsets = pc.unique(pa.concat_arrays([pa.array([0], pa.int32()), ends]))
    lists = pa.ListArray.from_arrays(offsets, words.filter(pc.invert(is_gap)))
    runs = pc.binary_join(lists.filter(pc.less_equal(pc.list_value_length(lists), LONGEST_PHRASE)), " ")
    return Counter(runs.to_pylist())


class UsageFinder:
    """This counts phrases as whole words in the whole corpus, and takes examples from texts as `shown` leaves them.

    A phrase that `shown` hides wherever it stands has no usage. Each phrase is searched for once.
    """

    def __init__(self, batches: Batches, shown: HideIdentifiers = str) -> None:
        self._batches, self._shown = batches, shown
        self._found: dict[str, Usage] = {}

    def __getitem__(self, phrase: str) -> Usage:
        if phrase not in self._found:
            self.used([phrase])
        return self._found[phrase]

    def used(self, phrases: Iterable[str]) -> list[str]:
        """Return those of the phrases that the corpus uses, the commonest first. Asking for many at once is quicker."""
        wanted = set(phrases)
        usage = {phrase: Usage() for phrase in sorted(wanted - self._found.keys())}
        sought = [phrase for phrase in usage if words_of(phrase)]
        for found in _search(self._batches, partial(_likely, sought)) if sought else ():
            for phrase, pairs in groupby(sorted(found, key=itemgetter(0)), itemgetter(0)):
                self._add(usage[phrase], phrase, [batch for _, batch in pairs])
        self._found |= {phrase: use if use.example else Usage() for phrase, use in usage.items()}
        counts = {phrase: self._found[phrase].count for phrase in wanted}
        return sorted(filter(counts.get, wanted), key=lambda phrase: (-counts[phrase], phrase))

    def _add(self, use: Usage, phrase: str, batches: list[Batch]) -> None:
        # `regex` skips to a phrase's letters, and `re` would try every place.
        whole = regex.compile(rf"(?<![\p{{L}}\p{{N}}]){pattern_of(phrase)}(?![\p{{L}}\p{{N}}])")
        texts = []
        for batch in batches:
            found = list(map(whole.findall, batch.sentences.to_pylist()))
            use.spellings.update(" ".join(spelling.split()) for spelling in chain.from_iterable(found))
            owners = batch.owners.filter(pa.array(list(map(bool, found)))).unique()
            use.documents += len(owners)
            texts.append(_fittest_first(batch.texts, owners))
        sentences = pa.chunked_array(batch.sentences for batch in batches)
        use.defining.update(sentences.filter(pc.match_substring_regex(sentences, _MAY_DEFINE)).to_pylist())
        if len(use.defining) > _MOST_SENTENCES:
            use.defining = set(_sample(use.defining))
        # Hiding is slow, so it stops at the first text that still has the phrase.
        for order in heapq.merge(*texts):
            if use.example_from and order >= use.example_from:
                break
            if match := whole.search(self._shown(order[1])):
                use.example_from, use.example = order, _excerpt(match)


def _fittest_first(texts: pa.Array, places: pa.Array) -> Iterator[tuple[int, str]]:
    """Yield the texts at these places in order, each after its distance from the best length for an example."""
    distances = pc.abs(pc.subtract(pc.utf8_length(texts.take(places)), 4 * _CONTEXT))
    for distance, same in groupby(sorted(zip(distances.to_pylist(), places.to_pylist(), strict=True)), itemgetter(0)):
        yield from sorted((distance, texts[at].as_py()) for _, at in same)


def _likely(phrases: list[str], batch: Batch) -> list[tuple[str, Batch]]:
    """Return each phrase that a batch may have, with the sentences that may have it."""
    found = []
    for first in range(0, len(phrases), _PHRASES_AT_ONCE):
        some = phrases[first : first + _PHRASES_AT_ONCE]
        if len((likely := batch.matching(any_of(some))).sentences):
            found += [(phrase, likely.matching(pattern_of(phrase))) for phrase in some]
    return [pair for pair in found if len(pair[1].sentences)]


def _excerpt(match: regex.Match[str]) -> str:
    text, start, stop = match.string, max(match.start() - _CONTEXT, 0), match.end() + _CONTEXT
    before, after = text[start : match.start()], text[match.end() : stop]
    before = "…" + before.partition(" ")[2] if start else before
    after = after.rpartition(" ")[0] + "…" if stop < len(text) else after
    return " ".join(f"{before}{match[0]}{after}".split())

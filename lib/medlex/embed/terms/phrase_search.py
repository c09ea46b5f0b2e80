"""This searches the raw texts of a corpus for phrases, in Arrow."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from medlex.text.token_rules import TokenSettings

LONGEST_PHRASE = 5  # This counts words.
# These words end a phrase. A single letter or "Down" is more often a part of one.
STOP_WORDS = TokenSettings().rules().stop_words - {"down", "d", "m", "s", "t", "y"}
_CONTEXT = 60  # An example has this many characters on each side of its phrase.
_POSSESSIVE = "['’]s"

TextBatches = Callable[[], Iterable[pa.Array]]
HideIdentifiers = Callable[[str], str]  # This returns a text with its identifiers hidden.


@dataclass
class Usage:
    """This says how a phrase is used. The text of the `example` is chosen by its length, and not by its place."""

    spellings: Counter[str]
    documents: int = 0
    example: str = ""
    example_from: tuple[int, str] | None = None


def words_of(phrase: str) -> list[str]:
    """Return a phrase's words in lower case. "Non-Hodgkin's" has the words of "non hodgkin"."""
    return re.findall(r"[^\W_]+", re.sub(rf"{_POSSESSIVE}\b", "", phrase.lower()))


def pattern_of(phrase: str) -> str:
    """Return a pattern for the phrase, for both RE2 and `re`. An abbreviation matches only in its own letter case."""
    is_abbreviation = " " not in phrase and sum(map(str.isupper, phrase)) > 1
    words = re.findall(r"[^\W_]+", phrase) if is_abbreviation else words_of(phrase)
    joined = rf"(?:{_POSSESSIVE})?[\s/-]+".join(words)
    return joined if is_abbreviation else f"(?i:{joined})"


def mentions(texts: TextBatches, phrases: Sequence[str]) -> Iterator[str]:
    """Yield the texts that may have one of the phrases."""
    either = "|".join(map(pattern_of, phrases))
    for batch in texts():
        yield from batch.filter(pc.match_substring_regex(batch, either)).to_pylist()


def count_runs(texts: TextBatches, most_characters: int) -> Counter[str]:
    """Count each run of words that stands whole between stop words or punctuation. Most are well-formed terms.

    Only the first `most_characters` are read, which bounds the memory.
    """
    stop, runs, read = pa.array(sorted(STOP_WORDS), pa.string()), [], 0
    for batch in texts():
        lower = pc.replace_substring_regex(pc.utf8_lower(batch), rf"{_POSSESSIVE}\b", "")
        marked = pc.replace_substring_regex(pc.replace_substring(lower, "-", " "), r"[^\pL\pN ]+", " . ")
        words = pc.ascii_split_whitespace(pc.binary_join_element_wise(marked, ".", " ")).flatten()
        words = words.filter(pc.not_equal(words, ""))
        is_gap = pc.or_(pc.is_in(words, stop), pc.equal(words, "."))
        ends = pc.cumulative_sum(pc.invert(is_gap).cast(pa.int32())).filter(is_gap)
        offsets = pc.unique(pa.concat_arrays([pa.array([0], pa.int32()), ends]))
        lists = pa.ListArray.from_arrays(offsets, words.filter(pc.invert(is_gap)))
        runs.append(pc.binary_join(lists.filter(pc.less_equal(pc.list_value_length(lists), LONGEST_PHRASE)), " "))
        if (read := read + batch.nbytes) > most_characters:
            break
    counted = pc.value_counts(pa.chunked_array(runs, pa.string()))
    return Counter(dict(zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True)))


def find_usage(texts: TextBatches, phrases: Sequence[str], shown: HideIdentifiers = str) -> dict[str, Usage]:
    """Count each phrase as whole words in the whole corpus, and take its example from a text as `shown` leaves it.

    A phrase that `shown` hides wherever it stands has no usage. Hiding is slow, so only possible examples get it.
    """
    usage = {phrase: Usage(Counter()) for phrase in phrases}
    whole = {phrase: re.compile(rf"(?<![^\W_]){pattern_of(phrase)}(?![^\W_])") for phrase in phrases}
    either = "|".join(map(pattern_of, phrases))
    for batch in texts() if phrases else ():
        likely = batch.filter(pc.match_substring_regex(batch, either))
        for phrase, use in usage.items():
            for text in likely.filter(pc.match_substring_regex(likely, pattern_of(phrase))).to_pylist():
                if found := whole[phrase].findall(text):
                    use.documents += 1
                    use.spellings.update(" ".join(spelling.split()) for spelling in found)
                    order = (abs(len(text) - 4 * _CONTEXT), text)
                    is_better = use.example_from is None or order < use.example_from
                    if is_better and (match := whole[phrase].search(shown(text))):
                        use.example_from, use.example = order, _excerpt(match)
    return {phrase: use if use.example else Usage(Counter()) for phrase, use in usage.items()}


def _excerpt(match: re.Match[str]) -> str:
    text, start, stop = match.string, max(match.start() - _CONTEXT, 0), match.end() + _CONTEXT
    before, after = text[start : match.start()], text[match.end() : stop]
    before = "…" + before.partition(" ")[2] if start else before
    after = after.rpartition(" ")[0] + "…" if stop < len(text) else after
    return " ".join(f"{before}{match[0]}{after}".split())

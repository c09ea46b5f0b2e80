"""This finds a term's other spellings, and the names that the corpus gives it, as in "myocardial infarction (MI)"."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import takewhile

from medlex.embed.terms.phrase_search import LONGEST_PHRASE, STOP_WORDS, pattern_of, words_of

_SAME_SOUND = (("[ao]e", "e"), ("our", "or"), ("([iy])z", r"\1s"), ("ph", "f"), ("leuc", "leuk"), ("tre", "ter"))
# These are English and Latin endings of the singular and the plural.
_NUMBER = re.compile(r"(?<=\w{4})(?:ies|es|is|us|um|[aeiy]s?)$|(?<=\w{3})s$")
_SHORTEST_PART, _SHORTEST_WITH_TYPOS = 3, 6
_TYPO_SHARE = 0.02  # A word that is commoner than this share of the right one is no typo of it.


def possible_variants(term: str, counts: Mapping[str, int]) -> Iterator[str]:
    """Yield the term with one word spelt otherwise. `counts` has the corpus's words, which may not occur together."""
    words = words_of(term)
    for at, word in enumerate(words):
        for other in _spellings(word, counts, is_last=at == len(words) - 1):
            yield " ".join([*words[:at], other, *words[at + 1 :]])
        if at and words[at - 1] + word in counts:
            yield " ".join([*words[: at - 1], words[at - 1] + word, *words[at + 1 :]])


def _spellings(word: str, counts: Mapping[str, int], is_last: bool) -> Iterator[str]:
    """Yield a word's typos, spellings and splits in the corpus. Only a term's last word is put in the plural."""
    if len(word) < _SHORTEST_PART or not word.isalpha():
        return
    key, most_typos = _key(word, is_last), _TYPO_SHARE * counts.get(word, 0) + 1
    for other, count in counts.items():
        if other != word and abs(len(other) - len(word)) <= 3 and (word[0] in other[:2] or other[0] == word[1]):
            is_typo = len(word) >= _SHORTEST_WITH_TYPOS and count <= most_typos and _one_slip_apart(other, word)
            if is_typo or _key(other, is_last) == key:
                yield other
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        if word[:cut] in counts and word[cut:] in counts:
            yield f"{word[:cut]} {word[cut:]}"


def _key(word: str, in_any_number: bool) -> str:
    for pattern, replacement in _SAME_SOUND if len(word) > 4 else ():
        word = re.sub(pattern, replacement, word)
    return _NUMBER.sub("", word) if in_any_number else word


def _one_slip_apart(a: str, b: str) -> bool:
    at = next((at for at, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), min(len(a), len(b)))
    a, b = a[at:], b[at:]
    return a[1:] == b or a == b[1:] or a[1:] == b[1:] or (a[1::-1] == b[:2] and a[2:] == b[2:])


_ARTICLE = r"(?:(?:an?|the) )?"
_NAMED = r"(?:(?:also|sometimes|often|commonly|formerly|previously) )+(?:called|known as|termed|referred to as) "
DEFINING_WORDS = frozenset(re.findall("[a-z]+", _NAMED))
_IS_NAMED = rf"(?:,| \(|,? (?:which )?(?:is|are))? ?{_NAMED}{_ARTICLE}"
_NAME = r"[\w'’ -]{2,60}"
# These patterns find a name that follows the term, and one that comes before it.
_NAMED_AFTER = re.compile(rf"{_IS_NAMED}({_NAME})", re.IGNORECASE)
_ASIDE_AFTER = re.compile(rf" ?\((?:or )?{_ARTICLE}({_NAME})[),;]|, or {_ARTICLE}({_NAME}), (?:is|are) ")
_NAMED_BEFORE = re.compile(rf"({_NAME}?)(?: \([\w-]+\))?{_IS_NAMED}$", re.IGNORECASE)
_ASIDE_BEFORE = re.compile(rf"({_NAME}?) ?\((?:or )?{_ARTICLE}$")
_REACH = 120
_LEAST_RUNS = 2


@dataclass
class Definitions:
    """This counts how often the corpus gives a term each other name.

    `asides` stand in brackets after the term, and the term stands in brackets after those in `aside_of`. Either may be
    an example or a cause as well as a name.
    """

    abbreviations: Counter[str] = field(default_factory=Counter)
    long_forms: Counter[str] = field(default_factory=Counter)
    named: Counter[str] = field(default_factory=Counter)
    asides: Counter[str] = field(default_factory=Counter)
    aside_of: Counter[str] = field(default_factory=Counter)


def find_definitions(term: str, texts: Iterable[str], runs: Mapping[str, int]) -> Definitions:
    """Find a term's other names in the texts. `runs` count the corpus's phrases, which show where a name ends."""
    found, whole = Definitions(), re.compile(rf"(?<![\w-]){pattern_of(term)}s?(?![\w-])")
    for match in (match for text in texts for match in whole.finditer(text)):
        before = match.string[max(match.start() - _REACH, 0) : match.start()]
        after = match.string[match.end() : match.end() + _REACH]
        if aside := _ASIDE_AFTER.match(after):
            name = (aside[1] or aside[2]).strip()
            if _is_short_form(name):
                found.abbreviations.update([name] * _starts_long_form(name, words_of(term)))
            elif _starts_long_form(term, words_of(name)) and _is_short_form(match[0]):
                found.long_forms[" ".join(words_of(name))] += 1
            elif _is_whole_term(before, term, runs):
                found.asides.update(_best_run([words_of(name)], runs))
        if (named := _NAMED_AFTER.match(after)) and _is_whole_term(before, term, runs):
            words = list(takewhile(lambda word: word not in STOP_WORDS, words_of(named[1])))
            found.named.update([" ".join(words)] * (0 < len(words) <= LONGEST_PHRASE))
        if "(" in before[-8:] and after[:1] in ");," and (aside := _ASIDE_BEFORE.search(before)):
            endings = _endings(words_of(aside[1]))
            if _is_short_form(match[0]):
                long_forms = [" ".join(words) for words in endings if _starts_long_form(match[0], words)]
                found.long_forms.update(long_forms[:1])
            else:
                found.aside_of.update(_best_run(endings, runs))
        if re.search(f"{_NAMED}{_ARTICLE}$", before) and re.match(r"[,.;)]| or | and ", after):
            named = _NAMED_BEFORE.search(before)
            found.named.update(_best_run(_endings(words_of(named[1])), runs) if named else ())
    return found


def _is_short_form(name: str) -> bool:
    return " " not in name and len(name) <= 10 and sum(map(str.isupper, name)) > 1


def _starts_long_form(short: str, words: list[str]) -> bool:
    """Apply Schwartz and Hearst's test: the letters occur in order, and the first one starts the first word."""
    letters, long = "".join(words_of(short.removesuffix("s"))), "".join(words)
    rest = iter(long)
    return len(letters) < len(long) and letters[:1] == long[:1] and all(letter in rest for letter in letters)


def _is_whole_term(before: str, term: str, runs: Mapping[str, int]) -> bool:
    """Say whether the term is not the end of a longer phrase.

    In "pulmonary hypertension (X)", X is no name for hypertension.
    """
    previous = re.search(r"([\w'’]+) $", before[-40:])
    return not previous or runs.get(" ".join(words_of(f"{previous[1]} {term}")), 0) < _LEAST_RUNS


def _endings(words: list[str]) -> list[list[str]]:
    return [words[-size:] for size in range(1, min(len(words), 2 * LONGEST_PHRASE) + 1)]


def _best_run(choices: list[list[str]], runs: Mapping[str, int]) -> Iterator[str]:
    """Yield the longest of the choices that the corpus uses as a phrase, if there is one."""
    yield from [phrase for phrase in map(" ".join, choices) if runs.get(phrase, 0) >= _LEAST_RUNS][-1:]

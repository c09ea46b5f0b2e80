"""Padhee et al.'s cleaning of a stem's tokens, and the deeper levels of masking."""

import re
from collections.abc import Sequence, Set
from functools import lru_cache
from itertools import compress, filterfalse, pairwise

from medlex.audit.wording.settings import MASKING_LEVELS, Masking
from medlex.core.errors import InputError
from medlex.core.memo import Memo
from medlex.text.lemmas import Lemmatiser
from medlex.text.phrases import Lists, WordSet
from medlex.text.token_rules import TokenRules

PARITY = re.compile(r"g\d+p\d+(?:[a-z]+\d+)*|(?:gravida|para)\d+")
_QUANTITY = re.compile(r"\d[\d.,]*(.*)")
# Ordinals, decades, and the sex in "45M" and "45yoF".
_AFTER_NUMBER = re.compile(r"st|nd|rd|th|s|x\d*|(?:y|yo|yr|yrs)?[mf]?")
# What splitting at the apostrophe leaves of "can't" and "won't", before a "t".
_CONTRACTED = frozenset({"can", "won"})
_NEVER = len(MASKING_LEVELS)
_CACHE_SIZE = 200_000


class Cleaner:
    def __init__(self, lists: Lists, lemmatise: Lemmatiser, stem: bool) -> None:
        self._lemmatise = lemmatise
        self._stem = stem
        self._negations = lists["negations"]
        kept = {word for word in lists["stop_words"] if word in self._negations or lemmatise(word) == "not"}
        # These stop words outlast tokenising: pronouns for the level that masks nothing, and halves of negations.
        self._pronouns = lists["stop_words"] & lists["gender_terms"]
        self._halves = (lists["stop_words"] - kept) & {*_CONTRACTED, "t"}
        self.token_rules = TokenRules(lists["stop_words"] - kept - self._pronouns - self._halves)
        self._units = WordSet(lists["units"], lemmatise)
        self._numbers = lists["number_words"]
        self._frequent = WordSet(lists["frequent_words"], lemmatise)
        self._masks = [
            WordSet(entries, lemmatise)
            for entries in (lists["gender_terms"] | lists["age_terms"], lists["kin_terms"], lists["sex_specific"])
        ]
        self._pair_starts = frozenset().union(*(mask.first_words for mask in self._masks))
        self._dropped_from, self._pair_dropped_from = Memo(self._first_level), Memo(self._first_level_of_pair)
        self._masked_stop_words = self._halves | self._pronouns

    def is_measure(self, word: str) -> bool:
        """Tell whether the word is a number, a unit, or both at once. "b12" and "5ht" are names."""
        if quantity := _QUANTITY.fullmatch(word):
            word = quantity[1]
            if _AFTER_NUMBER.fullmatch(word) or self.is_demographic(word):
                return True
        return word.isnumeric() or word in self._numbers or self._lemmatise(word) in self._units

    def is_demographic(self, word: str) -> bool:
        return self._lemmatise(word) in self._masks[0]

    def clean(self, tokens: list[str], maskings: Sequence[Masking]) -> list[list[str]]:
        """Return the clean tokens at each of these levels of masking.

        The levels that mask anything share most of the work.
        """
        if unknown := [masking for masking in maskings if masking not in MASKING_LEVELS]:
            raise InputError(f"There is no masking level '{unknown[0]}'.", f"Use one of: {', '.join(MASKING_LEVELS)}.")
        if "t" in tokens:
            tokens = ["not" if word == "t" and last in _CONTRACTED else word for last, word in pairwise(["", *tokens])]
        cleaned, masked = [], None
        for level in map(MASKING_LEVELS.index, maskings):
            if level:
                lemmas, levels = masked = masked or self._with_pairs(*self._graded(tokens, self._masked_stop_words))
            else:
                lemmas, levels = self._graded(tokens, self._halves)
            kept = [lemma for lemma, dropped_from in zip(lemmas, levels, strict=True) if dropped_from > level]
            cleaned.append(list(map(_snowball, kept)) if self._stem else kept)
        return cleaned

    def _graded(self, tokens: list[str], stop_words: Set[str]) -> tuple[list[str], list[int]]:
        """Return the lemmas, and the first level that drops each."""
        tokens = list(filterfalse(stop_words.__contains__, tokens))
        return self._lemmatise.each(tokens), list(map(self._dropped_from.__getitem__, tokens))

    def _with_pairs(self, lemmas: list[str], levels: list[int]) -> tuple[list[str], list[int]]:
        for at in compress(range(len(lemmas) - 1), map(self._pair_starts.__contains__, lemmas)):
            level = self._pair_dropped_from[f"{lemmas[at]} {lemmas[at + 1]}"]
            levels[at], levels[at + 1] = min(levels[at], level), min(levels[at + 1], level)
        return lemmas, levels

    def _first_level_of_pair(self, pair: str) -> int:
        return next((level for level, mask in enumerate(self._masks, 1) if mask.names(pair)), _NEVER)

    def _first_level(self, token: str) -> int:
        """Return the first masking level that drops the token."""
        lemma = self._lemmatise(token)
        if lemma in self._negations:
            return _NEVER
        if not token or self.is_measure(token) or lemma in self._frequent:
            return 0
        if PARITY.fullmatch(token):
            return MASKING_LEVELS.index("kin")
        return next((level for level, mask in enumerate(self._masks, 1) if lemma in mask), _NEVER)


@lru_cache(maxsize=_CACHE_SIZE)
def _snowball(word: str) -> str:
    import snowballstemmer

    # A stemmer keeps state while it works, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))

"""Padhee et al.'s cleaning of a stem's tokens, and the deeper levels of masking."""

import re
from functools import lru_cache
from itertools import compress, filterfalse, pairwise

from medlex.audit.wording.lemmas import Lemmatiser
from medlex.audit.wording.phrases import WordSet
from medlex.audit.wording.settings import MASKING_LEVELS, Lists, Masking
from medlex.core.errors import InputError
from medlex.core.memo import Memo
from medlex.core.tokens import TokenRules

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
        self._dropped_from = Memo(self._first_level)

    def is_measure(self, word: str) -> bool:
        """Whether the word is a number, a unit, or both at once. "b12" and "5ht" are names."""
        if quantity := _QUANTITY.fullmatch(word):
            word = quantity[1]
            if _AFTER_NUMBER.fullmatch(word) or self.is_demographic(word):
                return True
        return word.isnumeric() or word in self._numbers or self._lemmatise(word) in self._units

    def is_demographic(self, word: str) -> bool:
        return self._lemmatise(word) in self._masks[0]

    def clean(self, tokens: list[str], masking: Masking) -> list[str]:
        if masking not in MASKING_LEVELS:
            raise InputError(f"There is no masking level '{masking}'.", f"Use one of: {', '.join(MASKING_LEVELS)}.")
        level = MASKING_LEVELS.index(masking)
        stop_words = self._halves | self._pronouns if level else self._halves
        if "t" in tokens:
            tokens = ["not" if word == "t" and last in _CONTRACTED else word for last, word in pairwise(["", *tokens])]
        tokens = list(filterfalse(stop_words.__contains__, tokens))
        lemmas, levels = self._lemmatise.each(tokens), list(map(self._dropped_from.__getitem__, tokens))
        for at in compress(range(len(tokens) - 1), map(self._pair_starts.__contains__, lemmas)):
            pair = f"{lemmas[at]} {lemmas[at + 1]}"
            if any(mask.names(pair) for mask in self._masks[:level]):
                levels[at] = levels[at + 1] = 0
        kept = list(compress(lemmas, map(level.__lt__, levels)))
        return list(map(_snowball, kept)) if self._stem else kept

    def _first_level(self, token: str) -> int:
        """The first masking level that drops the token."""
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

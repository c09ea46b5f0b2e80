"""The ways in which two items of a bank can be alike. Each measure takes arrays of rows and gives a value a pair."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from medlex.audit.enemies.terms import read_tokens, shared, term_of
from medlex.audit.item import Item
from medlex.audit.item_sets import case_texts
from medlex.core.arrays import Bools, Floats, Ints
from medlex.core.wordlists import load_list
from medlex.vectors.table import WordVectors, unit_rows

# A small bank cannot show that a word is rare, so it is weighed as if it had this many more items.
_UNSEEN_ITEMS = 200
_RARE_KEY = np.log(100)  # One stem in a hundred would have such a key's words by chance.
_NUMERALS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_AGE = re.compile(
    rf"\b(?:(\d{{1,3}}|{'|'.join(_NUMERALS)})\W?(?:(?:year|yr|month|week|day)s?\W?old|y/?o)|aged (\d{{1,3}}))\b",
    re.IGNORECASE | re.ASCII,
)
_OPENING = 250  # characters, within which a stem gives its patient's age
_SEXES = dict.fromkeys(("she", "her", "woman", "girl", "female"), 1) | dict.fromkeys(
    ("he", "his", "him", "man", "boy", "male"), -1
)
_ACTION = (
    "(?:next|best|initial|first) (?:step|best)|what .*next|manage|treat|therap|be (?:done|given|admin)|prophyl|prevent"
    "|intervention|recommend|appropriate|should|prescri"
)
_DIAGNOSIS = r"(?:is|be) (?:the|your|his|her) (?:\w+ ){0,3}diagnosis|(?:which|what) (?:of the following )?diagnos[ei]s"
# The sorts of thing that a question may ask for.
_TASKS = (
    "diagnos|what (?:is it|does .* have)|condition does|suffering",
    _ACTION,
    "caus|etiolog|mechanism|patho|explain|explanation|underl|responsible|account|due to|result of|diagnos|why|reason"
    "|origin|defect|deficien|organism",
    "finding (?:is|would|will)|findings? .*likely|show|seen?\\b|expect|demonstrat|reveal|associated|present in|observ"
    "|additional|found|find\\b",
    "risk|complicat|predispos|develop|danger|adverse|side effect",
    "confirm|test|establish",
    "drug|medicat|medicine|agent|action",
    "arter|vessel|nerve|muscle|structure|located|location|site",
)
# Such a key means something else in every item.
_NO_KEY = re.compile(
    r"(?:all|none|both|neither|any)(?: of .*| the above| are .*)?|true|false|yes|no|(?:both |only )?"
    r"(?:(?:[a-h]|[1-6]|i{1,3}|iv|v)(?:[\s,&+]+(?:and |or |only)?|$))+"
)


class Weighted:
    """Texts as sets of terms, each with a weight that is higher the rarer the term is."""

    def __init__(self, has: sparse.csr_array, weights: Floats) -> None:
        self.has, self.weights = has, weights.astype(np.float32)
        self.weighted = has @ sparse.diags_array(self.weights)
        self.weighted.sort_indices()
        self.totals = has @ self.weights

    def common(self, one: Ints, other: Ints) -> Floats:
        return shared(self.weighted, self.has, one, other)

    def cosine(self, one: Ints, other: Ints) -> Floats:
        return self.common(one, other) / np.maximum(np.sqrt(self.totals[one] * self.totals[other]), 1e-9)

    def both_have(self, one: Ints, other: Ints) -> Bools:
        return (self.totals[one] > 0) & (self.totals[other] > 0)

    def smaller(self, one: Ints, other: Ints) -> Floats:
        return np.maximum(np.minimum(self.totals[one], self.totals[other]), 1e-9)


class Likeness:
    """What is compared of a bank's items. `vectors` are the weighted word vectors of its encoder, if it has any."""

    def __init__(self, items: Sequence[Item], vectors: WordVectors | None) -> None:
        self.items, self._vectors, size = items, vectors, len(items)
        questions = [question_of(item.stem) for item in items]
        keys = ["" if _NO_KEY.fullmatch(item.answer.lower().strip(" .")) else item.answer for item in items]
        wrong = [" ; ".join(text for text in item.options.values() if text != item.answer) for item in items]
        stems = [" ".join([*case_texts(item), item.stem]) for item in items]
        self._tokens = tokens = read_tokens([*stems, *questions, *map(_with_letters, keys), *wrong])
        terms, is_number = tokens.term_matrix(), tokens.is_number
        self.stems, asked, in_key, in_wrong = (terms[part * size : (part + 1) * size] for part in range(4))

        having = np.maximum(self.stems.sum(axis=0), 1)
        everyday = [tokens.terms.get(term_of(word)) for word in load_list(__package__, "everyday_words")]
        common = [term for term in everyday if term is not None]
        having[common] = np.maximum(having[common], (size + _UNSEEN_ITEMS) / 3)
        rarity = np.log((size + _UNSEEN_ITEMS) / having)
        self.words = Weighted(self.stems, rarity**2 * ~is_number)
        self.plain_words = Weighted(self.stems, rarity * ~is_number)
        self.numbers = Weighted(self.stems, rarity * is_number)
        self.questions = Weighted(asked, rarity**2)
        self.keys = Weighted(in_key, np.log((size + _UNSEEN_ITEMS) / np.maximum(in_key.sum(axis=0), 1)) ** 2)
        self.distractors = Weighted(in_wrong, self.keys.weights)
        self.has_worded_key = in_key @ (~is_number).astype(np.float32) > 0
        self.has_rare_key = (in_key @ (rarity * ~is_number)) >= _RARE_KEY
        self.lengths = self.stems @ (~is_number).astype(np.float32)

        lowered = pc.utf8_lower(pa.array(questions, pa.string()))
        self._tasks = np.column_stack([pc.match_substring_regex(lowered, task) for task in _TASKS])
        self.asks_for_action = self._tasks[:, _TASKS.index(_ACTION)]
        self.asks_for_diagnosis = pc.match_substring_regex(lowered, _DIAGNOSIS).to_numpy(zero_copy_only=False)
        numerals = np.flatnonzero(is_number[tokens.term] & (tokens.term_row < size))[::-1]
        values = np.array([float(term) if number else 0 for term, number in zip(tokens.terms, is_number, strict=True)])
        self._ages = np.full(size, np.nan)
        self._ages[tokens.term_row[numerals]] = values[tokens.term[numerals]]
        for row, stem in enumerate(stems):
            if age := _AGE.search(stem, 0, _OPENING):
                said = (age[1] or age[2]).lower()
                self._ages[row] = _NUMERALS.index(said) + 1 if said.isalpha() else int(said)
        stem_words = slice(np.count_nonzero(tokens.row < size))
        self._row, self._word = tokens.row[stem_words], tokens.word[stem_words]
        sex_of_word = np.array([_SEXES.get(word, 0) for word in tokens.words])
        sexed = (sex_of_word != 0)[self._word]
        self._sex = np.sign(np.bincount(self._row[sexed], sex_of_word[self._word[sexed]], size))

    def near_age(self, one: Ints, other: Ints) -> Bools:
        """Tell whether the patients are of nearly one age. A stem that gives none has its first number instead."""
        mine, theirs = self._ages[one], self._ages[other]
        return np.isclose(np.minimum(mine, theirs), np.maximum(mine, theirs), rtol=0.08, atol=2)

    def other_sex(self, one: Ints, other: Ints) -> Bools:
        return self._sex[one] * self._sex[other] < 0

    def other_task(self, one: Ints, other: Ints) -> Bools:
        """Tell whether the questions ask for different sorts of thing, such as a diagnosis and a treatment."""
        mine, theirs = self._tasks[one], self._tasks[other]
        return mine.any(axis=1) & theirs.any(axis=1) & ~(mine & theirs).any(axis=1)

    def same_task(self, one: Ints, other: Ints) -> Bools:
        return (self._tasks[one] & self._tasks[other]).any(axis=1)

    def phrasing(self, one: Ints, other: Ints) -> Floats:
        """Return the cosine of the stems' sets of adjacent words, which is high where sentences were copied."""
        is_wanted = np.zeros(len(self.items), bool)
        is_wanted[one] = is_wanted[other] = True
        is_pair = is_wanted[self._row[1:]] & (self._row[:-1] == self._row[1:])
        bounds = self._row[1:][is_pair].searchsorted(np.arange(len(self.items) + 1, dtype=self._row.dtype))
        # Every two words have a column of their own, so the pairs need not be numbered.
        width, columns = len(self._tokens.words), self._word[:-1][is_pair].astype(np.int64)
        columns *= width
        columns += self._word[1:][is_pair]
        has = sparse.csr_array((np.ones(len(columns), bool), columns, bounds), (len(self.items), width**2 + 1))
        has.sum_duplicates()
        sizes = np.diff(has.indptr).astype(np.float32)
        return shared(has, has, one, other).astype(np.float32) / np.maximum(np.sqrt(sizes[one] * sizes[other]), 1e-9)

    def topic(self, one: Ints, other: Ints, words: Floats) -> Floats:
        """Return the cosine of the items' vectors or, with no vectors, what is usual for this cosine of their words."""
        usual = np.minimum(0.3 + 1.3 * words, 0.95)
        if self._item_vectors is None:
            return usual
        cosines = np.einsum("ij,ij->i", self._item_vectors[one], self._item_vectors[other])
        return np.where(cosines == 0, usual, cosines)

    def states_key(self, teller: int, told: int) -> bool:
        """Tell whether a stem has the terms of another item's key together, and not just after a negation."""
        tokens = self._tokens
        stem, key = (
            tokens.term[slice(*tokens.term_row.searchsorted(np.array([row, row + 1], tokens.term_row.dtype)))].tolist()
            for row in (teller, told + 2 * len(self.items))
        )
        negations = {tokens.terms.get(term_of(word)) for word in ("no", "not", "without", "denies", "negative")}
        return any(
            term in key and set(key) <= set(stem[at : at + len(key) + 1]) and negations.isdisjoint(stem[:at][-4:])
            for at, term in enumerate(stem)
        )

    @cached_property
    def _item_vectors(self) -> Floats | None:
        if not (vectors := self._vectors) or not vectors.words:
            return None
        by_term = np.zeros((len(self._tokens.terms), vectors.dim), np.float32)
        for word, vector in zip(vectors.words[::-1], vectors.matrix[::-1], strict=True):  # The commonest is last.
            if word and (term := self._tokens.terms.get(term_of(word))) is not None:
                by_term[term] = vector
        return unit_rows(self.stems @ by_term)


def question_of(stem: str) -> str:
    """Return the last sentence that has a question mark, or else the last sentence."""
    end = stem.rfind("?")
    before = stem[:end] if end > 0 else stem.rstrip(" .:\"'\n")
    start = max(before.rfind(mark) for mark in (". ", "? ", "\n"))
    return before[start + 1 :]


def _with_letters(key: str) -> str:
    """Keep the "A" of "Vitamin A", which would pass for the article."""
    return re.sub(r"(?<=\w )A\b", "a0", key)

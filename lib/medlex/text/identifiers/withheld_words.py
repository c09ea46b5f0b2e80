"""This decides which words of a corpus must be in no output, from its texts' clues and its words' spread."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import compress, count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field
from scipy import sparse

from medlex.core.arrays import Bools, Doubles, Longs
from medlex.core.config import Settings
from medlex.text.identifiers.masking import Clue
from medlex.text.identifiers.word_kinds import WORD, could_be_name, is_common_name, is_eponym, may_be_code, word_names

_RECORD_NUMBER = re.compile(r"\d{5}|(?:\d\D*){7}")
_RARE_CUE = 0.05  # A word that is cued in a smaller share of its texts was cued by chance.
_USUAL_CUE = 0.3
_MANY_FILLERS, _SOME_FILLERS, _FEW_FILLERS = 12, 5, 3
_PUBLISHED_SHARE = 0.3  # A corpus is taken for notes unless this share of its texts is worded like articles.
_FEW_NOTES = 5  # Among articles, a word is taken to be of notes if it is in this many other texts and in no article.
_MOST_NOTES = 40  # One patient seldom has more notes than this.
SAMPLED_TEXTS, _SAMPLED_TOKENS = 3000, 2000  # Slots are learned from the starts of this many texts.
_CUES, _CAPITALS = (Clue.NAMED, Clue.SUSPECTED, Clue.PROPER), (Clue.UNEXPLAINED, Clue.HEADING)
_NEIGHBOURS = ((-1,), (1,), (-2, -1), (1, 2), (-1, 1))


class PrivacySettings(Settings):
    """These settings say how identifiers are kept out of what `embed` writes."""

    keep_identifiers: bool = Field(
        False, description="Keep names, dates and numbers. Only for a corpus that is public."
    )
    min_patients: int = Field(3, ge=1, description="A word must come from this many patients, where they are known.")
    keep_words: tuple[str, ...] = Field((), description="Words that are never withheld from the vocabulary.")
    withhold_words: tuple[str, ...] = Field((), description="Words that are always withheld, such as local places.")


@dataclass(frozen=True)
class TextBatch:
    """A batch has the tokens and clues of some distinct texts, and the patients whom a column gives for each."""

    tokens: pa.Array
    clues: pa.Array
    patients: Sequence[Set[str]]
    is_sampled: Sequence[bool]


@dataclass(frozen=True)
class WithheldWords:
    """These words may be in no output.

    `names` are people's names, which no phrase or tied label may hold. `rare` words come from too few patients, or
    may be record numbers.
    """

    names: frozenset[str]
    rare: frozenset[str]
    kept: frozenset[str] = frozenset()

    def keeps(self, token: str) -> bool:
        """Say whether a token may be in a vocabulary or any other output."""
        lower = token.lower()
        if lower in self.kept:
            return True
        parts = [lower] if lower.isalpha() else [lower, *WORD.findall(lower.replace("_", " "))]
        return self.names.isdisjoint(parts) and self.rare.isdisjoint(parts) and not _RECORD_NUMBER.search(lower)


def find_withheld(
    batches: Callable[[], Iterable[TextBatch]], column_names: Set[str], settings: PrivacySettings
) -> WithheldWords:
    """Find the words of a corpus to withhold. `column_names` are the words of its columns of names.

    The texts are read up to three times, and their order does not matter.
    Only the distinct words and the sampled texts are held.
    """
    tally = _WordEvidence(batches(), 2 * settings.min_patients)
    names = {word for word in tally.words_with(*_CUES) | column_names if tally.is_name(word, word in column_names)}
    names |= {word for word in tally.words_with(*_CAPITALS) if word in tally.texts and tally.is_unexplained(word)}
    # Once some names are found by their slots, the other words of those names stand out too.
    if found := _Slots(tally, names).fillers(batches()) - names:
        names |= found | _Slots(tally, names | found).fillers(batches())
    rare = {word for word in tally.personal if tally.has_few_patients(word, settings.min_patients)}
    rare |= {word for word in tally.texts if may_be_code(word) and tally.is_of_notes(word)}
    public = {word for word in (names | rare) - column_names if tally.is_of_articles(word)}
    kept, withheld = (frozenset(map(str.lower, words)) for words in (settings.keep_words, settings.withhold_words))
    return WithheldWords((frozenset(names - public) | withheld) - kept, frozenset(rare - public) - kept, kept)


class _WordEvidence:
    """This counts, for each word, the texts that have it and each clue about it, and its sources up to `enough`.

    A source is a patient, or a text whose patient is unknown.
    """

    def __init__(self, batches: Iterable[TextBatch], enough: int) -> None:
        self.enough = enough
        self.clues = Counter[str]()
        self.sample: list[pa.Array] = []
        self._texts_read = 0
        self._patients: dict[str, set[str]] = defaultdict(set)
        numbers, totals = defaultdict[str, int](count().__next__), np.zeros((0, 5), np.int64)
        for batch in batches:
            words, counts = self._count(batch)
            rows = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
            if len(numbers) > len(totals):
                totals = np.pad(totals, ((0, len(numbers)), (0, 0)))
            totals[rows] += counts
        self.texts, self.cased_texts, self.published_texts, self.of_known_patients, self.personal = (
            Counter(dict(compress(zip(numbers, column, strict=True), column)))
            for column in totals[: len(numbers)].T.tolist()
        )

    def words_with(self, *kinds: Clue) -> set[str]:
        """Return the words that have a clue of one of these kinds."""
        return {clue[1:] for clue in self.clues if clue[0] in kinds}

    def _count(self, batch: TextBatch) -> tuple[list[str], Longs]:
        """Return a batch's words, and how many texts of each of the five kinds have them. Add up its other evidence."""
        clues, owners = batch.clues.flatten(), pc.list_parent_indices(batch.clues).to_numpy()
        is_personal = pc.starts_with(clues, Clue.ABOUT_A_PERSON.value).to_numpy(zero_copy_only=False)
        distinct, times = pc.value_counts(clues.filter(~is_personal)).flatten()
        self.clues.update(dict(zip(distinct.to_pylist(), times.to_pylist(), strict=True)))
        texts = np.arange(len(batch.tokens))
        self._texts_read += len(texts)
        self.sample.append(pc.list_slice(batch.tokens.filter(list(batch.is_sampled)), 0, _SAMPLED_TOKENS))

        def has(clue: Clue) -> Bools:
            return np.isin(texts, owners[pc.equal(clues, clue.value).to_numpy(zero_copy_only=False)])

        records = dict(zip(owners[is_personal].tolist(), clues.filter(is_personal).to_pylist(), strict=True))
        patients = [
            given or ({f"\0{records[at][1:]}"} if records.get(at, "")[1:] else set())
            for at, given in enumerate(batch.patients)
        ]
        is_known = np.array(list(map(bool, patients)), bool)
        names_someone = is_known | np.isin(texts, owners[is_personal])
        kinds = np.column_stack([texts >= 0, ~has(Clue.CASELESS), has(Clue.PUBLISHED), is_known, names_someone])

        encoded = pc.utf8_lower(batch.tokens.flatten()).dictionary_encode()
        words, ids = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
        starts = np.append(0, np.cumsum(pc.list_value_length(batch.tokens).to_numpy()))
        held = sparse.csr_array((np.ones(len(ids), bool), ids.copy(), starts), shape=(len(texts), len(words))).tocsc()
        held.sum_duplicates()
        if is_known.any():
            self._add_patients(words, held[is_known], list(filter(None, patients)))
        return words, held.T @ kinds.astype(np.int64)

    def _add_patients(self, words: list[str], held: sparse.csc_array, patients: list[Set[str]]) -> None:
        rows, bounds = held.indices, held.indptr.tolist()
        for at in np.flatnonzero(np.diff(bounds)).tolist():
            if len(found := self._patients[words[at]]) < self.enough:
                for row in rows[bounds[at] : bounds[at + 1]].tolist():
                    found.update(patients[row])
                    if len(found) >= self.enough:
                        break

    def _sources(self, word: str) -> int:
        return len(self._patients.get(word, ())) + self.texts[word] - self.of_known_patients[word]

    def as_term(self, word: str) -> int:
        """Count the texts in which a word stands where a name would not."""
        return self.clues[Clue.TERM + word]

    def in_lower_case(self, word: str) -> int:
        """Return a lower bound on the texts that use capitals, write this word without one, and do not suspect it."""
        not_lower = max(self.clues[Clue.CAPITALISED + word] - self.clues[Clue.NAMED + word], 0)
        return max(self.cased_texts[word] - max(not_lower, self.clues[Clue.SUSPECTED + word]), 0)

    def is_name(self, word: str, is_in_column: bool) -> bool:
        """Say whether a word is a name. A cued word is, unless the corpus also uses it as a term, like Parkinson."""
        named, suspected = self.clues[Clue.NAMED + word], self.clues[Clue.SUSPECTED + word]
        suspected += self.clues[Clue.PROPER + word] if word in self.of_known_patients else 0
        if not (named or suspected or is_in_column):
            return False
        cued, terms, lower = named + suspected, self.as_term(word), self.in_lower_case(word)
        evidence = cued + is_in_column
        is_known = is_eponym(word) or word in word_names()
        least_terms = _USUAL_CUE * cued if named and not is_known else _RARE_CUE * suspected
        if terms >= max(min(2, evidence), least_terms) or lower >= max(suspected, min(3, evidence)):
            return False
        if (is_eponym(word) or not could_be_name(word)) and self.texts[word] > cued:
            return False
        if is_in_column or (named and self.cased_texts[word] and not lower):
            return True
        if named:
            return cued >= _RARE_CUE * (self.texts[word] + named)
        # Capitals raise many suspicions, of Lasix and Salmonella too, so more of them are needed.
        cased = self.cased_texts[word]
        return suspected >= _USUAL_CUE * cased + _RARE_CUE * (self.texts[word] - cased)

    def is_of_notes(self, word: str) -> bool:
        """Say whether a word comes from clinical notes. Any corpus is taken for notes unless it reads like articles."""
        return not self._is_among_articles(word) or (not self.published_texts[word] and self.texts[word] >= _FEW_NOTES)

    def is_of_articles(self, word: str) -> bool:
        """Say whether a word is much used by articles and no text surely names a person by it, as with Africa."""
        is_widely_used = self.published_texts[word] >= _USUAL_CUE * self.texts[word]
        return is_widely_used and self._is_among_articles(word) and not self.clues[Clue.NAMED + word]

    def _is_among_articles(self, word: str) -> bool:
        return word not in self.of_known_patients and self.clues[Clue.PUBLISHED] >= _PUBLISHED_SHARE * self._texts_read

    def is_unexplained(self, word: str) -> bool:
        """Say whether notes write an unknown word with a capital nearly always, and seldom where only a term stands.

        Such a word is taken for the name of a person or a place. A heading or an abbreviation in wide use is not.
        """
        uses = self.clues[Clue.UNEXPLAINED + word] + self.clues[Clue.HEADING + word] * self.is_narrow(word)
        return (
            uses > 0
            and max(self.in_lower_case(word), self.clues[Clue.SURE_TERM + word]) < 2 * _RARE_CUE * uses
            and self.is_of_notes(word)
            and could_be_name(word)
            and not is_eponym(word)
        )

    def is_never_a_term(self, word: str) -> bool:
        """Say whether neither a word's context nor its case ever shows that it is no name."""
        return not (self.as_term(word) or self.in_lower_case(word))

    def is_narrow(self, word: str) -> bool:
        """Say whether a word is in no more notes than a few patients have."""
        if word in self.of_known_patients:
            return self._sources(word) < self.enough
        return self.texts[word] <= _MOST_NOTES

    def has_few_patients(self, word: str, least: int) -> bool:
        """Say whether a word comes from too few patients.

        Twice as many are asked of a word that could be a name, since relatives and strangers share names.
        """
        sources = self._sources(word)
        is_doubtful = could_be_name(word) and self.is_never_a_term(word) and not is_eponym(word)
        if word not in self.of_known_patients:  # Its text only names someone, as an article may.
            return is_doubtful and sources < least
        return sources < (2 * least if is_doubtful and least > 1 else least)


class _Slots:
    """This finds the names that have no cue, by the places that they fill.

    A slot is the place beside one or two given tokens, and its fillers are the words that stand there more than once.
    """

    def __init__(self, tally: _WordEvidence, names: Set[str]) -> None:
        self._words, self._sample = sorted(tally.texts), tally.sample
        self._index = pa.array(self._words, pa.string())

        def flags(test: Callable[[str], bool], among: Bools | None = None) -> Bools:
            """Say which words pass a test. With `among`, the words outside it are not tested, and fail."""
            passes = np.ones(len(self._words), bool) if among is None else among.copy()
            passes[passes] = list(map(test, compress(self._words, passes.tolist())))
            return passes

        self._is_name = flags(names.__contains__)
        self._could_be = self._is_name | flags(could_be_name)
        self._is_strange = self._is_name | flags(tally.is_never_a_term, self._could_be)
        self._is_seed = self._is_name | flags(word_names().__contains__, self._is_strange)
        self._is_seed |= flags(lambda word: is_common_name(word) and not is_eponym(word))
        self._is_narrow = flags(tally.is_narrow, self._is_strange)
        self._is_in_notes = flags(tally.personal.__contains__, self._is_strange)
        self._is_narrow_in_notes = flags(str.isalpha, flags(tally.is_of_notes, self._is_narrow))
        self._is_word = self._could_be | flags(str.isalpha)

    def fillers(self, batches: Iterable[TextBatch]) -> set[str]:
        """Return the words that could be names and mostly stand in slots for names or, in notes, beside a name."""
        if not self._words:
            return set()
        ids, slots = self._read(pa.concat_arrays(self._sample), self._is_word)
        for_names = [self._for_names(ids, own) for own in slots]
        uses, in_slots = np.zeros((2, len(self._words)), np.int64)
        beside_a_name = len(self._words) * (len(self._words) + 3)  # This is the number that `_read` gives that slot.
        for batch in batches if any(map(len, for_names)) or self._is_name.any() else ():
            ids, slots = self._read(batch.tokens, self._could_be)
            before, after, *_ = shapes = list(slots)
            is_in_slot = np.any([np.isin(*both) for both in zip(shapes, for_names, strict=True)], axis=0)
            is_in_slot |= self._is_narrow_in_notes[ids] & ((before == beside_a_name) | (after == beside_a_name))
            uses += np.bincount(ids, minlength=len(uses))
            in_slots += np.bincount(ids[is_in_slot], minlength=len(uses))
        return {self._words[at] for at in np.flatnonzero(in_slots > np.where(self._is_strange, 0.5, 0.9) * uses)}

    def _read(self, lists: pa.Array, is_wanted: Bools) -> tuple[Longs, Iterator[Longs]]:
        """Number the tokens of the wanted words, and their slots of each shape."""
        ids = pc.index_in(pc.utf8_lower(lists.flatten()), self._index).to_numpy().astype(np.int64)
        places = np.arange(len(ids)) + 2 * np.repeat(np.arange(1, len(lists) + 1), pc.list_value_length(lists))
        # Every name counts as one and the same neighbour, and so does the edge of a text.
        name, edge = len(self._words), len(self._words) + 1
        padded = np.full(len(ids) + 2 * len(lists) + 2, edge)
        padded[places] = np.where(self._is_name[ids], name, ids)
        ids, places = ids[is_wanted[ids]], places[is_wanted[ids]]
        return ids, (padded[places + shape[0]] * (edge + 1) + padded[places + shape[-1]] for shape in _NEIGHBOURS)

    def _for_names(self, ids: Longs, slots: Longs) -> Longs:
        """Return those of the tokens' slots that are for names."""
        encoded = pa.array(slots).dictionary_encode()
        size, words = len(encoded.dictionary), len(self._words)
        pairs, uses = np.unique(encoded.indices.to_numpy().astype(np.int64) * words + ids, return_counts=True)
        slot, word = np.divmod(pairs[uses > 1], words)
        fillers = np.bincount(slot, minlength=size)

        def share(flags: Bools) -> Doubles:
            return np.bincount(slot, flags[word], size) / fillers.clip(1)

        seeds, strange = share(self._is_seed), share(self._is_strange)
        of_patients = (fillers >= _MANY_FILLERS) & (seeds >= 0.25) & (share(self._could_be) >= 0.7)
        of_staff = (fillers >= _FEW_FILLERS) & (((seeds >= 0.2) & (strange >= 0.8)) | (share(self._is_in_notes) == 1))
        # Where some are terms and none is a known name, most must be of a few patients, or they could be drugs.
        of_strangers = (fillers >= _MANY_FILLERS) & (strange >= 0.85) & (share(self._is_narrow) >= 0.6)
        of_strangers |= (fillers >= _SOME_FILLERS) & (share(self._is_narrow_in_notes) >= 0.85)
        return encoded.dictionary.to_numpy()[of_patients | of_staff | of_strangers]

"""Which tokens of a stem are negated: cue words with a scope, in the manner of NegEx."""

from medlex.audit.wording import grammar
from medlex.audit.wording.lemmas import Lemmatiser
from medlex.audit.wording.phrases import listed_phrases
from medlex.audit.wording.settings import Lists
from medlex.audit.wording.text import END, Text

_CUE_LISTS = ("negations", "negations_after", "false_negations", "scope_ends")
_OF_VERBS = grammar.words("not never neither")
_FINITE = grammar.words("is are was were has does") | grammar.PRESENTING
_AFTER_NOUN = grammar.words(", . ; of in to or and")


class Negation:
    def __init__(self, lists: Lists, lemmatise: Lemmatiser) -> None:
        self._verbs = lemmatise.verbs
        self._cues = listed_phrases(lists, _CUE_LISTS, lemmatise)

    def negated(self, text: Text) -> list[bool]:
        """One flag a token. A cue is outside its own scope, so "denies" is still something that the stem says."""
        flags = [False] * len(text.words)
        found = list(self._cues.find(text))
        ends = {start for start, _, role in found if role == "scope_ends"}
        false = {at for start, end, role in found if role == "false_negations" for at in range(start, end)}
        cues = {start for start, _, role in found if role == "negations"}
        for start, end, role in found:
            if role == "negations" and start not in false:
                scope = range(end, self._scope_end(text, start, end, ends))
            elif role == "negations_after" and end - 1 not in false and self._looks_back(text, start, end):
                scope = range(self._scope_start(text, start, ends), start)
            else:
                continue
            for at in scope:
                flags[at] = at not in cues
        return flags

    def _scope_end(self, text: Text, cue: int, start: int, ends: set[int]) -> int:
        if text.words[cue] == "non":
            return min(start + 1, len(text.words))
        of_verb = text.words[cue] in _OF_VERBS
        # "denies that he is drinking" negates a whole clause, subject and verb included.
        in_clause = text.word(start) == "that"
        at = start
        while (word := text.word(at)) not in (END, ";", ")") and at not in ends:
            if word == "(":
                at = next((i for i in text.rest_of_sentence(at) if text.words[i] == ")"), at)
            elif word in (",", "and"):
                if self._starts_clause(text, at, of_verb):
                    break
            elif not in_clause and at > start and (word in _FINITE or word in ("he", "she")):
                inverted = text.word(at - 1) == "nor" or text.word(at - 2) == "nor"  # "nor does he drink"
                if not inverted:
                    break
            at += 1
        return at

    def _starts_clause(self, text: Text, joint: int, of_verb: bool) -> bool:
        """Whether a comma or "and" leads to a new statement, rather than to the next item of a negated list."""
        at = grammar.skip_adverbs(text, joint + 1)
        word = text.word(at)
        if word in ("and", "or", "nor"):
            return False
        if word in grammar.SUBJECTS or word in ("with", "now"):
            return True
        in_list = text.words[joint] == "," and self._alternative_follows(text, at)
        if grammar.opens_full_clause(text, at):
            return not (in_list and word in ("have", "had"))
        if in_list:
            # "does not smoke, drinks wine or beer" changes the verb's form; a closing ", or" marks a list anyway.
            closed = any(text.words[i] == "," and text.word(i + 1) == "or" for i in text.rest_of_sentence(at))
            return of_verb and not closed and word.endswith("s") and grammar.is_inflected_verb(text, at, self._verbs)
        if not grammar.is_inflected_verb(text, at, self._verbs):
            # In "no fever and a soft abdomen" the article starts afresh.
            return text.words[joint] == "and" and word in ("a", "an") and text.word(joint - 1) != ","
        if of_verb:
            return True
        return text.word(at + 1) not in _AFTER_NOUN if word.endswith("s") else grammar.has_object(text, at)

    @staticmethod
    def _alternative_follows(text: Text, start: int) -> bool:
        for at in text.rest_of_sentence(start):
            word = text.words[at]
            if word in ("or", "nor"):
                return not text.word(at + 1)[0].isdigit() and text.word(at + 1) not in ("two", "three", "more", "so")
            if word in ("and", "but", ";"):
                break
        return False

    @staticmethod
    def _looks_back(text: Text, start: int, end: int) -> bool:
        """Not so in "is negative for cocaine", "Lungs: no wheeze" or "with free fluid"."""
        if text.words[start] == "free":
            return text.source[text.spans[start][0] - 1 : text.spans[start][0]] in ("-", "‐", "‑")
        if text.words[start] == ":":
            return text.word(end) in (END, ",", ";")
        return text.word(end) != "for"

    @staticmethod
    def _scope_start(text: Text, cue: int, ends: set[int]) -> int:
        if text.words[cue] == "free":
            return max(cue - 1, 0)
        at = cue
        plural = text.words[cue] in ("are", "were")
        while (word := text.word(at - 1)) not in (END, ";", ":") and at - 1 not in ends:
            if word in _FINITE or word in grammar.SUBJECTS or (word in (",", "and") and not plural):
                break
            if word in (",", "and") and _has_verb_before(text, at - 1):
                break
            at -= 1
        return at


def _has_verb_before(text: Text, joint: int) -> bool:
    return any(
        word in grammar.AUXILIARIES or word in grammar.SUBJECTS or word in grammar.PRESENTING or word == "shows"
        for word in text.words[text.sentence_start(joint) : joint]
    )

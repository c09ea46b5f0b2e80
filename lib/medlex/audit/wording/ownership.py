"""Which tokens of a stem are about someone other than the patient."""

import re
from collections.abc import Iterator

from medlex.audit.wording import grammar
from medlex.audit.wording.lemmas import Lemmatiser
from medlex.audit.wording.phrases import listed_phrases
from medlex.audit.wording.settings import Lists
from medlex.audit.wording.text import END, Text

_HE = "he his him man boy male gentleman father dad husband boyfriend brother son uncle nephew grandfather grandson"
_SHE = "she her woman girl female lady mother mom mum wife girlfriend sister daughter aunt niece grandmother"
_PRONOUN = dict.fromkeys(_HE.split(), "he") | dict.fromkeys(_SHE.split(), "she")
_BEFORE_SUBJECT = grammar.CONJUNCTIONS | {END, ",", ";", ":", "("}
_QUANTITIES = grammar.words("one two three four both all some several many none most each")
_CHILD_AGE = re.compile(r"(?:\d|1[0-5])(?:\.\d)?")
_RELATIVES = grammar.words("who whose")


class Ownership:
    def __init__(self, lists: Lists, lemmatise: Lemmatiser) -> None:
        self._verbs = lemmatise.verbs
        self._people = frozenset(map(lemmatise, lists["other_people"]))
        self._reporting = frozenset(map(lemmatise, lists["reporting_verbs"]))
        self._histories = listed_phrases(lists, ["other_histories"], lemmatise)

    def of_others(self, text: Text) -> list[bool]:
        """One flag a token. The noun for the other person is not flagged: to have a wife is said of the patient."""
        flags = [False] * len(text.words)
        scopes = [range(end, self._history_end(text, end)) for _, end, _ in self._histories.find(text)]
        people = [at for at, lemma in enumerate(text.lemmas) if lemma in self._people]
        patient = {text.lemmas[at] for at in people if self._is_patient(text, at)}
        patient |= self._patient_as_kin(text, {text.lemmas[at] for at in people})
        for at in people:
            if text.lemmas[at] not in patient:
                scopes.extend(self._scopes(text, at))
        for scope in scopes:
            for at in scope:
                flags[at] = True
        return flags

    @staticmethod
    def _patient_as_kin(text: Text, people: set[str]) -> set[str]:
        """What a relative calls the patient: a child is "her son", and a woman whose husband speaks is "his wife"."""
        kin = set()
        if "old" in text.words and people & {"son", "daughter"}:
            old = text.words.index("old")
            number, unit = text.word(old - 2), text.lemma(old - 1)
            if unit in ("hour", "day", "week", "month") or (unit == "year" and _CHILD_AGE.fullmatch(number)):
                kin |= {"son", "daughter"}
        if people >= {"husband", "wife"}:
            first = next(_PRONOUN[lemma] for lemma in text.lemmas if lemma in _PRONOUN)
            kin.add("husband" if first == "he" else "wife")
        return kin

    @staticmethod
    def _is_patient(text: Text, at: int) -> bool:
        """In the first sentence: "A 30-year-old mother of two comes", or "A woman brings her son"."""
        before = text.lemmas[:at]
        if at > 20 or END in before:
            return False
        if "bring" in before[-8:] and "by" not in before and text.word(before.index("bring") - 1) not in ("is", "was"):
            return True
        if before[:1] not in (["a"], ["an"]) or grammar.POSSESSIVES.intersection(before):
            return False
        opening = not (grammar.PREPOSITIONS | grammar.AUXILIARIES).intersection(before)
        return opening and "bring" not in text.lemmas[at : at + 6]

    def _scopes(self, text: Text, noun: int) -> Iterator[range]:
        lead = self._lead(text, noun)
        after = noun + 1 + (text.word(noun + 1) == ",")
        if self._is_subject(text, lead, noun):
            yield range(noun + 1, self._statement_end(text, noun, noun + 1))
        elif text.word(after) in _RELATIVES:
            yield range(after, self._statement_end(text, noun, after + 1, aside=True))
        elif text.word(noun + 1) in (",", "(") and text.word(noun + 2) in ("a", "an"):
            yield range(noun + 2, self._phrase_end(text, noun + 3))
        elif text.word(noun + 1) == "'s" or (text.word(noun + 1) == "with" and text.lemma(lead) in ("have", "has")):
            yield range(noun + 2, self._phrase_end(text, noun + 2))
        if text.word(lead) == "in" and text.lemma(lead - 1) not in self._verbs:
            yield range(self._phrase_start(text, lead), lead)

    def _lead(self, text: Text, noun: int) -> int:
        """The position of the token before the noun phrase."""
        at = noun - 1
        determined = False
        while at > noun - 9:
            word = text.word(at)
            if word == "of" and text.word(at - 1) in _QUANTITIES:
                return at - 2
            if word in _BEFORE_SUBJECT or word in grammar.PREPOSITIONS or word in grammar.AUXILIARIES:
                break
            if determined and word not in _QUANTITIES:
                break
            determined = word in grammar.ARTICLES or (word in grammar.POSSESSIVES and word != "'s")
            at -= 1
        return at

    def _is_subject(self, text: Text, lead: int, noun: int) -> bool:
        if text.word(lead) not in _BEFORE_SUBJECT and text.lemma(lead) not in self._reporting:
            return False
        if text.word(lead) == "as":
            return False
        if text.word(noun + 1) == ":":
            return True
        opens_sentence = text.word(lead) == END
        for at in text.rest_of_sentence(noun + 1):
            word = text.words[at]
            if word in grammar.AUXILIARIES or grammar.is_inflected_verb(text, at, self._verbs):
                return opens_sentence or text.words[at - 1] not in ("and", ",")
            if text.lemmas[at] in self._verbs and text.words[at - 1] != text.lemmas[at - 1]:
                return True  # "his parents smoke"
            if word in grammar.SUBJECTS or (not opens_sentence and (word in grammar.PREPOSITIONS or at > noun + 4)):
                break
        return False

    def _statement_end(self, text: Text, noun: int, start: int, aside: bool = False) -> int:
        """A statement about someone runs until they report something, or the patient is the subject again."""
        theirs = self._own_pronoun(text, noun)
        at = start
        while at < len(text.words):
            word = text.words[at]
            if word == END:
                if theirs is None or text.word(at + 1) != theirs:
                    break
            elif text.lemmas[at] in self._reporting and text.word(at - 1) not in grammar.ARTICLES:
                if text.word(at + 1) != "to" or text.word(at + 2) not in ("have", "be"):  # not "was found to have"
                    return at + 1
            elif word in ("he", "she", "him"):
                if _PRONOUN[word] != theirs and not (text.word(at - 1) == "when" and text.word(at + 1) == "was"):
                    break
            elif word in ("his", "her"):
                if text.word(at - 1) in _BEFORE_SUBJECT and _PRONOUN[word] != theirs:
                    break
            elif word in ("patient", ";") or (aside and text.word(at - 1) == "," and self._resumes(text, at)):
                break
            at += 1
        return at

    @staticmethod
    def _resumes(text: Text, at: int) -> bool:
        word = text.words[at]
        return word in grammar.PRESENTING or word in grammar.AUXILIARIES or word in ("for", "because", "with", "after")

    @staticmethod
    def _own_pronoun(text: Text, noun: int) -> str | None:
        """The pronoun that can mean only this person, as "he" does after "her husband"."""
        theirs = _PRONOUN.get(text.lemmas[noun])
        owners = [word for word in text.words[max(noun - 3, 0) : noun] if word in ("his", "her")]
        patients = next((_PRONOUN[word] for word in owners or text.words[:noun] if word in _PRONOUN), theirs)
        return theirs if theirs != patients else None

    def _history_end(self, text: Text, start: int) -> int:
        at = start
        while (word := text.word(at)) not in (END, ";", "but", "he", "she", "patient", "personal"):
            if word in grammar.PRESENTING or (word == "is" and text.word(at + 1) in ("brought", "admitted", "seen")):
                break
            if word in (",", "and") and at > start + 1 and self._new_statement(text, at + 1):
                break
            at += 1
        return at

    def _new_statement(self, text: Text, at: int) -> bool:
        if grammar.opens_full_clause(text, at):
            return True
        return grammar.is_inflected_verb(text, at, self._verbs) and text.word(at + 1) not in (",", END, "and", "in")

    @staticmethod
    def _phrase_end(text: Text, at: int) -> int:
        while (word := text.word(at))[-1].isalnum() and word not in grammar.CONJUNCTIONS:
            if word != "of" and (word in grammar.PREPOSITIONS or word in grammar.AUXILIARIES):
                break
            at += 1
        return at

    @staticmethod
    def _phrase_start(text: Text, at: int) -> int:
        while (word := text.word(at - 1))[-1].isalnum():
            if word in grammar.PREPOSITIONS or word in grammar.AUXILIARIES or word in grammar.SUBJECTS:
                break
            at -= 1
        return at

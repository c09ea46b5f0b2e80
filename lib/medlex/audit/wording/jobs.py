"""The patient's own job. A title counts only in a frame that gives it to the patient, such as "works as a ..."."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from medlex.audit.wording.concepts import Concept, concept_phrases
from medlex.text import grammar
from medlex.text.lemmas import Lemmatiser
from medlex.text.phrases import Lists, Phrases, WordSet
from medlex.text.tokens import END, Text

_WORK = grammar.words("work employ employment job career occupation profession")
_COPULAS = grammar.words("is was be been being became 's")
_AGE = grammar.words("old yo o")
_RETIRED = grammar.words("retired former ex")
_PAST = _RETIRED | grammar.words("retire retirement formerly fire unemployed")
_CUES = _WORK | _COPULAS | _AGE | _RETIRED | {"by"}
_SAID_OF_PATIENT = grammar.words("he she who patient and but man woman has had to")
_ANY_WORKER = grammar.words("worker employee staff hand member job work")
_AGENT_ENDINGS = ("er", "or", "ist", "ian", "ant", "smith", "man", "wright")
_SURE_AGENT_ENDINGS = ("ist", "ician", "smith", "wright", "maker", "keeper", "worker", "grapher", "monger")
_SEEN = grammar.words("brought admitted referred seen evaluated found rushed hospitalized hospitalised")
_LONGEST_TITLE = 6


class Job(NamedTuple):
    start: int
    end: int
    concept: str | None


def is_current(text: Text, job: Job) -> bool:
    """Tell whether the patient still has a job. "Retired", "used to be" and a bare "worked as" rule that out."""
    start = text.sentence_start(job.start)
    if not _PAST.isdisjoint(text.lemmas[start : text.rest_of_sentence(job.start).stop]):
        return False
    before = text.words[max(start, job.start - 9) : job.start]
    return "used" not in before and ("has" in before or {"worked", "was", "had"}.isdisjoint(before))


class JobReader:
    def __init__(self, concepts: Mapping[str, Concept], lists: Lists, lemmatise: Lemmatiser) -> None:
        self._titles = concept_phrases(concepts, "titles", lemmatise)
        self._workplaces = concept_phrases(concepts, "workplaces", lemmatise)
        self._not_jobs = WordSet(lists["not_jobs"] | lists["other_people"], lemmatise)
        self._person = lists["gender_terms"] | {"patient"}
        self._breaks = lists["stop_words"] | grammar.PRESENTING | grammar.PREPOSITIONS | grammar.ADVERBS
        self._verbs = lemmatise.verbs

    def find(self, text: Text, negated: list[bool], of_others: list[bool], does: Callable[[int], bool]) -> list[Job]:
        """Return the jobs in reading order.

        `does` tells whether a token is a finite verb whose subject is the patient.
        """
        jobs = {job for job in self._opening(text) if not of_others[job.start]}
        for at, word in enumerate(text.words):
            if (word in _CUES or text.lemmas[at] in _WORK) and not of_others[at]:
                job = self._after_cue(text, at, does)
                if not job or of_others[job.start] or self._about_staff(text, at):
                    continue
                # "cannot do her job as a nurse" still says that she is one.
                if not (negated[at] or negated[job.start]) or text.word(at - 1) in ("his", "her", "their"):
                    jobs.add(job)
        # Two frames may reach one title, as in "is a retired welder".
        by_end = {job.end: job for job in sorted(jobs, key=lambda job: (job.concept is not None, job[:2]))}
        return sorted(by_end.values(), key=lambda job: job[:2])

    def _opening(self, text: Text) -> Iterator[Job]:
        """Yield a listed job by which the stem introduces its patient, as in "A farmer comes to the clinic"."""
        if text.word(0) in ("a", "an"):
            start, end = self._noun_phrase(text, 1)
            seen = text.word(end) in ("is", "was") and text.word(end + 1) in _SEEN
            if seen or (text.word(end) in grammar.PRESENTING and text.word(end + 1) in ("to", "with", "of", "for")):
                job = self._title(text, start, end)
                if job and job.concept:
                    yield job

    def _after_cue(self, text: Text, at: int, does: Callable[[int], bool]) -> Job | None:
        word = text.words[at]
        if text.lemmas[at] in _WORK:
            is_persons = text.lemmas[at] != "work" or self._person_works(text, at) or does(at)
            return self._after_work(text, at) if is_persons else None
        if word in _AGE:
            return self._after_age(text, at)
        if word == "by":
            if text.word(at + 1) not in ("trade", "profession", "occupation"):
                return None
            start = at
            while self._in_phrase(text, start - 1) and at - start < 3:
                start -= 1
            return self._title(text, start, at, sure=True)
        if word in _RETIRED:
            if text.word(at + 1) in ("as", "from"):
                return self._after_work(text, at)
            if text.word(at - 1) in grammar.POSSESSIVES or text.word(at - 2) in grammar.PREPOSITIONS - {"as"}:
                return None
            job = self._title(text, *self._noun_phrase(text, at + 1), likely=word == "retired")
            return job if job and (job.concept or word == "retired") else None
        subject = text.word(grammar.skip_adverbs(text, at - 1, -1))
        article = grammar.skip_adverbs(text, at + 1)
        if subject == "to" and text.word(at - 2) != "used":
            return None  # "wants to be a pilot"
        if text.word(article) in ("a", "an") and (subject in _SAID_OF_PATIENT or does(at)):
            start, end = self._noun_phrase(text, article)
            if text.word(end) != "of" or self._listed(self._titles, text, start, end):
                return self._title(text, start, end, likely=subject in ("he", "she", "patient"))
        return None

    def _after_age(self, text: Text, at: int) -> Job | None:
        """Return the job that follows an age, as in "A 45-year-old welder" and "A 45-year-old man, a welder, ..."."""
        if text.word(at) == "old" and text.lemma(at - 1) not in ("year", "yr", "y"):
            return None
        before = text.lemmas[text.sentence_start(at) : at]
        if "by" in before or "old" in before or {"his", "her"}.intersection(before):
            return None
        start, end = self._noun_phrase(text, at + 1)
        while True:
            job = self._title(text, start, end, likely=True)
            if job or text.word(end) != "," or end > at + 10:
                return job or self._in_apposition(text, end)
            start, end = self._noun_phrase(text, end + 1)
            if start == end or (text.word(start - 1) == "," and text.word(end) in (END, "of")):
                return None

    def _in_apposition(self, text: Text, start: int) -> Job | None:
        """Return a listed title between commas, before the verb: "A man with no allergies, a welder, ..."."""
        for at in text.rest_of_sentence(start):
            if text.words[at] in grammar.AUXILIARIES or text.words[at] in grammar.PRESENTING:
                break
            if text.words[at] == "," and text.word(at + 1) in ("a", "an"):
                job = self._title(text, *self._noun_phrase(text, at + 1))
                if job and job.concept:
                    return job
        return None

    def _after_work(self, text: Text, cue: int) -> Job | None:
        word = text.words[cue]
        if word == "work" and text.word(cue - 1) in ("blood", "lab", "laboratory", "dental"):
            return None
        if text.word(cue + 1) in ("up", "out"):
            return None
        if text.word(cue + 1) == ":" or (word in ("job", "occupation", "profession") and text.word(cue + 1) == "is"):
            sure = word == "occupation" or text.word(cue + 2) in ("a", "an")
            return self._title(text, *self._noun_phrase(text, cue + 2), sure=sure)
        place = None
        for at in text.rest_of_sentence(cue + 1):
            link = text.words[at]
            if at > cue + 9 or link in grammar.SUBJECTS or link in grammar.AUXILIARIES or link in grammar.PRESENTING:
                break
            if link == "as":
                if text.word(at + 1) not in ("well", "much", "usual", "needed") and text.word(at - 1) != "such":
                    sure = at == cue + 1 or text.word(at + 1) in ("a", "an")
                    return self._title(text, *self._noun_phrase(text, at + 1), sure=sure) or place
            elif link in grammar.CONJUNCTIONS or link in (",", ";", "who", "which", "where"):
                break
            elif link in ("in", "at", "on", "for", "by", "from") and not (place and place.concept):
                habitual = word in ("works", "worked", "employed", "job") and at == cue + 1 and link in ("in", "at")
                place = self._workplace(text, at + 1, habitual) or place
        return place or self._listed(self._workplaces, text, cue + 1, min(cue + 2, len(text.words)))

    @staticmethod
    def _person_works(text: Text, cue: int) -> bool:
        """Tell whether the subject of "works" can be a person, unlike that of "a drug that works as an agonist"."""
        subject = text.lemma(grammar.skip_adverbs(text, cue - 1, -1))
        return subject not in ("that", "which", "it", "drug", "medication", "agent", "enzyme", "hormone", "toxin")

    def _about_staff(self, text: Text, cue: int) -> bool:
        """Tell whether the sentence's subject is the reader or a professional at work, as in "A researcher working
        ...".
        """
        first = text.sentence_start(cue)
        if text.word(first) == "you":
            return not {"he", "she", "who", "old"}.intersection(text.words[first : cue + 1])
        start, end = self._noun_phrase(text, first)
        if text.word(first) not in grammar.ARTICLES:
            return False
        if end > cue or _AGE.intersection(text.words[first : cue + 1]):
            return False
        staff = text.lemma(end - 1) in ("resident", "student", "investigator", "group", "team", "company")
        return staff or self._listed(self._titles, text, start, end) is not None

    def _in_phrase(self, text: Text, at: int) -> bool:
        word = text.word(at)
        return word == "'s" or (word[0].isalpha() and word not in self._breaks)

    def _noun_phrase(self, text: Text, start: int) -> tuple[int, int]:
        if text.word(start) in grammar.ARTICLES or text.word(start) in ("his", "her", "their"):
            start += 1
        end = start
        while end - start < _LONGEST_TITLE and self._in_phrase(text, end):
            is_verb = text.lemma(end) in self._verbs and text.word(end) != text.lemma(end)
            if end > start and is_verb and (grammar.has_object(text, end) or text.lemma(end - 1).endswith("er")):
                break
            end += 1
        return start, end

    def _title(self, text: Text, start: int, end: int, sure: bool = False, likely: bool = False) -> Job | None:
        """Return the job that a noun phrase names.

        One on no list needs a `sure` frame, or a `likely` one and its ending.
        """
        while start < end - 1 and (text.words[start] in self._person or text.words[start] in _RETIRED):
            start += 1
        if start >= end or any(lemma in ("student", "avid", "keen", "amateur") for lemma in text.lemmas[start:end]):
            return None
        head = text.lemmas[end - 1]
        job = self._listed(self._titles, text, start, end)
        if head in _ANY_WORKER and not (job and job.end == end):
            place = self._listed(self._workplaces, text, start, end - 1)
            job = Job(place.start, end, place.concept) if place else job
        if job and text.word(job.end) == "'s":
            job = None  # "a farmer's wife"
        if job and (
            job.end == end or head in self._person or head in _ANY_WORKER or sure or head not in self._not_jobs
        ):
            return job
        if head in self._not_jobs or head in self._person:
            return None
        if not sure and (text.words[end - 1] != head or head in self._verbs):
            return None
        if sure or (likely and head.endswith(_AGENT_ENDINGS)) or head.endswith(_SURE_AGENT_ENDINGS):
            return Job(start, end, None)
        return None

    def _workplace(self, text: Text, start: int, habitual: bool) -> Job | None:
        own = text.word(start) in grammar.POSSESSIVES
        start, end = self._noun_phrase(text, start)
        if start == end:
            return None
        job = self._listed(self._workplaces, text, start, end)
        if job and not (own and not habitual and text.lemmas[end - 1] != "farm"):
            return job
        unlisted = habitual and text.words[start].isalpha() and text.lemmas[end - 1] not in self._not_jobs
        return Job(start, end, None) if unlisted else None

    @staticmethod
    def _listed(phrases: Phrases[str], text: Text, start: int, end: int) -> Job | None:
        """Return the last and longest match, since an English noun phrase ends with its head."""
        best = max(phrases.find(text, start, end), key=lambda match: (match[1], -match[0]), default=None)
        return Job(*best) if best else None

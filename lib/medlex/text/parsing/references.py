"""Whom each pronoun of a stem stands for, and who is the subject of each clause."""

from medlex.text import grammar
from medlex.text.parsing.clauses import QUOTES, Clause
from medlex.text.parsing.people import Person, Reference, find_named_people
from medlex.text.parsing.scopes import ParsedStem
from medlex.text.patients.reader import read_people
from medlex.text.tokens import END

PRONOUNS = (
    dict.fromkeys(grammar.words("he him his himself"), "male")
    | dict.fromkeys(grammar.words("she her hers herself"), "female")
    | dict.fromkeys(grammar.words("they their"), "plural")
    | dict.fromkeys(grammar.words("i me my we"), "speaker")
)
FEELINGS = grammar.words(
    "worry concern afraid anxious upset fear scare frightened distraught frustrated nervous unsure"
)

_PARENTS = grammar.words("mother father mom mum dad parent parents stepmother stepfather")
_BLOOD_KIN = _PARENTS | grammar.words("sister brother sibling grandmother grandfather aunt uncle")
_CHILDREN = grammar.words("son daughter child baby infant stepson stepdaughter")
_SPOUSES = grammar.words("husband wife partner spouse boyfriend girlfriend fiance fiancee")
# What a relative calls the patient, by what the stem calls that relative.
_CONVERSES = ((_PARENTS, _CHILDREN), (_CHILDREN, _PARENTS), (_SPOUSES, _SPOUSES))
# A young child is not the subject of these, nor the owner.
_ADULT_ONLY = grammar.words(
    "smoke smoker cigarette work job employ drive pregnancy pregnant prenatal antenatal breastfeed gestation labor"
    " labour trimester alcohol beer wine cocaine heroin marijuana husband wife boyfriend girlfriend son daughter"
    " child baby unemployed divorced afford gravida"
)
_CHART = grammar.words("temperature vital blood pulse heart medical past medication height weight bmi symptom physical")
_CARE = grammar.words("order prescribe recommend suspect perform examine palpate auscultate administer decide refer")
_AFTER_OBJECT = (
    grammar.PREPOSITIONS
    | grammar.CONJUNCTIONS
    | grammar.SUBORDINATORS
    | grammar.DETERMINERS
    | grammar.SUBJECTS
    | grammar.AUXILIARIES
    | grammar.words("up down out off away again here today yesterday tonight how what why not awake alone around nor")
)
_ENDS_SUBJECT = grammar.PREPOSITIONS | grammar.RELATIVES | {",", "(", END}
YOUNG_CHILD = 10


class References:
    """Every reference to a person, by the position of its head. A pronoun is the patient's unless shown otherwise."""

    def __init__(self, stem: ParsedStem, others: frozenset[str], reporting: frozenset[str]) -> None:
        self._text, self._clauses, self._reporting = stem.text, stem.clauses, reporting
        text, people = stem.text, read_people(stem.text.source)
        self.patient = Person("patient", gender=people.patient.gender)
        years = people.patient.age_years
        self.is_young_child = people.patient.age_band == "0-5" or (years is not None and years < YOUNG_CHILD)
        self._is_too_young_to_tell = people.patient.age_band == "0-5"
        named = {found.head: found for found in find_named_people(text, people, self.patient, others)}
        introduced = (found.start for found in named.values() if found.person is self.patient)
        self._introduced = next(introduced, 0) if people.introduction else 0
        self.by_head: dict[int, Reference] = {}
        self._by_end: dict[int, Reference] = {}
        self._latest: dict[str | None, Reference] = {}
        self._speaker = self.patient
        for at, word in enumerate(text.words):
            if at in named:
                self._add(self._as_seen_by_relative(named[at]))
            elif word in PRONOUNS and self._is_pronoun(at):
                if found := self._resolve(at):
                    self._add(found)
            elif word in QUOTES and at and self._latest and text.gap_before(at):
                self._speaker = self._main_subject(at - 1) or self._speaker

    def subject(self, clause: Clause) -> Person | None:
        """Return who the clause is about: its subject, or the subject's owner. None if the subject is a thing."""
        text = self._text
        if clause.kind == "relative" and clause.subject == clause.start:
            antecedent = self.ending_at(clause.start - (text.word(clause.start - 1) == ","))
            if text.words[clause.start] in ("who", "that"):
                if antecedent or text.words[clause.start] == "that":
                    return antecedent.person if antecedent else None
                return self.subject(clause.parent) if clause.parent else None
            found = antecedent.person if antecedent and text.words[clause.start] == "whose" else None
        else:
            found = None
        stop = clause.verbs[0] if clause.verbs else len(text.words)
        for at in text.rest_of_sentence(
            clause.subject + (clause.kind == "relative" and clause.subject == clause.start)
        ):
            word = text.words[at]
            is_part = word == "of" and (text.word(at - 1) in grammar.QUANTITIES or found is None)
            if at >= stop or (word in _ENDS_SUBJECT and not is_part and at not in self.by_head and found):
                break
            if word in _ENDS_SUBJECT and not is_part and word != ",":
                break
            if word in ("and", "nor") and found is self.patient and text.word(at - 1) != "'s":
                break  # "He and his wife drink"
            if at in self.by_head:
                found = self.by_head[at].person
        return found

    def is_done_by_patient(self, verb: int) -> bool:
        """Tell whether the patient is this verb's subject, and not only the subject's owner, as in "his goal is"."""
        clause = self._clauses.at(verb)
        first = self.by_head.get(clause.subject)
        is_owner = self._text.word(verb - 2) == "'s" or (first is not None and self.is_possessive(first.head))
        return self._clauses.is_finite(verb) and not is_owner and self.subject(clause) is self.patient

    def ending_at(self, position: int) -> Reference | None:
        return self._by_end.get(position)

    def is_possessive(self, at: int) -> bool:
        """Tell whether the reference with this head owns the noun after it. "Her" may also be an object."""
        text = self._text
        word, following = text.words[at], text.word(at + 1)
        if word == "her":
            return following[0].isalnum() and following not in _AFTER_OBJECT
        return word in ("his", "their", "my") or following in ("'s", "'")

    def _add(self, found: Reference) -> None:
        self.by_head[found.head] = self._by_end[found.end] = found
        if found.person is not self.patient:
            self._latest["plural" if found.person.is_plural else found.person.gender] = found

    def _is_pronoun(self, at: int) -> bool:
        """Tell whether the word is a pronoun here, which it is not in "bundle of His", "HER-2" or "type I"."""
        text = self._text
        if text.words[at] == "i":
            return text.word(at + 1) in ("'m", "'ve", "'d", "'ll") or self._clauses.is_finite(at + 1)
        is_name = text.word(at - 2) == "bundle" or text.word(at + 1) in ("bundle", "purkinje", "neu")
        return not is_name and not (text.word(at + 1) == "2" and text.written(at).isupper())

    def _as_seen_by_relative(self, found: Reference) -> Reference:
        """Point a relative's word for the patient at the patient.

        The patient is "his wife" when her husband speaks, and "her father" when his daughter does.
        """
        owner, person = self.by_head.get(found.start), found.person
        if not owner or owner.person is self.patient or person is self.patient or person.is_plural:
            return found
        is_converse = any(owner.person.noun in theirs and person.noun in ours for theirs, ours in _CONVERSES)
        if is_converse and (person.gender is None or self.patient.gender in (None, person.gender)):
            return found._replace(person=self.patient, is_sure=owner.is_sure)
        return found

    def _resolve(self, at: int) -> Reference | None:
        gender, patient = PRONOUNS[self._text.words[at]], self.patient
        if gender == "speaker":
            return Reference(at, at, at + 1, self._speaker)
        if gender == "plural":
            person = patient if patient.gender == "other" else self._group(at)
            return Reference(at, at, at + 1, person, False) if person else None
        rival = self._rival(gender, at)
        if rival is None:
            if patient.gender is None and not self._introduced:
                patient.gender = gender
            return Reference(at, at, at + 1, patient, patient.gender in (None, gender))
        if at < self._introduced or patient.gender not in (None, gender):
            return Reference(at, at, at + 1, rival.person, rival.person.gender == gender)
        is_rival, is_sure = self._weigh(at, rival)
        return Reference(at, at, at + 1, rival.person if is_rival else patient, is_sure)

    def _group(self, at: int) -> Person | None:
        """Return whom "they" stands for, unless the patient may be among them: "He has a partner, and they use
        condoms".
        """
        group = self._latest.get("plural")
        if not group or not self._is_near(group, at) or group.person.noun in ("partner", "couple"):
            return None
        is_latest = all(found.head <= group.head for found in self._latest.values() if found.person.role == "other")
        is_apart = self._is_topic(group) or self.is_young_child or group.person.noun == "parents"
        return group.person if is_latest and is_apart else None

    def _rival(self, gender: str, at: int) -> Reference | None:
        """Return the latest other person whom the pronoun fits. One of known gender comes first unless far behind."""
        known, unknown = self._latest.get(gender), self._latest.get(None)
        if known and unknown and unknown.head > known.head and not self._is_near(known, at):
            return unknown if unknown.person.role == "other" and self._is_near(unknown, at) else known
        return known or unknown

    def _is_near(self, found: Reference, at: int) -> bool:
        """Tell whether a reference is in the sentence of this position or in the one before."""
        text = self._text
        start = text.sentence(at).start
        return found.head >= text.sentence(max(start - 1 - (text.word(start - 2) in QUOTES), 0)).start

    def _main_subject(self, at: int) -> Person | None:
        clause = self._clauses.at(at)
        return self.subject(clause.ancestors[-1] if clause.parent else clause)

    def _weigh(self, at: int, rival: Reference) -> tuple[bool, bool]:
        """Tell whether a pronoun that fits both the patient and a rival is the rival's, and whether that is sure."""
        text, person = self._text, rival.person
        word = text.words[at]
        following = text.lemmas[at + 1 : text.rest_of_sentence(at).stop][:6]
        is_possessive, is_near = self.is_possessive(at), self._is_near(rival, at)
        said = following[:2] if is_possessive else following if word in ("he", "she") else []
        if self.is_young_child and person.role == "other" and not _ADULT_ONLY.isdisjoint(said):
            return True, False
        if not is_near:
            return False, True
        clause = self._clauses.at(at)
        if word in ("he", "she"):
            return self._weigh_subject(at, clause, rival)
        subject = self.subject(clause) if clause.verbs and at > clause.verbs[0] else None
        if word.endswith("self"):
            return self.subject(clause) is person, True
        if word == "hers" or (word == "his" and text.word(at - 1) == "of" and rival.end == at - 1):
            return False, text.word(at - 1) == "of"  # "a friend of his"
        if not is_possessive:
            return False, subject is person or subject is None or person.role == "clinician"
        if any(person.noun in theirs and not ours.isdisjoint(following[:1]) for theirs, ours in _CONVERSES[:2]):
            return subject is person, False
        if person.noun in _BLOOD_KIN and not _BLOOD_KIN.isdisjoint(following[:2]) and subject is not person:
            return False, True  # relatives are listed from the patient's side: "his sister and his brother"
        if subject is person and person.role == "other":
            has_reported = any(lemma in self._reporting for lemma in text.lemmas[clause.subject : at][-12:])
            is_kin = not _PARENTS.isdisjoint(following[:1])
            return not has_reported and not is_kin, False
        is_charted = not _CHART.isdisjoint(following[:2]) or text.lemma(at + 1) in _PARENTS
        return False, is_charted or not self._is_topic(rival)

    def _weigh_subject(self, at: int, clause: Clause, rival: Reference) -> tuple[bool, bool]:
        text, person = self._text, rival.person
        predicate = self.predicate(at)
        is_topic = self._is_topic(rival)
        if person.role == "clinician":
            is_care = predicate in _CARE or predicate in ("note", "notice", "explain", "observe", "find")
            return is_topic and is_care, not is_topic
        if predicate in self._reporting or predicate in FEELINGS:
            # One who brings or speaks for the patient goes on speaking: "Her mother is here. She is worried."
            in_sentence = rival.head >= text.sentence(at).start
            names_patient = any(text.words[later] == "patient" for later in text.rest_of_sentence(at))
            has_spoken = is_topic and self._reports(self._clauses.at(rival.head))
            is_concerned = in_sentence and (predicate in FEELINGS or has_spoken) and predicate != "feel"
            before = text.sentence(at).start - 1
            if (
                not in_sentence
                and not names_patient
                and self._main_subject(text.sentence(before).start) is self.patient
            ):
                return self._is_too_young_to_tell, False
            return self.is_young_child or names_patient or is_concerned or (has_spoken and not in_sentence), False
        if clause.parent and self.subject(clause.parent) is person:
            if self._admits(clause.parent):
                return True, False
            # "Her mother died when she was 50", but not "Her mother says that she limps" or "hit her when she fell".
            between = (self.by_head.get(position) for position in range(max(rival.end, at - 20), at))
            names_patient = any(found and found.person is self.patient for found in between)
            return not names_patient and not self._reports(clause.parent), False
        return False, not is_topic

    def _is_topic(self, found: Reference) -> bool:
        return self.subject(self._clauses.at(found.head)) is found.person

    def predicate(self, subject: int) -> str:
        """Return the lemma of the first word after a subject that is no auxiliary or adverb."""
        text = self._text
        for at in text.rest_of_sentence(subject + 1)[:5]:
            word = text.words[at]
            if not (word in grammar.AUXILIARIES or word in ("very", "been", "not", "'s") or grammar.is_adverb(word)):
                is_passive = text.word(at - 1) in grammar.COPULAS and text.lemmas[at] not in FEELINGS
                return "" if is_passive else text.lemmas[at]
        return ""

    def _reports(self, clause: Clause) -> bool:
        predicates = (self.predicate(verb - 1) for verb in clause.verbs[:3])
        return any(predicate in self._reporting or predicate in FEELINGS for predicate in predicates)

    def _admits(self, clause: Clause) -> bool:
        return any(self._text.lemmas[verb] in ("admit", "confess") for verb in clause.verbs[:3])

"""Rules that are lists of terms, each with the context in which it is a fault, and their rewordings."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from importlib import resources

from medlex.audit.flags.passage import Passage
from medlex.audit.flags.rule import Hit, Rule
from medlex.text.sentences import WORD

_PREFIXED = re.compile(r"\b(?:non|anti|pre|post|un|not)[-\s]$")
_IS = re.compile(
    r"\b(is|was|are|were|been|be|being|appears|became)\s+(?:(?:also|currently|now|still)\s+)?(an?\s+)?"
    r"([a-z]+(?:ly| and)\s+)?$"
)
_INTRODUCED = re.compile(r"(?:\ban?|\bthe|\bthis|\bknown|\bold|\byo|\bmale|\bfemale),?\s+$")
_PHRASE_ENDS = re.compile(
    r"\s*(?:[.,;:()?!]|$)|\s+(?:who|whose|with|and|but|for|since|on|in|is|was|has|had|presents?|presented|presenting"
    r"|comes?|came|arrives?|reports?|complains?|visits?|develops?|returns?|attends?|taking|treated|admitted)\b"
)
# After "a diabetic", a word such as "collapses" is no noun.
_VERB = re.compile(r"\s+(?!related|based|induced|associated)[a-z]+(?:[^isu\W]s|ed)\b")
_IN_A_LIST = re.compile(r"(?:,|\band|\bor|ly|\bvery|\bcontrolled|\bdependent)\s+$")
_WITH = re.compile(r"\s+with\b(?!\s+(?:his|her|their|whom|and|or)\b)")
_TO_HAVE = {"is": "has", "was": "had", "are": "have", "were": "had", "been": "had", "be": "have", "being": "having"}

# What `<name>` stands for in a term's context.
_SHORTHAND = {
    "<person>": r"(?:wo)?m[ae]n|(?:fe)?males?|boys?|girls?|lady|ladies|gentlem[ae]n|patients?|pts?|persons?|people"
    r"|individuals?|child(?:ren)?|adults?|teen(?:ager)?s?|infants?|bab(?:y|ies)|mothers?|fathers?|parents?|sons?"
    r"|daughters?|brothers?|sisters?|wife|husband|couples?|famil(?:y|ies)|residents?|clients?|veterans?|students?",
    "<subject>": r"he|she|they|who|patients?|pt|(?:wo)?man|boy|girl|child|mother|father|parents|wife|husband|client",
    "<is>": r"is|was|are|were|be|been|being|becomes?|became|appears?|appeared|seems?|seemed|looks?|remains?|as",
    "<adverb>": r"(?:(?:[a-z]+ly|also|now|then|still|very|quite|often|somewhat|rather|has|had|have|not)\s+){0,3}",
    "<care>": r"treatments?|therap(?:y|ies)|medications?|medicines?|meds|drugs?|pills?|regimens?|insulin|dialysis"
    r"|chemotherapy|surgery|operation|procedure|transfusions?|vaccin\w+|immuni[sz]ations?|care|admission|tests?"
    r"|testing|exam(?:ination)?s?|antibiotics?|management|appointments?|follow[- ]up|advice|diet|inhalers?|cpap"
    r"|hospitali[sz]ation|interventions?|colonoscopy|biopsy|screening|intubation|blood|help|referral|physicians?",
    "<sign>": r"to (?:eat|feed|walk|bear|move|stand|drink|use|lie|put|finish|breastfeed|swallow|play|go to school)"
    r"|(?:[\w-]+ )?(?:feeds|feedings?|foods?|bottles?|solids|liquids)",
    "<drug>": r"drugs?|alcohol|heroin|cocaine|crack|opi[oa]\w+|meth\w*|narcotics?|substances?|cannabis|marijuana"
    r"|sober|sobriety|rehab\w*|addict\w*|toxicology|tox",
}
_BETWEEN_WORDS = r"[-\s]{1,3}"


def person_first(passage: Passage, start: int, end: int, having: str, noun: bool, adjective: bool) -> Hit | None:
    """Return the hit, if the word from `start` to `end` labels a person.

    `having` is what to say, such as "with diabetes".
    """
    before, plain = passage.before(start), passage.plain
    nouns = passage.reader.person_nouns
    if _PREFIXED.search(before):
        return None
    if person := nouns.described_by(plain, end):
        words = re.sub(r"^[-,\s]+(?:and\s+)?", "", passage.text[end : person.end])
        is_one_of_two = " and " in plain[end : person.end]  # "diabetic and healthy subjects"
        if is_one_of_two or _IN_A_LIST.search(before) or plain.startswith("'", person.end):
            return Hit(passage, start, person.end, advice=f"{words} {having}")
        if having.startswith("with ") and (more := _WITH.match(plain, person.end)):
            return Hit(passage, start, more.end(), f"{words} {having} and", f"{words} {having}")
        return Hit(passage, start, person.end, f"{words} {having}")
    if adjective and before.endswith("the ") and plain.startswith((",", " and "), end) and plain[end - 1] != "s":
        return None  # "the diabetic and hypertensive changes"
    is_plural = noun and plain[end - 1] == "s" and not plain.endswith(("ss", "us"), 0, end)
    is_subject = nouns.follows_an_article(before) and _VERB.match(plain, end)
    ends_phrase = is_subject or _PHRASE_ENDS.match(plain, end)
    stands_alone = not adjective or is_plural or ends_phrase
    if stands_alone and (verb := _IS.search(before)):
        is_noun = bool(verb[2]) or is_plural
        if having.startswith("with ") and verb[1] in _TO_HAVE:
            better = f"{_TO_HAVE[verb[1]]} {having.removeprefix('with ')}"
            # Any other words may hang on the verb, as in "is a diabetic and a smoker".
            if plain.startswith(".", end) and not verb[3]:
                return Hit(passage, start - len(verb[0]), end, better, mild=adjective and not is_noun)
            return Hit(passage, start, end, advice=better, mild=adjective and not is_noun)
        if not is_noun:
            return Hit(passage, start, end, advice=f"a person {having}", mild=adjective)
    if (
        noun
        and stands_alone
        and (is_plural or not adjective or _INTRODUCED.search(before) or nouns.follows_an_article(before))
    ):
        better = f"{'people' if is_plural else 'person'} {having}"
        if is_plural:
            better = better.replace("who uses", "who use").replace("who injects", "who inject")
            better = (
                better.replace("who is", "who are").replace("who has", "who have").replace("who smokes", "who smoke")
            )
        fits = is_plural or (ends_phrase and _INTRODUCED.search(before))
        return Hit(passage, start, end, better if fits else None, better)
    return None


class Phrase:
    """Words in a row, such as `known? heroin|cocaine addict`. A `?` marks a word that may be missing."""

    def __init__(self, written: str) -> None:
        self._slots = [(slot.rstrip("?").split("|"), slot.endswith("?")) for slot in written.split()]
        needed = (words for words, optional in self._slots if not optional and all(map(WORD.search, words)))
        self.needs = [frozenset(max(WORD.findall(word), key=len) for word in words) for words in needed]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """The phrase as a regular expression, with a group for each word."""
        parts, started = [], False
        for words, optional in self._slots:
            group = f"({'|'.join(map(re.escape, sorted(words, key=len, reverse=True)))})"
            part = _BETWEEN_WORDS + group if started else group + _BETWEEN_WORDS * optional
            parts.append(f"(?:{part})?" if optional else part)
            started |= not optional
        return re.compile(rf"(?<!\w){''.join(parts)}(?!\w)")


@dataclass(frozen=True, eq=False)
class Term:
    rule: Rule
    find: str
    use: str | None = None
    advice: str | None = None
    having: str | None = None
    noun: bool = False
    adjective: bool = True
    mild: bool = False
    preceded_by: str | None = None
    not_preceded_by: str | None = None
    followed_by: str | None = None
    not_followed_by: str | None = None
    near: str | None = None
    not_near: str | None = None

    def hit(self, passage: Passage, found: re.Match[str]) -> Hit | None:
        start, end = found.span()
        quoted = passage.is_quoted(start)
        if (quoted and self.rule.severity != "error") or not self._fits(passage, start, end):
            return None
        words = [passage.text[slice(*found.span(group))] for group in range(1, found.re.groups + 1)]
        if self.having:
            hit = person_first(passage, start, end, _filled(self.having, words), self.noun, self.adjective)
        else:
            hit = Hit(passage, start, end, None if self.use is None else _filled(self.use, words), self.advice)
        if hit and quoted:  # a slur is still worth a look, but what somebody said cannot just be reworded
            return replace(hit, replacement=None, advice=hit.advice or hit.replacement, mild=True)
        return hit and replace(hit, mild=hit.mild or self.mild)

    def _fits(self, passage: Passage, start: int, end: int) -> bool:
        before, after = passage.before(start), passage.after(end)
        for wanted, unwanted, frame, text in (
            (self.followed_by, self.not_followed_by, r"^[-\s]*(?:{})(?!(?<=\w)\w)", after),
            (self.preceded_by, self.not_preceded_by, r"(?<!\w)(?:{})[-\s]*$", before[-100:]),
            (self.near, self.not_near, r"\b(?:{})\b", before + passage.plain[start:end] + after),
        ):
            if wanted and not _context(frame, wanted).search(text):
                return False
            if unwanted and _context(frame, unwanted).search(text):
                return False
        return True


def _filled(template: str, words: list[str]) -> str:
    """Fill in a replacement's template, in which `{1}` is the second word of the phrase as the item has it."""
    for place, word in enumerate(words):
        template = template.replace(f"{{{place}}}", _uncapitalised(word))
    return " ".join(template.split())


def _uncapitalised(word: str) -> str:
    return word.lower() if word.istitle() else word


@cache
def _context(frame: str, written: str) -> re.Pattern[str]:
    return re.compile(frame.format(re.sub(r"<[a-z]+>", lambda name: f"(?:{_SHORTHAND[name[0]]})", written)))


class TermIndex:
    """Tries a term only on text that has its words, so that an item costs the same however many terms there are."""

    def __init__(self, terms: Iterable[Term]) -> None:
        self._by_word: dict[str, list[tuple[int, Term, Phrase]]] = {}
        phrases = ((term, written) for term in terms for written in re.split(r"[,\n]", term.find) if written.strip())
        for order, (term, written) in enumerate(phrases):
            phrase = Phrase(written)
            for word in max(phrase.needs, key=lambda words: min(map(len, words))):  # long words are the rarer ones
                self._by_word.setdefault(word, []).append((order, term, phrase))
        self._words = frozenset(self._by_word)

    def hits(self, passage: Passage) -> Iterator[tuple[Rule, Hit]]:
        """Yield the terms that a passage has.

        Of terms that overlap, the longest holds, and then the one that is listed first.
        """
        found = [
            (match.start() - match.end(), order, match.start(), term, match)
            for order, term, phrase in {entry for word in self._words & passage.words for entry in self._by_word[word]}
            if not any(map(passage.words.isdisjoint, phrase.needs))
            for match in phrase.pattern.finditer(passage.plain)
        ]
        taken: set[int] = set()
        for *_, term, match in sorted(found, key=lambda entry: entry[:3]):
            if taken.isdisjoint(range(*match.span())) and (hit := term.hit(passage, match)):
                taken.update(range(*match.span()))
                yield term.rule, hit


@cache
def packaged_terms() -> list[Term]:
    terms = []
    for file in sorted((resources.files(__package__) / "term_files").iterdir(), key=lambda file: file.name):
        for name, table in tomllib.loads(file.read_text(encoding="utf-8")).items():
            listed = table.pop("terms")
            rule = Rule(name, "stigma", **table)
            terms += [Term(rule, **term) for term in listed]
    return terms

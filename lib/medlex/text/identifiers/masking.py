"""This finds the identifiers in one text by their shape and their context.

What is sure is masked: dates, long numbers, addresses, and names after a title or a label. What is only likely is noted
as a clue, and `withheld_words` weighs the clues of a whole corpus. The patterns run over the kinds of `word_kinds`.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass
from enum import StrEnum

from medlex.core.fingerprints import fingerprint
from medlex.text.identifiers.word_kinds import PIECE, WORD, has_medical_form, is_built_like_english, kinds_of
from medlex.text.token_rules import TokenRules

HIDDEN = "[…]"


class Clue(StrEnum):
    """A clue is what a text shows about a word or itself. A stored clue is this character and then the word."""

    NAMED = "n"  # The word was masked as a name.
    SUSPECTED = "s"  # The word stands where a name would.
    TERM = "t"  # The word stands where a name would not, as in "Wilson disease" or "the rash".
    CAPITALISED = "c"  # The word has a capital letter.
    PROPER = "m"  # The word has a capital letter within a sentence, which in a note is suspect.
    SURE_TERM = "e"  # The word stands where only a term would, as in "Wilson disease" or "Lasix 40 mg".
    UNEXPLAINED = "u"  # The word is unknown and Capitalised, and nothing around it says that it is a term.
    HEADING = "h"  # The word is like an unexplained one, but may be a heading or an abbreviation.
    PUBLISHED = "a"  # The text is worded like an article or a caption, and not like a note.
    CASELESS = "l"  # No word of the text is Capitalised, so capitals say nothing.
    # The text has a name or a record number. The clue's word is a hash of that number, if there is one.
    ABOUT_A_PERSON = "p"


@dataclass(frozen=True)
class Masked:
    """This is a text with `HIDDEN` in the place of each sure identifier, and its clues."""

    text: str
    clues: list[str]


_ELECTRONIC_ADDRESS = re.compile(r"(?<![\w.+'-])(?:[\w.+'-]*+@[\w-][\w.-]*|(?i:https?://|www\.)[^\s<>\"]+)")
_ADDRESS_SIGNS = ("@", "://", "www.", "WWW.")

# A name has up to four words. Where it has capitals they show its end, and otherwise the next ordinary word does.
_CAPITAL, _ANY = "[CUGYMZz]", "[CUGYMZzwg]"
_INITIALS = r"(?:I\.?|q){0,3}"
_PROPER = rf"{_INITIALS}{_CAPITAL}(?:{_INITIALS}{_CAPITAL}){{0,3}}"
_LOWER = rf"{_INITIALS}[wgMZz](?:{_INITIALS}[wgMZz]){{0,2}}"
_NAME = rf"(?:{_PROPER}|{_LOWER})"
_LISTED = rf"(?:{_PROPER}(?:,{_PROPER})?|{_LOWER}(?:,{_LOWER})?)"  # This also takes "Surname, First".
_AN_AGE = "(?:A|n-?y|nI/I)"
_NOT_EPONYM = "(?![CUGYwg]{0,2}(?:[s~]?E|X))"
_PLACE = "[CUGYMwgqIO]"
# A town follows a street after a separator, which in a message between systems may be any sign, or after "in".
_TOWN = rf"(?:[,\n]?z\.?№?[nk#])?(?:(?:[,\n~]++{_PLACE}{{1,3}}|i?[CUGYwg]{{1,2}})(?=[,.\n~|#k]|$)){{0,3}}"


class _Pattern:
    """This finds group 1 of `pattern`. It is tried only where `needs` is found, which is far quicker."""

    def __init__(self, needs: str, pattern: str) -> None:
        self._needs, self._pattern = re.compile(needs), re.compile(pattern)

    def places(self, kinds: str) -> list[int]:
        if not self._needs.search(kinds):
            return []
        return [at for match in self._pattern.finditer(kinds) for at in range(*match.span(1))]


def _patterns(*patterns: str | tuple[str, str]) -> list[_Pattern]:
    return [_Pattern(*one) if isinstance(one, tuple) else _Pattern("", one) for one in patterns]


_NUMBERS = _patterns(
    # A long number with the short ones around it, as in a phone number, unless a unit follows
    ("#|nn", r"((?:\+n)?(?:\(n\)-?)?n{0,3}#(?!u|%|/u)(?:[n#](?![uy%]))*|\+n{3,}|n{4,}|\(n\)nn)"),
    # Any number after a label such as MRN
    r"R[.:№=~]*+(?:[od][.:№=~]*+)?([nkK](?![uy%])(?:-?n(?![uy%]))*)",
)
_LABELLED_CODE = re.compile(r"([oOwCUcd№])([.:№=~]*+)([kK])(?!u)")
_NUMBER_LABELS = ("number", "num", "nr", "no", "identifier", "#")
_DATE = re.compile(r"(n[f/]?M(?:[./]?,?[n#](?![uy%]))?|M[./]?[n#](?![uy%])(?:,[n#])?)")
_SHORT_NUMBER = re.compile("n(?![u%])")
_DAY_AND_MONTH = re.compile(r" *(\d\d?)/(\d\d?)(?:-\d\d?(?:/\d\d?)?)?")
_SCALES = (2, 3, 4, 5, 6, 10)  # Fractions and scores are out of these numbers.
_SCORED = re.compile(r"\b(?:strength|power|pain|murmur|grade|scored?|gcs|acuity|vision|nodes|cores)\b", re.IGNORECASE)
_BEFORE_A_DATE = re.compile(r"\b(?:on|since|from|until|till|dated?|due)\W*$", re.IGNORECASE)
_ADDRESSES = _patterns(
    # 12 High Street, Flat 3, Leeds
    (
        "[ZzT]",
        rf"([n#kp],?(?:[CUGYMwgqIOo]{{1,3}}Z|[CGYMO]{{1,3}}[zT](?!{_CAPITAL})|[Uwg]{{1,2}}z(?=[,\n]))(?:\.(?=,))?{_TOWN})",
    ),
    # Marlowe Road, Leeds
    ("Z", rf"([CGY]{{1,2}}Z{_TOWN})"),
    # What follows "Address:"
    r"H(?::\n?|x)([^\n|;.RNPH]{1,16})",
    # LS1 4AP
    r"(kp)",
)
_ADDRESSES_IF_CASELESS = _patterns(("Z", rf"([UGwg]Z{_TOWN})"))
_NAMES = _patterns(
    # Dr. J. van Dam
    rf"T\.?({_INITIALS}O{_CAPITAL}{{0,2}}|{_NAME}|q)",
    # Name: Dam, Jan
    rf"N(?:[:=-]\n?|x)((?:O,?(?={_CAPITAL}))?{_LISTED}(?:,?O(?![:oO]))?)",
    # Attending: Jan Dam
    rf"[PS]b?:({_PROPER}(?:,{_PROPER})?){_NOT_EPONYM}(?!:)",
)
_NAMES_IF_CASELESS = _patterns(rf"t\.({_NAME})", rf"[PS]b?:({_LISTED}){_NOT_EPONYM}(?!:)")
_NAMES_IN_NOTES = _patterns(
    # Jan Dam is a 54-year-old
    rf"({_PROPER})(?:,a?|x[aI]|\(){_AN_AGE}",
    # Maria Dam
    rf"(G(?:I\.?)?[CGUY]{{1,2}}|CG){_NOT_EPONYM}",
    # Dam, Jan (MRN:
    rf"({_PROPER}(?:,{_PROPER})?)[,(|-]?R[:№#]",
)
# Suspects are only noted: a common name or two capitalised words anywhere, and more in a text about a person.
_SUSPECTS = _patterns(("G", rf"(?<!d)(G+){_NOT_EPONYM}"), ("CC", rf"(?<![dOC])(CC){_NOT_EPONYM}(?![OC])"))
_SUSPECTS_IN_NOTES = _patterns(
    # mr blood
    r"(?:T\.?|N:)([oEXVPuh])(?!:)",
    # Jan Hip
    rf"(?<=[CG])([Oq])(?![:oO{_ANY[1:-1]}])",
    # signed by dam
    rf"(?:t\.?|[PN]:|L,?\n*|Sb:?\n?)({_LISTED}){_NOT_EPONYM}",
    # dam, jan, 54f; jan dam, md
    rf"(?<![d{_ANY[1:-1]}])({_LISTED})[,(|:-]?(?:x?[aI]?{_AN_AGE}|[RD]|(?<=[|(,-])#|xa?[oO]{{0,2}}{_AN_AGE})",
    # maria dam
    rf"(?<!d)({_ANY}?,?q?[Gg](?:,?{_ANY})?){_NOT_EPONYM}",
    # DAM, JAN on a line of its own
    rf"(?:^|\n)({_ANY}+,{_ANY}+I?|[CU]{{2,3}})(?=[(|\n#-]|$)",
)
# These places also take many other words, so an abbreviation or a word that is built like English is not suspected.
_UNUSUAL_SUSPECTS = _patterns(
    # his wife ineke; spoke with ineke
    rf"(?:[PN][,(-]?|B|Qj)({_LISTED}){_NOT_EPONYM}",
    # lives in dunmarrow
    rf"Vi({_NAME}){_NOT_EPONYM}",
    # dam reports; dam was admitted
    rf"(?<![dem{_ANY[1:-1]}])({_NAME})(?:[#VFB]|x[vS][^.]|S[Wi])",
    # 4471823 | dam, jan
    rf"#[,)|:-]?({_LISTED})(?=[,(|\n#-]|$)",
    # dam's mood
    r"(?<!d)([CUGwg]{1,2})s[oOwUPF]",
    # Jan Dam
    rf"(?<![d(])(C,?(?:I\.?)?C){_NOT_EPONYM}",
)
_PROPER_NOUNS = _patterns(("C", rf"(C(?<=[^\n.:;(d~]C)C*+|C++(?<![^\n]C)(?=\n|$)){_NOT_EPONYM}(?!n?u)"))
# These places show a term: "Wilson disease", "Lasix 40 mg", "the Foley", "Diagnosis: Achalasia" and "started on
# Entresto".
_TERMS = re.compile(
    rf"{_ANY}(?:(?=[s~]?[EX]|nu)(?<![Tt].)|(?<=d[^Gg])(?![CUGYMgPF]|s[PF])|(?<=e:[^Gg])(?=w?[.,;(\nn]|$)"
    r"|(?:(?<=[em][^Gg])|(?<=e[fj][^Gg]))(?=[.,;(\nnoid]|$))"
)
# These are the places of `_TERMS` that a name never takes. A name may follow "the" or "on".
_SURE_TERMS = re.compile(
    rf"{_ANY}(?:(?=[s~]?[EX]|nu)(?<![Tt].)|(?<=e:[^Gg])(?=w?[.,;(\nn]|$)|(?:(?<=e[^Gg])|(?<=e[fjm][^Gg]))(?=[.,;(\nnoid]|$))"
)
# Articles and captions speak of people in the plural, of what is usual, and of their figures. A note may use one of
# these words too, so a text counts as published only if it has one in every `_PIECES_PER_PUBLISHED_WORD` pieces.
_PUBLISHED_WORDS = frozenset(
    f" {word}"
    for word in WORD.findall(
        "patients subjects participants people individuals cases controls groups researchers authors research"
        " investigated respectively typically commonly usually often rats mice genes arrow arrows arrowhead arrowheads"
    )
)
_PIECES_PER_PUBLISHED_WORD = 150
_ABOUT_A_PERSON = re.compile(rf"h(?<!h[o/]h)(?![o/]h)|W|A|n-?yo|nI/I|R[.:№=o]*[#kKn]|P:|CV|G{_ANY}?V|g{_ANY}?V")
_RECORD = re.compile(r"R[.:№=od]*+([#kK]|n[n#]*)")
_RECORD_LABELS = ("mrn", "urn", "nhs", "record", "chart")
_CAPITALS = re.compile("[CUGYMZz]")
_UNKNOWN_CAPITALS = re.compile("[CUGM]")
_CAPITALISED_WORD = re.compile("[A-Z][a-z]{2}(?<![A-Za-z].{3})")
_MAY_BE_NAME = re.compile(_ANY)
_SPECIFIC = re.compile(r"\d{5}(?<!00)|\d[-/.]\w+[-/.]\d|\b\d{3}-\d{4}|[^\W\d]\d{4}|\d{4}[A-Za-z]{2}")
_CODE = re.compile("K(?!u)")
_HARMLESS = re.compile(r"\d{1,3}|[A-Za-z]")
_SEVERAL_HIDDEN = re.compile(rf"{re.escape(HIDDEN)}(?:[ ,'’-]*{re.escape(HIDDEN)})+")


def mask(text: str) -> Masked:
    """Mask the sure identifiers of a text, and list its clues. The result depends on that text alone."""
    text = (
        text.replace("_", " ")
        .replace("\r", "")
        .replace(":\t", ": ")
        .replace("\t", " | ")
        .replace("\xa0", " ")
        .rstrip(" ")
    )
    if any(sign in text for sign in _ADDRESS_SIGNS):
        text = _ELECTRONIC_ADDRESS.sub(HIDDEN, text)
    return _TaggedText(text).masked()


class _TaggedText:
    """This is one text as pieces and their kinds. A place is an index into both.

    In `kinds`, abbreviations and words that are built like English count as unknown words. In `unusual` they do not.
    """

    def __init__(self, text: str) -> None:
        self.pieces: list[str] = PIECE.findall(text)
        kinds = kinds_of(self.pieces)
        self.kinds, self.unusual = kinds.replace("J", "w").replace("c", "U"), kinds
        self.is_caseless = not _CAPITALISED_WORD.search(text)

    def masked(self) -> Masked:
        kinds = self.kinds
        hidden = self._find(_NUMBERS) | self._find(_ADDRESSES) | (self._dates() if "M" in kinds else set())
        hidden |= self._labelled_codes() | (self._find(_ADDRESSES_IF_CASELESS) if self.is_caseless else set())
        names = self._find(_NAMES + _NAMES_IF_CASELESS if self.is_caseless else _NAMES) - hidden
        suspects, proper = self._find(_SUSPECTS), self._find(_PROPER_NOUNS)
        is_personal = names or self.is_caseless or _ABOUT_A_PERSON.search(kinds) or self._has_specific(hidden)
        published_words = sum(map(_PUBLISHED_WORDS.__contains__, self.pieces))
        is_published = not (names or self._record()) and published_words * _PIECES_PER_PUBLISHED_WORD > len(kinds)
        if is_personal or not is_published:
            hidden |= self._days_and_months()
        if is_personal:
            names |= self._find(_NAMES_IN_NOTES) - hidden
            suspects |= self._find(_SUSPECTS_IN_NOTES) | proper
            suspects.update(at for pattern in _UNUSUAL_SUSPECTS for at in pattern.places(self.unusual))
            hidden.update(match.start() for match in _CODE.finditer(kinds))
        named = self._words(names)
        terms = {match.start() for match in _TERMS.finditer(kinds)} - names
        if named:  # A name is also masked where the text repeats it with no cue, unless it is an eponym there.
            others = (match.start() for match in _MAY_BE_NAME.finditer(kinds) if match.start() not in terms)
            names.update([at for at in others if not named.isdisjoint(WORD.findall(self.pieces[at].lower()))])
        suspected = self._words(suspects - terms - hidden) - named
        clues = [
            *(Clue.NAMED + word for word in named),
            *(Clue.SUSPECTED + word for word in suspected),
            *(Clue.TERM + word for word in self._words(terms) - named - suspected),
            *(Clue.PROPER + word for word in self._words(proper - terms) - named - suspected),
            *self._case_clues(),
            *self._capital_clues(hidden | names),
            *([Clue.PUBLISHED.value] if is_published else []),
        ]
        if (record := self._record()) or named:
            clues.append(Clue.ABOUT_A_PERSON + record)
        return Masked(self._without(hidden | names), sorted(clues))

    def _find(self, patterns: list[_Pattern]) -> set[int]:
        return {at for pattern in patterns for at in pattern.places(self.kinds)}

    def _has_specific(self, places: set[int]) -> bool:
        """Say whether one of these pieces is a whole date or a long code, and not only a year or a round number."""
        return any(_SPECIFIC.search(self.pieces[at]) for at in places)

    def _dates(self) -> set[int]:
        """Find dates with a month's name. In "type 2 may recur" and "grade 3 may", "may" is no month."""
        found = set[int]()
        for match in _DATE.finditer(self.kinds):
            if match[0] != "nM" or self.pieces[match.end() - 1].strip() != "may":
                found.update(range(*match.span()))
        return found

    def _days_and_months(self) -> set[int]:
        """Find dates such as 3/14. A fraction or a score such as 5/5 is one only where a date would stand."""
        found = set[int]()
        for at in (match.start() for match in _SHORT_NUMBER.finditer(self.kinds)):
            if not (date := _DAY_AND_MONTH.fullmatch(self.pieces[at])):
                continue
            first, second, start = int(date[1]), int(date[2]), max(at - 2, 0)
            before, after = "".join(self.pieces[start:at]), "".join(self.pieces[at + 1 : at + 2])
            is_cued = _BEFORE_A_DATE.search(before) or self.kinds[start:at].rstrip(":").endswith(("S", "v"))
            is_score = (first <= second and second in _SCALES) or _SCORED.search(before.rpartition(".")[2])
            is_valid = 0 < min(first, second) <= 12 and max(first, second) <= 31
            if is_valid and not _SCORED.search(after) and (is_cued or not is_score):
                found.add(at)
        return found

    def _labelled_codes(self) -> set[int]:
        """Find the codes after a label such as "number" or "No.", even those that are shaped like a term."""
        found = set[int]()
        for match in _LABELLED_CODE.finditer(self.kinds) if "k" in self.kinds.lower() else ():
            at, label = match.start(), self.pieces[match.start()].strip()
            is_denial = match[1] == "d" and not match[2] and not (label == "No" and self.kinds[at - 1 : at].isalpha())
            if label.lower() in _NUMBER_LABELS and not is_denial and len(self.pieces[match.start(3)].strip()) > 3:
                found.add(match.start(3))
        return found

    def _capital_clues(self, hidden: set[int]) -> list[str]:
        """List the words that are surely terms, and the unknown words whose capitals nothing explains."""
        terms = {match.start() for match in _SURE_TERMS.finditer(self.kinds)} - hidden
        clues = {Clue.SURE_TERM + word for word in self._words(terms)}
        for match in () if self.is_caseless else _UNKNOWN_CAPITALS.finditer(self.unusual):
            at, piece = match.start(), self.pieces[match.start()]
            is_opening = at == 0 or self.kinds[at - 1] in "\n.:"
            is_heading = piece.isupper() or (is_opening and self.kinds[at + 1 : at + 2] == ":")
            for word in () if at in terms or at in hidden else WORD.findall(piece):
                if word[0].isupper() and len(word) > 1 and not (word.isupper() and len(word) < 5):
                    is_doubtful = is_heading or (is_opening and self._opens_like_a_term(at, word.lower()))
                    clues.add((Clue.HEADING if is_doubtful else Clue.UNEXPLAINED) + word.lower())
        return list(clues)

    def _opens_like_a_term(self, at: int, word: str) -> bool:
        """Say whether a sentence's first word reads as a term, like "Crowded", "Damage to the" or "Viral cystitis"."""
        following = "".join(self.pieces[at + 1 : at + 2]).strip()
        is_before_a_thing = self.kinds[at + 1 : at + 3] in ("jd", "fd") or has_medical_form(following)
        return is_before_a_thing or is_built_like_english(word)

    def _words(self, places: set[int]) -> set[str]:
        joined = " ".join([self.pieces[at] for at in places])
        return {word for word in WORD.findall(joined.lower()) if len(word) > 1}

    def _case_clues(self) -> list[str]:
        if self.is_caseless:
            return [Clue.CASELESS.value]
        capitalised = self._words({match.start() for match in _CAPITALS.finditer(self.kinds)})
        as_written = set(self.pieces) if capitalised else set()
        return [Clue.CAPITALISED + word for word in capitalised if f" {word}" not in as_written]

    def _record(self) -> str:
        """Return a hash of the first record number, by which one patient's notes are known without a column."""
        for match in _RECORD.finditer(self.kinds):
            if self.pieces[match.start()].strip().lower() in _RECORD_LABELS:
                number = "".join(self.pieces[match.start(1) : match.end(1)])
                # A number such as 000000 is only a placeholder.
                if len(set(number := re.sub(r"\W", "", number.lower()))) > 1:
                    return fingerprint(number)[:16]
        return ""

    def _without(self, places: set[int]) -> str:
        pieces = self.pieces.copy()
        for at in places:
            pieces[at] = "" if at - 1 in places else f" {HIDDEN} " if pieces[at][0] != " " else f" {HIDDEN}"
        return "".join(pieces)


def shown(text: str, rules: TokenRules, keeps: Callable[[str], bool]) -> str:
    """Return a text that is safe to show: masked, and with only stop words and the words that `keeps` accepts."""

    def is_safe(word: str) -> bool:
        lower = word.lower()
        return keeps(lower) or lower in rules.stop_words or word in rules.capitals or bool(_HARMLESS.fullmatch(word))

    safe = WORD.sub(lambda match: match[0] if is_safe(match[0]) else HIDDEN, mask(text).text)
    return _SEVERAL_HIDDEN.sub(HIDDEN, safe)


def is_showable(text: str, rules: TokenRules, vocabulary: Container[str]) -> bool:
    """Say whether a text has no identifier and no word that a model's vocabulary lacks."""
    return HIDDEN not in shown(text, rules, vocabulary.__contains__)

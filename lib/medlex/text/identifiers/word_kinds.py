"""This cuts a text into pieces, and gives each a kind of one character, so that patterns over kinds can find people.

| Kind | Piece | Kind | Piece |
|---|---|---|---|
| `C` `U` `w` | An unknown word: Capitalised, UPPER, lower | `O` `o` | An ordinary word: Capitalised, other |
| `G` `g` | A common name: with a capital, without | `I` | A single letter, which may be an initial |
| `Y` | A well-known eponym with a capital | `q` | A particle of names, such as "van" |
| `#` | A date, or a number or code that is long enough to identify | `A` | An age, such as 54-year-old or 54F |
| `n` | A short number | `k` `K` | A term with a digit, such as b12, and a code that may be no term |
| `J` `c` | Built like an English word, or an abbreviation: lower, UPPER | | |
| `p` | The end of a postcode | `s` | The ending 's |

Punctuation and line ends stand for themselves. `_CUES` lists the other kinds.
"""

import re
from functools import cache, lru_cache

from medlex.core.wordlists import load_list

_LETTER = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff]"  # `\w` lacks the combining marks.
WORD = re.compile(rf"{_LETTER}+")
# The group is not possessive, since Python before 3.11.5, such as Debian 12's, matches such a group wrongly.
PIECE = re.compile(
    r" [A-Za-z]++(?=[ ,.])|[,.]|"  # This is the quickest test, and takes most pieces.
    rf" *+(?:{_LETTER}++(?:(?:-|['’](?![sS]\b)|(?<=\d)[./:](?=\d)){_LETTER}++)*|['’][sS]\b|[^ ])"
)

_MONTHS = "january february march april may june july august september october november december"
_CUES = {
    # Some titles are sure, and some are also abbreviations or verbs.
    "T": "mr mrs mx dr drs prof professor mister madam mme mlle herr frau sra srta señor señora dame sir rev",
    "t": "ms miss",
    # These are labels of a name, and other words for a person that a name may follow.
    "N": "name names surname forename firstname lastname fullname nickname alias aka named",
    "P": "patient pt client resident member re attending author provider physician consultant surgeon clinician doctor"
    " nurse gp pcp radiologist pathologist registrar therapist pharmacist midwife interpreter scribe signature cc nok"
    " kin contact guardian carer caregiver proxy wife husband spouse partner son daughter mother father mum mom dad"
    " brother sister niece nephew aunt uncle cousin grandson granddaughter grandmother grandfather friend neighbour"
    " neighbor dear boyfriend girlfriend roommate",
    "L": "sincerely faithfully truly regards wishes respectfully yours",  # These end a letter.
    # A person is the object of these verbs: directly, after "by", and after "with" or "to".
    "B": "saw seeing referring met meeting called phoned telephoned visited thanks regarding",
    "S": "seen signed cosigned dictated transcribed reviewed referred accompanied authored verified examined attested"
    " prepared written completed entered reported approved",
    "Q": "spoke spoken talked discussed copy copied",
    # A person is the subject of these verbs: directly, and after "was" or "has".
    "V": "reports denies denied presents presented attends attended complains complained states stated says said feels"
    " felt lives returns returned came comes tolerated smokes drinks works describes tells agrees agreed declines"
    " understands wishes wants asks asked endorses arrived rang slept ate walked missed",
    "v": "admitted discharged transferred counselled counseled advised doing feeling here",
    "x": "is was has had",
    "h": "he she him his her",
    # Notes use these words, and articles do not.
    "W": "today yesterday tomorrow tonight overnight msg appt handover thank",
    "b": "by",
    "j": "with to",
    "a": "a an",
    # These come before a term and not before a name: directly, or with a colon or a preposition between.
    "d": "the no any mild moderate severe acute chronic bilateral",
    "e": "started start continue continued continues taking prescribed commenced stopped stop known suspected diagnosis"
    " diagnoses dx diagnosed impression assessment indication medication medications meds allergies allergic problem"
    " takes controlled managed problems history hx treated consistent evidence drug rx condition",
    # These follow an eponym. Those of "X" do not count after 's, since a person may have a fracture too.
    "E": "disease syndrome sign signs palsy lymphoma sarcoma thyroiditis esophagus oesophagus phenomenon reflex triad"
    " maneuver manoeuvre encephalopathy diverticulum contracture anomaly malformation aphasia ataxia dystrophy neuroma",
    "X": "tumor tumour catheter score scale criteria classification procedure operation fracture cyst ulcer disorder"
    " dementia cell cells bodies virus stain angina deformity position monitor matter blood coma fundoplication",
    "F": "family team clinic household",
    "u": "mg mcg µg g kg ml l dl mmol meq iu units unit mm cm gy cgy hz kcal cc bpm mmhg ng pg patients cases times",
    "y": "yo yr yrs year years",
    "D": "md rn np phd mbbs mbchb frcp frcs mrcp mrcgp facp facs aprn fnp lpn pa-c pharmd crna jr sr",
    "R": "mrn urn dob id nhs ssn ref acct account record chart accession tel telephone phone fax pager bleep ext"
    " born csn policy",
    "H": "address addr",
    "M": f"{_MONTHS} jan feb mar apr jun jul aug sep sept oct nov dec",
    "f": "of",
    "m": "on",
    "i": "in at from",
    "q": "van von der den de del della di da dos du la le al el bin bint ibn abu ter",
    # Some kinds of street are sure, and some are also other words.
    "Z": "street road rd avenue ave boulevard blvd lane ln crescent terrace highway hwy parkway gardens mews",
    "z": "st drive way court close place square circle grove row trail apt apartment suite flat box",
}
_CUE_OF = {word: kind for kind, words in _CUES.items() for word in words.split()}
_TERM_ENDING = re.compile(
    r".{3}(?:tions?|sions?|itis|ities|osis|iasis|a?emia|omy|omies|olog(?:y|ist|ic)|graphy|ograms?|scopy|pathy|plasty"
    r"|therapy|ical|ally|ately|ously|ently|ized|ised|ating|algia|uria|penia|plasia|cele|coccus|bacter|pril|olol|statin"
    r"|[my][yi]cin|cillin|azole|[iu]mab|sartan|dipine|[aeo]mide|oxacin|parin|xaban|isone|olone|azepam|cycline|vir|oxetine|[ai]dine|terol"
    r"|tropium|flozin|gliptin|glutide|triptan|tinib|penem|caine|platin|rrho?ea|rrhage|ptysis|paresis|plegia|megaly|o?edema|lepsy|[a-z]{3}ase|trophy)$"
    r"|^(?:hyper|hypo|anti|intra|inter|extra|neuro|cardi[oa]|gastr[oi]|hepat|nephr|pneum|bronch|thromb|lymph|osteo|arthr"
    r"|ha?em[ao]t|myo|dys|poly|micro|macro|immun|normo|psych|pulmo|cerebr|angio|vaso|ceph|cef|tachy|electro).{4}"
    r"|^(?:lumbo|naso|radio|reticulo|dextro|ureter|thorac|cervico|abdomino|broncho|tracheo|fibro|spondyl|retro|supra|infra"
    r"|peri[achnotv][a-z]{2}|cranio|musculo|leu[ck]o|erythr|laryng|pharyng|o?esophag|o?ophthalm|pseudo).{2}"
    r"|.{3}(?:ostic|ental|ordial|[ae]ncies|olytic|otropic|ogenic|oidal|iform)$"
)
# Some names have these endings too, such as Clement, Felicity and Manning.
_WORD_ENDING = re.compile(r".{3}(?:ments?|ness|ity|ous|ive|[ae]nc[ey]|able|ular|oma|ed|ing|ly|ates?|ies|isms?|[^r]ic)$")
_INFLECTION = re.compile(r"(?:s|es|ed|d|ing|ly)$")
_AGE = re.compile(r"\d{1,3}-?(?:(?:years?|yrs?|y|months?|days?|weeks?)-old|y-?o[mf]?|[mf])")
_MONTH = rf"(?:{'|'.join(month[:3] for month in _MONTHS.split())})(?:[a-z]*(?:y|ch|il|e|st|ber)|t)?"
_DAY = r"\d\d?(?:st|nd|rd|th)?-?"
_DATE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{2,4}(?:t[\d:.z-]+)?|0\d/\d\d|\d\d/0\d"
    rf"|(?:{_DAY})?{_MONTH}-?\d[\d-]*(?:st|nd|rd|th)?|{_DAY}{_MONTH}"
)
# Medicine writes letters and digits together in these ways. Any other mixture may be a record number.
_TERM_WITH_DIGITS = re.compile(
    r"""[a-z]+\d{1,2}[a-z]? | \d\d?[a-z]+ | [a-z]{1,2}\d[a-z]\d | \d[a-z]{2,3}\d[a-z]?  # brca1, 12lead, h1n1, 5ht2a
    | [ac-ik-np-tvwy]\d{2,3}(?:[ac-ik-np-tvwxy]|del|fs) | (?:ca|cd|cyp|ck|p)\d{3}[a-z]?  # v600e, ca125
    | (?:cyp|slco?|col|ugt|atp|scn|cacna|aldh|hsd|nr|cdkn|eif|pik)\d\d?[a-z]{1,2}\d{0,2}  # families of genes
    | [ycpr]{0,2}t(?:[0-4x](?:-[1-4])?[a-d]?|is)[cp]?n[0-3x][a-c]?(?:[cp]?m[01x][a-c]?)?  # tumour stages
    | g\d\d?p\d{1,3}(?:[al]\d){0,2} | e\dv\dm\d | (?:[ctls](?:1[0-2]|\d)[-/]?){2,}  # births, coma scale, vertebrae
    | (?:\d\d?|x)[pq]\d\d?(?:\.\d+)?(?:[-pq]{1,2}\d\d?(?:\.\d+)?)? | c\d\d?orf\d+  # places on chromosomes
    | [\d.]{1,4}(?:(?:mm|cm)?x[\d.]{1,4}){1,2}(?:mm|cm)? | q\d\d?(?:hrs?|min)  # sizes and intervals
    | \d{3}(?:th|bpm|mmhg|mmol|meq|kg|lbs?|ms|mins?|hrs?|mgs|mls)  # measures
    """,
    re.VERBOSE,
)
_MIXED = re.compile(r"[a-z]\d|\d[a-z]")
_QUANTITY = re.compile(r"\d{1,4}\.\d+[a-zµ]*|[\d.]+(?:-[\d.]+)?-?(?:mg|mcg|g|ml|iu|u|units|mm|cm|cgy|hz|kcal|cc)")
_LONG_NUMBER = re.compile(
    r"\d{4}|(?:\d+\.){3}\d|\d\d[1-46-9]-\d{3}|\d\d+([-.])\d\d+\1\d\d|\d{3}-\d{3}-|(?:\d+[a-z]+){3}\d|[a-z]-\d{3}-\d"
)
_POSTCODE_END = re.compile(r"\d(?!mg|ml|mm|cm|kg|st|nd|rd|th|am|pm|hr|yr|wk|iu|cc|gy)[a-z]{2}|\d[a-z]\d")
_KINDS_REMEMBERED = 2**18


@cache
def _lists() -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    return (
        load_list("medlex.text.identifiers", "ordinary_words") | load_list("medlex.text.identifiers", "medical_words"),
        load_list("medlex.text.identifiers", "common_names"),
        load_list("medlex.text.identifiers", "eponyms"),
    )


def is_ordinary(word: str) -> bool:
    """Say whether a word in lower case is a common word of notes, or is built like one."""
    ordinary, names, _ = _lists()
    if word in ordinary or word in names or word in word_names():
        return word in ordinary
    stem = _INFLECTION.sub("", word)
    is_inflected = len(stem) > 2 and stem != word and (stem in ordinary or f"{stem}e" in ordinary)
    is_people = len(word) > 6 and word.endswith("s") and _CUE_OF.get(word[:-1]) == "P"  # "Surgeons" is, but not "Sons".
    return is_inflected or is_people or word.removesuffix("s") in ordinary or has_medical_form(word)


def has_medical_form(word: str) -> bool:
    """Say whether a word in lower case begins or ends as technical words do, such as in hyper- or -itis."""
    return bool(_TERM_ENDING.search(word))


def kind_of(piece: str) -> str:
    """Return the kind of one match of `PIECE`."""
    piece = piece.lstrip(" ")
    lower = piece.lower()
    if not WORD.match(piece):
        return "s" if len(piece) > 1 else piece if piece in "\n.,:;()/|-+%=" else "№" if piece == "#" else "~"
    if any(map(str.isdigit, piece)):
        return _kind_with_digit(lower)
    if piece in ("MR", "DR"):
        return "t"
    if piece in ("Ms", "Miss"):
        return "T"
    if len(piece) == 1 and piece != "a":
        return "I"
    return _CUE_OF.get(lower) or _kind_of_word(piece, lower)


def _kind_with_digit(lower: str) -> str:
    if _AGE.fullmatch(lower):
        return "A"
    if _DATE.fullmatch(lower):
        return "#"
    if _QUANTITY.fullmatch(lower):
        return "n"
    if len(lower) > 4 and _TERM_WITH_DIGITS.fullmatch(lower) and not re.search(r"\d{4}", lower):
        return "k"
    if _LONG_NUMBER.search(lower) or is_record_code(lower):
        return "#"
    if re.fullmatch(r"[\d./:-]+|\d\d?(?:st|nd|rd|th)", lower):
        return "n"
    if _POSTCODE_END.fullmatch(lower):
        return "p"
    return "K" if len(lower) > 5 and sum(map(str.isdigit, lower)) > 2 else "k"


def may_be_code(word: str) -> bool:
    """Say whether a word in lower case mixes letters and digits as no common kind of medical term does."""
    return (
        len(word) > 4
        and word.isalnum()
        and bool(_MIXED.search(word))
        and sum(map(str.isdigit, word)) > 1
        and not any(shape.fullmatch(word) for shape in (_TERM_WITH_DIGITS, _AGE, _QUANTITY))
    )


def is_record_code(word: str) -> bool:
    """Say whether a word in lower case is a code with enough digits to number records, as k469w53 and ab12-cd34 are."""
    mixed = [part for part in word.split("-") if _MIXED.search(part)]
    if len({part.rstrip("0123456789") for part in mixed}) < len(mixed):  # This is a range, such as cd11-cd18.
        return False
    code = "".join(mixed)
    return sum(map(str.isdigit, code)) > 3 and may_be_code(code)


def is_built_like_english(word: str) -> bool:
    """Say whether a word in lower case has an ending that is common in English and rare in names."""
    return bool(_WORD_ENDING.search(word))


def _kind_of_word(piece: str, lower: str) -> str:
    _, names, eponyms = _lists()
    parts, is_lower = lower.replace("’", "'").split("-"), piece == lower
    # ANA and ALI are abbreviations, and not names.
    if not names.isdisjoint(parts) and not (len(piece) <= 3 and piece.isupper()):
        return "g" if is_lower else "G"
    if is_ordinary(lower) or (len(parts) > 1 and any(len(p) > 2 and (is_ordinary(p) or p == "non") for p in parts)):
        return "O" if piece.istitle() else "o"
    if is_lower:
        return "J" if _WORD_ENDING.search(lower) else "w"
    if not piece.istitle() and (len(piece) <= 3 or piece[0].islower() or _WORD_ENDING.search(lower)):
        return "c"
    return "Y" if eponyms.issuperset(parts) else "U" if piece.isupper() else "C"


class _Kinds(dict[str, str]):
    """This remembers the kinds of pieces, and is about twice as fast at that as `lru_cache`."""

    def __missing__(self, piece: str) -> str:
        if len(self) >= _KINDS_REMEMBERED:
            self.clear()
        kind = self[piece] = kind_of(piece)
        return kind


_kinds = _Kinds()


def kinds_of(pieces: list[str]) -> str:
    """Return the kind of each piece, as one string."""
    return "".join(map(_kinds.__getitem__, pieces))


@lru_cache(_KINDS_REMEMBERED)
def could_be_name(word: str) -> bool:
    """Say whether a token is neither an ordinary word, nor a cue, nor a short number or code."""
    kind = kind_of(word.title())
    return kind in "CUGYqMZzK#" or (
        kind == "k" and (len(word) > 5 or sum(map(str.isdigit, word)) > 2) and "_" not in word
    )


@cache
def word_names() -> frozenset[str]:
    """Return the names that are also English words, such as Baker and Hope."""
    return load_list("medlex.text.identifiers", "word_names")


def is_common_name(word: str) -> bool:
    """Say whether a token is a common given name or surname that is no ordinary word."""
    return word in _lists()[1]


def is_eponym(word: str) -> bool:
    """Say whether a token is the name of a well-known disease, sign or device."""
    return word in _lists()[2]

"""This reads what a sentence says that a name is also called, as in "myocardial infarction (MI)"."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import takewhile

from medlex.embed.terms.phrase_search import LONGEST_PHRASE, STOP_WORDS, is_short_form, words_of

_ARTICLE = r"(?:(?:an?|the) )?"
# With no adverb, "is called" more often names a kind or a case of a thing than the thing itself.
_ADVERB = "(?:also|sometimes|often|commonly|formerly|previously|once|otherwise|more|better|now) "
_NAMED = rf"(?:{_ADVERB})+(?:called|known as|termed|referred to as) "
DEFINING_WORDS = frozenset(re.findall("[a-z]+", _NAMED))

_TEXT = r"[\w'’/ -]"
_REACH = 120
_BRACKETS = re.compile(rf"\((?:or )?({_TEXT}{{2,80}})[),;]")
_LAST_WORDS = re.compile(rf"{_TEXT}*")
_SHORT_FORM = r"(?: \([\w-]{2,10}\))?"
_IS_NAMED = rf"{_SHORT_FORM}(?:,| ?\(| ?[-–—]+|,? (?:which )?(?:is|are|was))? ?{_NAMED}{_ARTICLE}"
_NAMED_AFTER = re.compile(rf"{_IS_NAMED}((?:{_TEXT}|,|\([\w-]+\))+)")
_NAMED_BEFORE = re.compile(rf"{_IS_NAMED}(?:{_TEXT}+{_SHORT_FORM}(?:,|,? or) )*$")
_APPOSED_AFTER = re.compile(rf", or {_ARTICLE}({_TEXT}+), (?:is|are|occurs?|happens?) ")
_APPOSED_BEFORE = re.compile(rf"^{_ARTICLE}({_TEXT}+), or {_ARTICLE}$", re.IGNORECASE)
_ASIDE_AFTER = re.compile(rf" ?\((?:or )?{_ARTICLE}({_TEXT}+)\)")
_ASIDE_BEFORE = re.compile(rf" ?\((?:or )?{_ARTICLE}$")
_GLOSS = re.compile(r" \(([A-Za-z][a-z-]{2,}(?: [\w-]+){0,2})\) ([a-z]+)")
_PRONUNCIATION = re.compile(r"[A-Z]{2}-[a-z]+-|-[a-z]+-[A-Z]{2}|[a-z]-[A-Z]{2,}-[a-z]")
_ENDS_NAME = re.compile(r"$|[,.;)]| \(| or | and ")
_BINDING = frozenset(words_of("in of to on from into within around inside near behind under between this these such"))
_LEADING = frozenset(words_of("including include includes causing cause causes called like develop develops"))
_JOINING = frozenset({"of", "the"})


def abbreviations(sentence: str) -> Iterator[tuple[str, str]]:
    """Yield each abbreviation that the sentence defines, with its long form."""
    for brackets in _BRACKETS.finditer(sentence):
        inside, before = brackets[1].strip(), _last_words(sentence[: brackets.start()])
        if is_short_form(inside):
            words = words_of(before)
            endings = [words[-size:] for size in range(1, min(len(words), len(inside) + 3) + 1)]
            if fitting := [ending for ending in endings if spells(inside, ending)]:
                best = max(fitting, key=partial(fit, inside)) if len(fitting) > 1 else fitting[0]
                yield inside, " ".join(best)
        elif is_short_form(short := before.rpartition(" ")[2]):
            words = words_of(inside)
            if spells(short, words) and fit(short, words) > 1:
                yield short, " ".join(words)


def spells(short: str, words: list[str]) -> bool:
    """Apply Schwartz and Hearst's test: the letters occur in order, and the first one starts the first word."""
    letters = _letters(short)
    if not words or letters[:1] != words[0][:1] or words[0] in STOP_WORDS:
        return False
    rest = iter(long := "".join(words))
    return len(letters) + 1 < len(long) and all(letter in rest for letter in letters)


@lru_cache(2**12)
def _letters(short: str) -> str:
    return "".join(words_of(short.removesuffix("s")))


def fit(short: str, words: list[str]) -> int:
    """Count the words whose initials are in the abbreviation, less those whose initials are not."""
    return 2 * (Counter(_letters(short)) & Counter(word[0] for word in words)).total() - len(words)


def stated_names(mention: re.Match[str]) -> Iterator[str]:
    """Yield the names that a sentence gives to a mention in words such as "also known as", or gives it as a name of."""
    before, after = _around(mention)
    if _starts_phrase(before) and not _is_bound(words_of(_last_words(before))):
        if named := _NAMED_AFTER.match(after):
            yield from _listed(named[1])
        if apposed := _APPOSED_AFTER.match(after):
            yield from _listed(apposed[1])
    if _ENDS_NAME.match(after):
        if named := _NAMED_BEFORE.search(before):
            yield from _phrase_ending(before[: named.start()])
        if (apposed := _APPOSED_BEFORE.match(before)) and re.match(", (?:is|are) ", after):
            yield from _phrase_ending(apposed[1])


def aside_after(mention: re.Match[str]) -> Iterator[str]:
    """Yield what stands in brackets after a mention. It may be an example or a cause as well as a name."""
    before, after = _around(mention)
    if (aside := _ASIDE_AFTER.match(after)) and _starts_phrase(before) and not is_short_form(aside[1]):
        yield from () if _PRONUNCIATION.search(aside[1]) else _whole_name(words_of(aside[1]))


def aside_of(mention: re.Match[str]) -> Iterator[str]:
    """Yield the phrase after which a mention stands in brackets."""
    before, after = _around(mention)
    if after.startswith(")") and (aside := _ASIDE_BEFORE.search(before)):
        yield from _phrase_ending(before[: aside.start()])


def _around(mention: re.Match[str]) -> tuple[str, str]:
    text, (start, end) = mention.string, mention.span()
    return text[max(start - _REACH, 0) : start], text[end : end + _REACH]


def _last_words(text: str) -> str:
    """Return the end of a text, back to the last punctuation."""
    found = _LAST_WORDS.match(text[:-_REACH:-1])
    assert found
    return found[0][::-1].strip()


def _starts_phrase(before: str) -> bool:
    """Say whether a phrase can start here. In "pulmonary hypertension (X)", X is no name for hypertension."""
    words = words_of(_last_words(before))
    return not words or words[-1] in STOP_WORDS or words[-1] in _LEADING


def _phrase_ending(text: str) -> Iterator[str]:
    """Yield the phrase that a text ends with, unless it is only the end of a longer one."""
    words = words_of(last := _last_words(text))
    phrase = list(takewhile(lambda word: word not in STOP_WORDS and word not in _LEADING, reversed(words)))[::-1]
    if not _is_bound(words[: len(words) - len(phrase)]) and not is_short_form(last.rpartition(" ")[2]):
        yield from _whole_name(phrase)


def _is_bound(earlier: list[str]) -> bool:
    """Say whether what follows these words is only a part or a case of something, as in "a clot in the lungs"."""
    words = [word for word in earlier if word not in ("the", "a", "an", "your", "their")]
    return bool(words) and words[-1] in _BINDING


def _listed(text: str) -> Iterator[str]:
    """Yield the names at the start of a text such as "A, B or C, is rare". Commas part names only in such a list."""
    listed = re.match(r"(?:[^,]+,)*?[^,]* or [^,]+|[^,]+", re.split(r",? (?:is|are|which|because) ", text)[0])
    for item in re.split(r",? or |, |/", re.sub(r" ?\([\w-]+\)", "", listed[0]) if listed else ""):
        if is_short_form(name := re.sub(rf"^(?:simply |just )?{_ARTICLE}", "", item.strip())):
            yield name
        elif whole := _whole_name(words_of(name)):
            yield from whole
        else:
            return


def is_whole_name(words: list[str]) -> bool:
    """Say whether these words could be a name, and not a clause or a piece of one."""
    is_name = 0 < len(words) <= LONGEST_PHRASE + 1 and not STOP_WORDS.intersection(words) - _JOINING - {"i", "a"}
    is_name = is_name and len(set(words)) == len(words)  # A heading is often repeated by the sentence after it.
    return is_name and words[0] not in STOP_WORDS and words[-1] not in _JOINING and any(map(str.isalpha, words))


def _whole_name(words: list[str]) -> list[str]:
    return [" ".join(words)] if is_whole_name(words) else []


def glosses(sentence: str) -> Iterator[tuple[str, str, str]]:
    """Yield the words that are glossed within a phrase, the gloss and the next word: "kidney (renal) failure"."""
    for found in _GLOSS.finditer(sentence):
        before, gloss = _last_words(sentence[: found.start()]).split(), words_of(found[1])
        for glossed in {" ".join(words_of(" ".join(before[-size:]))) for size in (1, 2, 3)}:
            if found[2] not in STOP_WORDS and is_whole_name(glossed.split()) and is_whole_name(gloss):
                yield glossed, " ".join(gloss), found[2]

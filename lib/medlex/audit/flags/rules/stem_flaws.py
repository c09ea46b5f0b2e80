"""Flaws in how an item asks its question."""

import re
from collections.abc import Iterator

from medlex.audit.flags.passage import ItemText
from medlex.audit.flags.rule import Hit, rule

_NEGATIVE = re.compile(
    r"\b(?:except|not|cannot|\w+n't|never|(?<!at )least(?! (?:squares?|invasive|restrictive|expensive|amount|number))"
    r"|incorrect(?:ly)?|untrue|inaccurate|unlikely|(?<!went )wrong(?! with)"
    r"|false(?![- ](?:pos|neg|lumen|vocal|rib|labou?r|discovery|alarm|memor|aneurysm|divertic)))\b"
)
_NOT_ASKED = re.compile(
    r"\btrue\W+(?:or\W+)?false\b|\b(?:or|whether or) not\b|\bnot (?:only|shown|otherwise)\b|\bfalse or true\b"
)
_ASKS = re.compile(r"\b(?:which|what|who|where|all|each|select|choose|identify|pick|the following)\b")
_ASIDE = re.compile(
    r"\b(?:if|when|whose|because|given|since|assuming|although|but|why|while|had|so that|explanation|reason|probability"
    r"|likelihood|chance|order)\b|(?<=\w )who\b|\([^)]*$"
)
_NOT = re.compile(r"not|never|cannot|\w+n't")
_ONLY_AN_OPENING = re.compile(r"\W*(?:if|when|given|assuming|although|since|because|while)\b[^,]*,")

_BLANK = re.compile(r"_{2,}|[\[(]\s*blank\s*[\])]|\[\s*\]|(?<=\w )(?:\.{4,}|…{2,}|-{4,})(?=\s+\w)|(?<= )_(?=[- .,])")
_BEFORE_REDACTION = re.compile(r"\b(?:mr|mrs|ms|dr|name|dob|mrn|date|age[d]?)\W+$")
_AFTER_REDACTION = re.compile(r"\W*(?:years?[- ]old|y/?o\b|y\.o|[mf]\b|(?:fe)?male\b|(?:wo)?man\b|hospital\b)")
_ABOUT_BLANKS = frozenset(["blank", "blanks", "fill", "complete", "completes", "missing"])


@rule(
    "flaw",
    "warning",
    "NBME",
    "The question asks for the option that is wrong or least likely, so a candidate who knows can still misread it.",
    "Ask for the one best answer.",
)
def negative_lead_in(item: ItemText) -> Iterator[Hit]:
    stem, (start, end) = item.stem, item.lead_in
    if item.statements == [stem]:
        start, end = 0, len(stem.plain)
    excused = [found.span() for found in _NOT_ASKED.finditer(stem.plain, start, end)]
    for found in _NEGATIVE.finditer(stem.plain, start, end):
        if any(first <= found.start() < last for first, last in excused) or stem.is_quoted(found.start()):
            continue
        stressed = stem.text[found.start() : found.end()].isupper() and not stem.text[start:end].isupper()
        is_denied_statement = item.statements == [stem] and _NOT.fullmatch(found[0])
        if stressed or is_denied_statement or _is_in_the_question(item, found.start()):
            yield Hit(stem, *found.span())
            return


def _is_in_the_question(item: ItemText, at: int) -> bool:
    """Tell whether a word is in the question itself, and not in a condition such as "If it is not treated, ..."."""
    plain, (start, end) = item.stem.plain, item.lead_in
    if opening := _ONLY_AN_OPENING.match(plain, start, end):
        start = opening.end()
    if asks := _ASKS.search(plain, start, end):
        asked = item.options or plain[end - 1] in "?:" or plain.startswith("except", at)
        return bool(asked) and asks.start() <= at and not _ASIDE.search(plain, asks.end(), at)
    is_completed_by_options = item.options and plain[end - 1] not in ".?"
    return bool(is_completed_by_options) and at >= start and not _ASIDE.search(plain, start, at)


@rule(
    "flaw",
    "warning",
    "NBME",
    "The candidate must try each option in a gap, where a direct question could be answered without the options.",
    "Ask a whole question.",
)
def fill_in_blank(item: ItemText) -> Iterator[Hit]:
    stem, (start, end) = item.stem, item.lead_in
    if not any(mark in stem.plain for mark in ("_", "[", "blank", "....", "……", "----")):
        return
    # Blanks in a case that ends with a question of its own, or that has no options, hide names and dates.
    anywhere = stem.words & _ABOUT_BLANKS or (item.options and not _ASKS.search(stem.plain, start, end))
    for found in _BLANK.finditer(stem.plain, 0 if anywhere else start):
        on_its_own_line = "\n" in stem.plain[max(0, found.start() - 1) : found.start()] and len(found[0]) > 15
        redacted = _BEFORE_REDACTION.search(stem.plain, 0, found.start()) or _AFTER_REDACTION.match(
            stem.plain, found.end()
        )
        if not (redacted or on_its_own_line):
            yield Hit(stem, *found.span(), judged=stem.before(found.start()) + stem.after(found.end()))
            return

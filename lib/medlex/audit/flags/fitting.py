"""Fitting a replacement into its sentence."""

import re
from dataclasses import replace

from medlex.audit.flags.rule import Hit

_VOWEL_SOUND = re.compile(
    r"(?i:(?!uni(?![dmn])|us[aeu]|ut[ei]|ur[aeio]|ubi|uv|eu|one\b|once)[aeiou]|hour|honest|hono|heir|x-)"
    r"|8|1[18](?!\d)|[FHLMNRSX](?:[A-Z]{1,2}\b|[-\d])|m[RT]"
)
_ARTICLE = re.compile(r"\b(an?)\s+$", re.IGNORECASE)


def article_for(words: str) -> str:
    return "an" if _VOWEL_SOUND.match(words.lstrip()) else "a"


def fitted(hit: Hit) -> Hit:
    """With a capital where a sentence starts, and with the article in the span if it has to change."""
    if not hit.replacement:
        return hit
    text, start, words = hit.passage.text, hit.start, hit.replacement
    article = _ARTICLE.search(text, max(0, start - 6), start)
    if article and article[1].lower() != article_for(words):
        start, words = article.start(), f"{article_for(words)} {words}"
    if text[start].isupper() and not hit.passage.before(start).strip(" \n\"'("):
        words = words[0].upper() + words[1:]
    return replace(hit, start=start, replacement=words)

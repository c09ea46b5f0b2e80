"""Taking plain text from HTML and XML, with each block on a line and inline markup closed up as a browser shows it."""

import re
import warnings
from collections.abc import Callable, Iterator
from functools import lru_cache
from html.entities import html5, name2codepoint
from typing import Any, TypeAlias

from lxml import etree

from medlex.inputs.formats import limits
from medlex.inputs.formats.lettering import shown_characters
from medlex.inputs.rows import PlainText, Reject

# trafilatura causes this warning when it is imported, and medlex never lets it download a page.
warnings.filterwarnings("ignore", "SOCKS support in urllib3", module="urllib3")

Element: TypeAlias = Any
# A rule returns the text that stands for an element, or None to have the element read as usual.
Rule = Callable[[Element], str | None]

BLANK = "____"
_BLOCKS = frozenset(
    re.findall(
        r"\w+",
        """address article aside blockquote br caption dd details div dl dt fieldset figcaption figure footer h1 h2 h3
        h4 h5 h6 header hr legend li main nav ol p pre section summary table tr ul
        prompt rubricblock sec title listitem defitem dispquote break fig tablewrap mtr""",
    )
)
_CELLS = frozenset(("td", "th", "img", "term", "label", "mtd"))
_UNSEEN = frozenset(
    re.findall(r"\w+", "head script noscript style template annotation annotationxml mphantom svg audio video")
)
# How MathML that is laid out in two dimensions is written on one line. Each number stands for that child.
_FORMULAS: dict[str, tuple[str | int, ...]] = {
    "mfrac": (0, "/", 1),
    "msup": (0, "^", 1),
    "msubsup": (0, 1, "^", 2),
    "mroot": (0, "^(1/", 1, ")"),
}
_FONT = re.compile(r"""font-family\s*:\s*["']?([^;,"']+)""", re.IGNORECASE)
_IS_RAISED = re.compile(r"vertical-align\s*:\s*super", re.IGNORECASE)
_IS_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_WORD = re.compile("[A-Za-z]{4}")
_RAISED = "\ue000"
_TOO_DEEP = etree.XPath(f"boolean({'/'.join('*' * limits.DEEPEST)})")
_HAS_TAGS = re.compile(
    r"</(?:p|div|span|b|i|u|em|strong|su[bp]|li|td|font|a|h\d|math)>|<(?:br|p) ?/?>|<img\s"
    rf"|&(?:nbsp|amp|[lg]t|quot|#\d+|#x[\da-f]+|(?-i:{'|'.join(name2codepoint)}));",
    re.IGNORECASE,
)
_OPENS_AS_HTML = re.compile(r"\s*<(?:p|div|span|html|table|[ou]l|h\d)\b", re.IGNORECASE)
_PICTURE = re.compile(r"<(?:img|svg|video|audio|embed)\b|!\[[^\]\[]*\]\(", re.IGNORECASE)
_PICTURES = ("img", "svg", "video", "audio", "matimage", "matvideo", "mataudio", "matapplication")
_CODE = re.compile(r"</?(?:script|style|svg|iframe)\b|<[a-z][^<>]*\son[a-z]+\s*=", re.IGNORECASE)


@lru_cache(maxsize=1024)
def bare_name(name: Any) -> str:
    """Return a tag or attribute in one spelling, so that `simpleChoice` and `qti-simple-choice` are `simplechoice`."""
    return re.sub(r"^.*[}:](?:qti-)?|^qti-|-", "", name).lower() if isinstance(name, str) else ""


def attribute(element: Element, name: str) -> str:
    return next((value.strip() for key, value in element.items() if bare_name(key) == name), "")


def children(element: Element, *names: str) -> Iterator[Element]:
    return (child for child in element if bare_name(child.tag) in names)


def descendants(element: Element, *names: str) -> Iterator[Element]:
    return (found for found in element.iter() if bare_name(found.tag) in names)


def require_shallow(element: Element) -> None:
    if _TOO_DEEP(element):
        raise Reject(f"is nested deeper than the limit of {limits.DEEPEST} levels")


def plain_text(element: Element | None, rule: Rule = lambda element: None) -> PlainText:
    """Return the text within the element, at any depth. An XML entity that is not one of HTML's raises `Reject`."""
    if element is None:
        return PlainText()
    # Closed up, 10<sup>9</sup> would read as 109.
    text = re.sub(rf"(?<=\d){_RAISED}(?=[-−–+]?\d)", "^", "".join(_pieces(element, rule))).replace(_RAISED, "")
    return PlainText("\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n")))))


def parse_html(html: str) -> Element | None:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    return etree.fromstring(html.encode(), parser) if html.strip() else None


def shows_picture(text: str) -> bool:
    """Say whether HTML or Markdown has a picture or a recording, of which plain text keeps no trace."""
    return ("<" in text or "![" in text) and bool(_PICTURE.search(text))


def holds_picture(element: Element) -> bool:
    """Say whether an XML element has a picture or a recording, either as a tag or in HTML that it holds as text."""
    return any(bare_name(part.tag) in _PICTURES or shows_picture(part.text or "") for part in element.iter("*"))


def html_text(html: str) -> PlainText:
    if (page := parse_html(html)) is not None:
        require_shallow(page)  # far deeper, the parser would drop text
    return plain_text(page, lambda part: "" if _IS_HIDDEN.search(part.get("style", "")) else None)


def without_tags(text: str) -> str:
    """Return the plain text of a cell that may be HTML. Its own line breaks are kept unless it has blocks."""
    if isinstance(text, PlainText) or not (("<" in text or "&" in text) and _HAS_TAGS.search(text)):
        return text
    if _CODE.search(text) and not _OPENS_AS_HTML.match(text):  # not formatting, so the editor must see it as typed
        return text
    text = re.sub(r"<(?![/!]?[A-Za-z-][^<>]*>)", "&lt;", text)  # as in "pH <normal"
    return html_text(text if re.search(r"<(?:p|div|br)\b", text, re.IGNORECASE) else text.replace("\n", "<br>"))


def _pieces(root: Element, rule: Rule) -> Iterator[str]:
    waiting = _contents(root, False, "")
    while waiting:
        part, keep_lines, font = waiting.pop()
        if isinstance(part, str):
            # A whole word in a symbol font has only inherited it from a pasted bullet, and was meant as it is.
            text = shown_characters(part, "" if font and _WORD.search(part) else font)
            yield text if keep_lines else text.replace("\n", " ")
        elif part.tag is etree.Entity:
            if f"{part.name};" not in html5:
                raise Reject("uses an XML entity, and those are never resolved", "Write its text in its place.")
            yield html5[f"{part.name};"]
        elif name := bare_name(part.tag):
            edge = "\n" if name in _BLOCKS else " " if name in _CELLS else ""
            if (instead := rule(part)) is not None:
                yield instead and f"{edge}{instead}{edge}"
            elif name == "img" and (equation := _equation(part)):
                yield equation
            elif name not in _UNSEEN and part.get("hidden") is None:
                style = part.get("style", "")
                yield _RAISED if name == "sup" or (style and _IS_RAISED.search(style)) else edge
                font = named[1] if style and (named := _FONT.search(style)) else part.get("face", font)
                waiting += [(edge, True, ""), *_contents(part, keep_lines, font)]


def _equation(picture: Element) -> str:
    """Return the LaTeX of an equation that Canvas shows as a picture, unless its MathML follows."""
    latex, following = picture.get("data-equation-content", ""), picture.getnext()
    is_repeated = latex and following is not None and "hidden-readable" in following.get("class", "")
    return "" if is_repeated else latex


def _contents(element: Element, keep_lines: bool, font: str) -> list[tuple[Any, bool, str]]:
    """Return an element's texts and children, last first, each with whether its line breaks count, and its font."""
    name = bare_name(element.tag)
    parts = _formula(name, element) if name in _FORMULAS or name in ("msqrt", "mfenced") else None
    parts = parts or [element.text or "", *(part for child in element for part in (child, child.tail or ""))]
    return [(part, keep_lines or name == "pre", font) for part in reversed(parts)]


def _formula(name: str, element: Element) -> list[Any]:
    """Return the children of a MathML element, with the signs and brackets that its layout stands for."""
    terms = list(element.iterchildren("*"))
    if name == "mfenced":
        separator = element.get("separators", ",").strip()[:1]
        inner = [part for term in terms for part in (separator, term)][1:]
        return [element.get("open", "("), *inner, element.get("close", ")")]
    if name == "msqrt":
        return ["√", *_bracketed(terms)]
    if len(terms) != sum(isinstance(step, int) for step in _FORMULAS[name]):
        return []
    before = element.getprevious()
    parts: list[Any] = (
        [" "] if name == "mfrac" and before is not None and bare_name(before.tag) == "mn" else []
    )  # 1 1/2
    for step in _FORMULAS[name]:
        parts += [step] if isinstance(step, str) else _bracketed([terms[step]])
    return parts


def _bracketed(terms: list[Element]) -> list[Any]:
    """Put brackets around a part of a formula that has several terms, unless it has its own or is a signed number."""
    row = terms
    while len(row) == 1 and bare_name(row[0].tag) in ("mrow", "mstyle"):
        row = list(row[0].iterchildren("*"))
    signs = [(one.text or "").strip() if bare_name(one.tag) == "mo" else None for one in row]
    if len(row) == 1:
        is_whole = bare_name(row[0].tag) != "mfrac"
    else:
        is_enclosed = signs[:1] == ["("] and ")" in signs and signs.index(")") == len(signs) - 1
        is_whole = is_enclosed or not any(signs[1:])
    return terms if is_whole else ["(", *terms, ")"]

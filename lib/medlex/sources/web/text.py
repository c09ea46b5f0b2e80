"""An element's text as a browser lays it out."""

from lxml import etree, html
from lxml.html import defs

_BREAKS = defs.block_tags | {"br", "article", "section", "main", "aside", "header", "footer", "figure", "figcaption"}
_UNSEEN = ("script", "style", "noscript", "template")


def plain_text(root: html.HtmlElement) -> str:
    """Blocks on lines of their own, and inline markup joined with no space."""
    lines = [""]
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if element.tag in _BREAKS - {"ins", "del"}:
            lines.append("")
        if event == "end":
            lines[-1] += "" if element is root else element.tail or ""
        elif element.tag in _UNSEEN:
            walk.skip_subtree()
        else:
            lines[-1] += element.text or ""
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))

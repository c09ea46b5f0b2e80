"""Plain text and saved HTML pages. One file is one text, and its path is its id."""

import re

from medlex.inputs.columns import Layout
from medlex.inputs.editing.editor import FileItem, ItemPassages, TextCopy
from medlex.inputs.formats import limits
from medlex.inputs.formats.files import File, split_compression
from medlex.inputs.formats.markup import parse_html, plain_text, require_shallow
from medlex.inputs.rows import Place, Reject, Rows


def read_text(file: File, layout: Layout) -> Rows:
    text = file.read_text(layout.settings.encoding, limits.LARGEST_WHOLE)
    yield Place(file.label), layout.row({}, text=text, id=text_id(file))


class TextEditor:
    def __init__(self, file: File, layout: Layout) -> None:
        self._copy = TextCopy(file, layout.settings.encoding)

    def passages(self, item: FileItem) -> ItemPassages:
        return ItemPassages([self._copy.passage(0, len(self._copy.text)).holding_html()], [])

    def save(self) -> dict[File, bytes]:
        return self._copy.save()


def text_id(file: File) -> str:
    return re.sub(r"(?i)\.txt$", "", split_compression(file.name)[0])


def read_html(file: File, layout: Layout) -> Rows:
    """Yield a page as one document, which is its main text without menus, footers and scripts."""
    import trafilatura

    html = file.read_text(layout.settings.encoding, limits.LARGEST_PAGE)
    page, text, title = parse_html(html), "", ""
    try:
        if page is not None:
            require_shallow(page)
            title = plain_text(page.find("head/title"))
            text = trafilatura.extract(html, include_comments=False) or plain_text(page)
        yield Place(file.label), layout.row({"title": title}, id=file.name_without_suffix, text=text)
    except Reject as reject:
        yield Place(file.label), reject

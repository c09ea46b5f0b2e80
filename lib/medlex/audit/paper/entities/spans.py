"""Entities as places in a text, how well two sets of them match, and files with a token and its tag on each line."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from medlex.audit.paper.explanations.tables import EntityScore
from medlex.core.errors import InputError
from medlex.core.files import open_text

ALL_TYPES = "all"
_PREFIXED = re.compile(r"([BIESLU])[-_](.+)", re.IGNORECASE)
_TAG = r"(?i:O|[BIESLU][-_]\w[\w./-]*)"
_TAGGED_LINE = re.compile(rf'\S.*?([\t,;|]| (?=\S)) *"?{_TAG}"?[\s,;]*')
_NEW_DOCUMENT = "-DOCSTART-"
_REMEDY = "Put a token first and a tag such as O, B-Organ or I-Organ last on each line."
Sentence = list[tuple[str, str]]


class Entity(NamedTuple):
    """An entity in a text. `start` and `end` count code points."""

    start: int
    end: int
    type: str


def from_tags(tagged: Iterable[tuple[int, int, str]]) -> list[Entity]:
    """Build entities from each token's start, end and tag. It reads IOB1, IOB2, IOBES, BILOU and bare type names."""
    found: list[Entity] = []
    unfinished = None
    for start, end, tag in tagged:
        if tag.upper() == "O":
            unfinished = None
            continue
        place, kind = (parts[1].upper(), parts[2]) if (parts := _PREFIXED.fullmatch(tag)) else ("I", tag)
        if place in "IEL" and unfinished == type_key(kind):
            found[-1] = found[-1]._replace(end=end)
        else:
            found.append(Entity(start, end, kind))
        unfinished = type_key(kind) if place in "BI" else None
    return found


@lru_cache(maxsize=1024)
def type_key(name: str) -> str:
    """Normalise a type's name, so that `Multi-tissue_structure` and `MULTI_TISSUE_STRUCTURE` are one type."""
    return re.sub(r"[\W_]+", "_", name.casefold())


def score(gold: Sequence[Sequence[Entity]], found: Sequence[Sequence[Entity]]) -> list[EntityScore]:
    """Return scores for all types together, then for each. An entity is right only with the exact span and type."""
    wanted, given = (
        {(text, start, end, type_key(kind)) for text, entities in enumerate(side) for start, end, kind in entities}
        for side in (gold, found)
    )
    counts = [Counter(entity[-1] for entity in side) for side in (wanted, given, wanted & given)]
    kinds = sorted(counts[0] | counts[1], key=lambda kind: (-counts[0][kind], kind))
    overall = _measures(ALL_TYPES, *(count.total() for count in counts))
    return [overall, *(_measures(kind, *(count[kind] for count in counts)) for kind in kinds)]


def _measures(kind: str, gold: int, found: int, right: int) -> EntityScore:
    return EntityScore(
        kind, gold, found, right, right / (found or 1), right / (gold or 1), 2 * right / (gold + found or 1)
    )


class Document(NamedTuple):
    """An annotated document. `text` has a sentence on each line, and a space between tokens."""

    text: str
    entities: list[Entity]


def read_iob(path: Path) -> list[Document]:
    documents: list[list[Sentence]] = [[]]
    for filled, rows in groupby(_rows(path), bool):
        for starts, sentence in groupby(rows if filled else (), lambda row: row[0] == _NEW_DOCUMENT):
            if starts:
                documents.append([])
            else:
                documents[-1].append([(row[0], row[-1]) for row in sentence])
    read = [_document(sentences) for sentences in documents if sentences]
    if not any(document.entities for document in read):
        raise InputError(f"{path} has no tagged entity.", _REMEDY)
    tokens = [token for sentences in documents for sentence in sentences for token, _ in sentence]
    if all(token.isdigit() for token in tokens):
        raise InputError(f"The first column of {path} holds only numbers.", f"Remove that column. {_REMEDY}")
    return read


def _rows(path: Path) -> Iterator[list[str]]:
    """Yield each line's filled cells, from the first line that ends in a tag. Earlier lines are titles or headers."""
    separator = None
    with open_text(path) as stream:
        for number, line in enumerate(stream, 1):
            if not separator and (tagged := _TAGGED_LINE.fullmatch(line.strip())):
                separator = tagged[1]
            if not separator:
                continue
            cells = _cells(unicodedata.normalize("NFC", line), separator)
            if not cells or cells[0] == _NEW_DOCUMENT or (len(cells) > 1 and re.fullmatch(_TAG, cells[-1])):
                yield cells
            elif not line.startswith("# "):
                raise InputError(f"Line {number:,} of {path} is not a token and a tag.", _REMEDY)


def _cells(line: str, separator: str) -> list[str]:
    """Split a line. Between tabs or spaces a quotation mark is an ordinary token, unless the tag is quoted too."""
    if separator.isspace() and not line.rstrip().endswith('"'):
        cells = line.split("\t" if "\t" in line.strip() else None)
    else:
        cells = next(csv.reader([line], delimiter=separator))
    return [cell.strip() for cell in cells if cell.strip()]


def _document(sentences: list[Sentence]) -> Document:
    entities, at = [], 0
    for sentence in sentences:
        placed = []
        for token, tag in sentence:
            placed.append((at, at + len(token), tag))
            at += len(token) + 1
        entities += from_tags(placed)
    return Document("\n".join(" ".join(token for token, _ in sentence) for sentence in sentences), entities)

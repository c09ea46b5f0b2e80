"""The tagger that `medlex entities train` fits, and its file: arrays and JSON, so that loading one runs no code."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, groupby
from pathlib import Path

import numpy as np
from scipy import sparse

from medlex.audit.entities import crf, features
from medlex.audit.entities.features import Span
from medlex.audit.entities.iob import Document
from medlex.audit.entities.settings import TaggerSettings
from medlex.audit.entities.spans import Entity, type_key
from medlex.core.array_files import read_arrays
from medlex.core.errors import InputError
from medlex.core.files import replacing, require_file
from medlex.core.progress import Advance

_MIN_COUNT = 2
_MOST_TYPES = 100  # the time for a token grows with the square of their number


@dataclass(frozen=True, eq=False)
class Tagger:
    types: list[str]
    rows: dict[str, int]
    """Each feature's row of the weights."""
    field: crf.Field

    def tag(self, text: str) -> list[Entity]:
        sentences = features.split_sentences(text)
        matrix = _matrix(features.token_features(text, sentences), self.rows.get, self.rows)
        found, opened = [], 0
        for (start, end), state in zip(chain(*sentences), self.field.best(matrix, _starts(sentences)), strict=True):
            if state:
                kind, place = crf.kind_and_place(state)
                opened = start if place in (crf.BEGIN, crf.SINGLE) else opened
                if place in (crf.END, crf.SINGLE):
                    found.append(Entity(opened, end, self.types[kind]))
        return found

    def save(self, path: Path) -> None:
        names = json.dumps({"version": features.VERSION, "types": self.types, "features": list(self.rows)}).encode()
        with replacing(path) as draft, draft.open("wb") as stream:
            weights = self.field.weights.astype(np.float16)
            np.savez_compressed(stream, names=np.frombuffer(names, np.uint8), weights=weights, moves=self.field.moves)


def load_tagger(path: Path) -> Tagger:
    require_file(path)
    try:
        with path.open("rb") as stream:
            stored = read_arrays(stream)
        names = json.loads(stored["names"].tobytes())
        weights, moves = (stored[name].astype(np.float32) for name in ("weights", "moves"))
        if names["version"] != features.VERSION:
            raise InputError(f"The tagger {path} is of another release.", "Run `medlex entities train` again.")
        types, rows = list(map(str, names["types"])), dict(zip(names["features"], count()))
        states = crf.state(len(types), 0)
        # The compiled code trusts these sizes.
        if weights.shape != (len(rows), crf.columns(len(types))) or moves.shape != (states, states):
            raise ValueError("the arrays do not fit the names")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole tagger.", "Give a file that `medlex entities train` wrote.") from error
    return Tagger(types, rows, crf.Field(weights, moves))


def train_tagger(documents: Sequence[Document], settings: TaggerSettings, advance: Advance) -> Tagger:
    """The documents are tokenised afresh, as any text will be, so the files may follow any convention."""
    spellings = {type_key(entity.type): entity.type for document in documents for entity in document.entities}
    if len(spellings) > _MOST_TYPES:
        raise InputError(f"The files have {len(spellings):,} entity types.", f"Merge them into {_MOST_TYPES} or fewer.")
    kinds = dict(zip(sorted(spellings), count()))
    split = [(document, features.split_sentences(document.text)) for document in documents]
    rows: dict[str, int] = defaultdict(count().__next__)
    described = chain.from_iterable(features.token_features(document.text, spans) for document, spans in split)
    matrix = _matrix(described, rows.__getitem__, rows)
    common = np.bincount(matrix.indices) >= _MIN_COUNT
    gold = np.array([state for document, spans in split for state in _states(document, spans, kinds)])
    starts = _starts([sentence for _, spans in split for sentence in spans])
    field = crf.fit(matrix[:, common], starts, gold, len(kinds), settings, advance)
    return Tagger([spellings[kind] for kind in kinds], dict(zip(compress(rows, common), count())), field)


def _states(document: Document, sentences: list[list[Span]], kinds: dict[str, int]) -> Iterable[int]:
    covering = {at: entity for entity in document.entities for at in range(entity.start, entity.end)}
    for sentence in sentences:
        for entity, tokens in groupby(sentence, lambda span: covering.get(span[0])):
            length = len(list(tokens))
            places = [crf.SINGLE] if length == 1 else [crf.BEGIN, *[crf.INSIDE] * (length - 2), crf.END]
            yield from (crf.state(kinds[type_key(entity.type)], place) if entity else 0 for place in places)


def _matrix(tokens: Iterable[list[str]], row_of: Callable[[str], int | None], rows: dict[str, int]) -> sparse.csr_array:
    indices, bounds = array("i"), [0]
    for names in tokens:
        indices.extend([row for row in map(row_of, names) if row is not None])
        bounds.append(len(indices))
    return sparse.csr_array((np.ones(len(indices), np.float32), indices, bounds), (len(bounds) - 1, len(rows)))


def _starts(sentences: Sequence[Sequence[Span]]) -> crf.Longs:
    return np.cumsum([0, *map(len, sentences)])

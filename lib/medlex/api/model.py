"""A trained model, used with no Spark and no warehouse."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from medlex.api.neighbours import neighbours_frame, neighbours_in
from medlex.api.texts import as_terms, as_texts
from medlex.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import Column

    from medlex.core.arrays import Floats
    from medlex.vectors.blend import TextEncoder
    from medlex.vectors.features import TextFeatures
    from medlex.vectors.model import Model

OneOrMoreTexts = str | Iterable[str]


def load(path: str | Path) -> LoadedModel:
    """Open a model. It needs no Spark, Java or warehouse, and runs no code from the file.

    - `path`: a `model.<D>d.npz` that `embed` wrote, or its folder, for the largest model there. Any file of word
      vectors works too: its token rules are inferred, and its words are taken to be in order of frequency.
    """
    from medlex.vectors.model_file import open_model

    if not isinstance(path, str | os.PathLike):
        raise InputError(f"`path` is of the type {type(path).__name__}.", "Give the path of a model or its folder.")
    return LoadedModel(open_model(Path(path).expanduser()))


class LoadedModel:
    """Vectors for any text, as `medlex.load` returns them.

    Where a method takes texts, they are one string, or a list, array or pandas Series. A missing value is empty text.
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    def __repr__(self) -> str:
        return f"<medlex model: {len(self._model.vectors.words):,} words, {self.dim}-d>"

    def __deepcopy__(self, memo: object) -> Self:
        """It never changes, and scikit-learn would copy it for every fold."""
        return self

    @property
    def dim(self) -> int:
        """The size of its vectors."""
        return self._model.dim

    @property
    def fingerprint(self) -> str:
        """A name for all that it holds. Files of vectors carry it, and only those of one model can be compared."""
        return self._model.fingerprint

    @property
    def counts(self) -> dict[str, int]:
        """Each word's occurrences in the corpus, most frequent first. For a file that has none, they are estimates."""
        return dict(zip(self._model.vectors.words, self._model.counts.tolist(), strict=True))

    def tokenise(self, texts: OneOrMoreTexts) -> Any:
        """A text's tokens by the rules that the model was trained with, or a list of them for each text.

        - `texts`: one or several.
        """
        tokens = [self._model.tokenise(text) for text in as_texts(texts, "texts")]
        return tokens[0] if isinstance(texts, str) else tokens

    def encode(self, texts: OneOrMoreTexts, *, blend: str | None = None) -> Floats:
        """A float32 vector of length 1 for a term, sentence or document, or a row for each. No token gives zeros.

        - `texts`: one or several. Unseen and misspelt words get a vector from their letters.
        - `blend`: a Hugging Face sentence encoder, by name or folder, whose vector is set beside the model's.
        """
        vectors = self._encoder(self._model, blend).encode(as_texts(texts, "texts"))[0]
        return vectors[0] if isinstance(texts, str) else vectors

    def known_share(self, texts: OneOrMoreTexts) -> Any:
        """The share of a text's tokens that are in the vocabulary, or an array of them.

        - `texts`: one or several.
        """
        shares = self._model.encode_with_shares(as_texts(texts, "texts"))[1]
        return float(shares[0]) if isinstance(texts, str) else shares

    def similarity(self, a: OneOrMoreTexts, b: OneOrMoreTexts, *, blend: str | None = None) -> Any:
        """The cosine of two texts' vectors, or an array of cosines.

        - `a`: one text, or several.
        - `b`: one text, which is compared with each of `a`, or as many as `a` has, which are compared in pairs.
        - `blend`: as in `encode`.
        """
        first, second = (self.encode(as_texts(texts, name), blend=blend) for texts, name in ((a, "a"), (b, "b")))
        if len(first) != len(second) and 1 not in (len(first), len(second)):
            raise InputError(f"`a` has {len(first)} texts and `b` has {len(second)}.", "Give as many of each, or one.")
        cosines = (first * second).sum(axis=1).clip(-1, 1)
        return float(cosines[0]) if isinstance(a, str) and isinstance(b, str) else cosines

    def neighbours(self, terms: OneOrMoreTexts, top: int = 10) -> pd.DataFrame:
        """The nearest words by the word vectors, as `word` and `cosine`, and for a list of terms also `term`.

        - `terms`: a word, a phrase or a misspelling, or several. `attrs["notes"]` says how unknown words were read.
        - `top`: how many words for each term.
        """
        return neighbours_frame(neighbours_in(self._model, as_terms(terms, "terms"), top), terms)

    def transformer(self, *, blend: str | None = None) -> TextFeatures:
        """A scikit-learn transformer from texts to their vectors.

        - `blend`: as in `encode`.
        """
        from medlex.vectors.features import TextFeatures

        return TextFeatures(self, blend)

    def udf(self, *, blend: str | None = None) -> Callable[[Column | str], Column]:
        """A Spark function from a column of text to an `array<float>`: `frame.withColumn("vector", udf("text"))`.

        The model travels with the function. The executors need medlex, but not the model's file.

        - `blend`: as in `encode`.
        """
        import pandas as pd
        from pyspark.sql import functions as F

        encoder = self._encoder(self._model.for_encoding(), blend)

        def encode(columns: Iterator[Any]) -> Iterator[Any]:
            for texts in columns:
                yield pd.Series(list(encoder.encode(as_texts(texts, "column"))[0]), dtype=object)

        # Spark tells the kind of function from these, and cannot look up names that are imported in a function.
        encode.__annotations__ = {"columns": Iterator[pd.Series], "return": Iterator[pd.Series]}
        return F.pandas_udf(encode, "array<float>")  # type: ignore[call-overload]

    @staticmethod
    def _encoder(model: Model, blend: str | None) -> TextEncoder:
        from medlex.vectors.blend import Blend, TextEncoder

        return TextEncoder(model, None if blend is None else Blend.of(str(blend)))

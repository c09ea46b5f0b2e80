"""Tokenising in bulk. Arrow and Spark NLP apply the same rules and give the same rows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.declared_code import Code
from medlex.core.memo import Memo
from medlex.counting import spark_nlp
from medlex.counting.spark_nlp import UserPipeline
from medlex.runtime.tasks import Frame
from medlex.store.data_files import Convert
from medlex.store.schema import TEXT, TEXTS
from medlex.text.identifiers.masking import mask
from medlex.text.token_rules import TokenRules

TextEngine = Literal["arrow", "spark-nlp"]
_CODE = Code(__name__, "medlex.counting", "medlex.text.*", "medlex.text.identifiers", libraries=["spark-nlp"])


@dataclass(frozen=True)
class Masking:
    """Masks each text's identifiers and notes its `clues`, before `inner` makes tokens of it."""

    inner: TokenRules | UserPipeline

    @cached_property
    def key(self) -> str:
        return _CODE.key(self.inner.key)


Tokeniser = TokenRules | UserPipeline | Masking


def runs_anywhere(tokeniser: Tokeniser) -> bool:
    """Say whether the tokeniser can do without Spark, which a user's pipeline cannot."""
    return isinstance(tokeniser.inner if isinstance(tokeniser, Masking) else tokeniser, TokenRules)


def tokenising(texts: Frame, tokeniser: Tokeniser, engine: TextEngine) -> tuple[Frame, Convert]:
    """Return a frame, and a function that turns its Arrow batches into ones with the `tokens` of the column `text`.

    Spark NLP works in the frame and Arrow in the function, so that the caller's own Python can follow it directly.
    Only a tokeniser that `runs_anywhere` takes a table.
    """
    if isinstance(tokeniser, Masking):
        if isinstance(rules := tokeniser.inner, TokenRules) and engine == "arrow":
            return texts, partial(_mask_first, tokenising(texts, rules, engine)[1])
        columns = ", ".join(f"{name} {kind}" for name, kind in texts.dtypes)
        return tokenising(texts.mapInArrow(_masked, f"{columns}, clues array<string>"), tokeniser.inner, engine)
    if isinstance(tokeniser, UserPipeline):
        return tokeniser.tokenise(texts), iter
    if engine == "spark-nlp":
        return spark_nlp.tokenise(texts, tokeniser), iter
    return texts, partial(add_tokens, rules=tokeniser, known=Memo(tokeniser.tokens_of))


def token_table(convert: Convert, texts: pa.Table) -> pa.Table:
    """Return the rows of the token table for some texts. `convert` is from `tokenising`."""
    return pa.Table.from_batches(map(token_rows, convert(filter(len, texts.to_batches()))))


def add_tokens(
    batches: Iterable[pa.RecordBatch], rules: TokenRules, known: Memo[str, list[str]] | None = None
) -> Iterator[pa.RecordBatch]:
    """Add a column of tokens to each batch.

    Arrow cuts the texts at ASCII separators, so that the rules see only the few distinct chunks. `known` keeps their
    tokens from one call to the next.
    """
    tokens_of = (Memo(rules.tokens_of) if known is None else known).__getitem__
    for batch in batches:
        texts = batch["text"]
        if rules.rewrites:
            texts = pa.array(map(rules.rewrite, texts.to_pylist()), TEXT)
        chunks = pc.ascii_split_whitespace(_blanked(texts, rules))
        distinct = chunks.flatten().dictionary_encode()
        by_chunk = pa.array(map(tokens_of, distinct.dictionary.to_pylist()), TEXTS).take(distinct.indices)
        offsets = by_chunk.offsets.to_numpy()[chunks.offsets.to_numpy()]
        yield batch.append_column("tokens", pa.ListArray.from_arrays(offsets.astype(np.int32), by_chunk.values))


def token_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Return the columns of a tokenised batch that the token table stores."""
    clues = batch["clues"] if "clues" in batch.schema.names else pa.nulls(len(batch), TEXTS)
    return batch.select(["text_hash", "tokens"]).append_column("clues", clues)


def _mask_first(convert: Convert, batches: Iterable[pa.RecordBatch]) -> Iterable[pa.RecordBatch]:
    return convert(_masked(batches))


def _masked(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        masked = list(map(mask, batch["text"].to_pylist()))
        texts, clues = pa.array([one.text for one in masked], TEXT), pa.array([one.clues for one in masked], TEXTS)
        yield batch.set_column(batch.schema.get_field_index("text"), "text", texts).append_column("clues", clues)


def _blanked(texts: pa.Array, rules: TokenRules) -> pa.Array:
    *shape, content = pa.concat_arrays([texts]).buffers()  # a copy, as a slice has the buffers of the whole
    return pa.Array.from_buffers(texts.type, len(texts), [*shape, pa.py_buffer(rules.blanked(content.to_pybytes()))])

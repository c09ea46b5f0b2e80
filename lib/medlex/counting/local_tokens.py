"""Tokenising on this machine, with the side processes that the job has."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property, partial

import pyarrow as pa
import pyarrow.compute as pc

from medlex.context import Context
from medlex.core.arrow import copied_parts, first_of_each
from medlex.counting.tables import TOKENS
from medlex.counting.tokenising import Tokeniser, runs_anywhere, token_table, tokenising
from medlex.store.versions import Snapshot

TEXT_BYTES_A_SECOND = 3_000_000  # of text that one core tokenises and counts
_BYTES_A_TASK = 1_500_000
_STEP = "Tokenising"


def store_tokens_here(context: Context, texts: pa.Table, tokeniser: Tokeniser) -> None:
    """Tokenise and store distinct (text_hash, text) rows."""
    executor = context.local_executor(texts.nbytes / TEXT_BYTES_A_SECOND)
    tokens = executor.run_tasks(_STEP, _work(texts, tokeniser), _tasks(texts))
    context.warehouse.append_frame(TOKENS, pa.concat_tables(tokens), rules=tokeniser.key)


class TokensAhead(ExitStack):
    """Has side processes tokenise an input's new texts while this process is still reading the input."""

    def __init__(self, context: Context, tokeniser: Tokeniser) -> None:
        super().__init__()
        self._context, self._tokeniser = context, tokeniser
        self._work: Callable[[pa.Table], pa.Table] | None = None
        self._results: list[Callable[[], list[pa.Table]]] = []
        self._bytes = 0

    def start(self, records: pa.RecordBatch) -> None:
        """Start on the new texts of some records, unless there have been too few to repay a process."""
        if not (self._results or (records["text"].nbytes > _BYTES_A_TASK and runs_anywhere(self._tokeniser))):
            return
        texts = pa.table(records.select(["text_hash", "text"])).drop_null()
        texts = first_of_each(texts.filter(pc.invert(pc.is_in(texts["text_hash"], self._known))), "text_hash")
        if not texts or not (self._results or texts.nbytes > _BYTES_A_TASK):
            return
        self._known = pa.chunked_array([*self._known.chunks, *texts["text_hash"].chunks])
        self._work, self._bytes = self._work or _work(texts, self._tokeniser), self._bytes + texts.nbytes
        executor = self._context.local_executor(self._bytes / TEXT_BYTES_A_SECOND)
        self._results.append(self.enter_context(executor.start_tasks(_STEP, self._work, _tasks(texts))))

    def store(self, corpus: Snapshot) -> bool:
        """Finish the texts that were started, and store the tokens of those that did come into the corpus.

        Return whether there were any such texts. None is finished if Spark has taken over.
        """
        context = self._context
        if has_started := bool(self._results) and not context.prefers_spark:
            wanted = corpus.read(context.warehouse, ["id", "text_hash"])

            def finished(_: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
                # This process starts from the end, so that it need not wait for the others until it meets them.
                for tokens in (table for result in reversed(self._results) for table in result()):
                    yield from tokens.filter(pc.is_in(tokens["text_hash"], wanted["text_hash"])).to_batches()

            context.warehouse.append_frame(TOKENS, wanted, finished, rules=self._tokeniser.key)
        self._results.clear()
        self.close()
        return has_started

    @cached_property
    def _known(self) -> pa.ChunkedArray:
        return self._context.warehouse.read(TOKENS, ["text_hash"], rules=self._tokeniser.key)["text_hash"]


def _work(texts: pa.Table, tokeniser: Tokeniser) -> Callable[[pa.Table], pa.Table]:
    return partial(token_table, tokenising(texts, tokeniser, "arrow")[1])


def _tasks(texts: pa.Table) -> Iterator[pa.Table]:
    return copied_parts(texts, math.ceil(len(texts) / math.ceil(texts.nbytes / _BYTES_A_TASK)))

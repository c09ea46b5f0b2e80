"""This keeps a corpus's identifiers out of outputs. Texts are masked before counting, and some words are withheld."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain

from medlex.config import Config
from medlex.context import Context
from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.counting.spark_nlp import UserPipeline
from medlex.counting.step import store_tokens, store_tokens_if_few
from medlex.counting.tokenising import Masking, Tokeniser
from medlex.embed.settings import EmbedSettings
from medlex.embed.stored_clues import TEXTS_A_SECOND, withheld_from
from medlex.inputs.columns import names_in, patient_of
from medlex.inputs.ingest import Dataset
from medlex.inputs.settings import InputSettings
from medlex.store.ledger import complete_runs
from medlex.text.identifiers.masking import shown
from medlex.text.identifiers.withheld_words import WithheldWords
from medlex.text.token_rules import TokenRules


@dataclass(frozen=True)
class Screen:
    """This keeps a corpus's identifiers out of outputs. `withheld` is None if the settings keep them in.

    The corpus's tokens are stored under the key of `tokeniser`. `patients` is how many its columns name.
    """

    tokeniser: Tokeniser
    rules: TokenRules
    withheld: WithheldWords | None = None
    patients: int = 0

    @cached_property
    def key(self) -> str:
        words = self.withheld and (self.withheld.names, self.withheld.rare, self.withheld.kept)
        return fingerprint(self.tokeniser.key, words)

    def keeps(self, token: str) -> bool:
        """Say whether a token may be in a vocabulary or among a classifier's features."""
        return self.withheld is None or self.withheld.keeps(token)

    def shown(self, text: str) -> str:
        """Return one of the corpus's texts with its identifiers hidden."""
        return text if self.withheld is None else shown(text, self.rules, self.keeps)


def corpus_tokeniser(settings: EmbedSettings, pipeline: UserPipeline | None = None) -> Tokeniser:
    """Return the tokeniser that makes a corpus's stored tokens. It masks identifiers unless they are to be kept."""
    plain = pipeline or settings.tokens.rules()
    return plain if settings.privacy.keep_identifiers else Masking(plain)


def with_last_group_column(context: Context, name: str | None, config: Config) -> Config:
    """Return the settings with the group column of this corpus's last `embed`, unless they name one.

    Otherwise a run that forgot the flag would bring back the words of single patients.
    """
    runs = complete_runs(context.warehouse, "embed", name) if name and not config.input.group_column else []
    if runs and (column := runs[-1].config["input"].get("group_column")):
        return config.model_copy(update={"input": config.input.model_copy(update={"group_column": column})})
    return config


def require_group_column(rows: Iterable[Row], settings: InputSettings) -> Iterator[Row]:
    """Return the same rows, after reading until one has the named group column. Fail if none has it."""
    rows, held = iter(rows), list[Row]()
    for row in rows if settings.group_column else ():
        if patient_of("any id", dict(row["metadata"] or ()), settings):
            return chain(held, [row], rows)
        held.append(row)
    if settings.group_column:
        raise InputError(
            f"No document has a value in the column '{settings.group_column}', which is to say whose note it is.",
            "Name the right column with --group-column.",
        )
    return rows


def screen_corpus(context: Context, corpus: Dataset, config: Config, pipeline: UserPipeline | None = None) -> Screen:
    """Find the words to withhold, after storing any tokens that are missing.

    The tokens stream through the driver. It holds the distinct words, and each text's hash and patients.
    """
    store_tokens(context, corpus.snapshot, corpus_tokeniser(config.embed, pipeline))
    with _started(context, corpus, config, pipeline, aside=False) as screen:
        return screen()


def screening(
    context: Context, corpus: Dataset, config: Config, pipeline: UserPipeline | None, aside: bool
) -> AbstractContextManager[Callable[[], Screen]]:
    """Yield a function that returns `screen_corpus`, for a caller that counts the corpus first.

    Missing tokens are stored now, unless Spark is to do that as it counts. With `aside`, a side process then finds the
    words during the count, which repays only if one is running already.
    """
    if store_tokens_if_few(context, corpus.snapshot, corpus_tokeniser(config.embed, pipeline)):
        return _started(context, corpus, config, pipeline, aside)
    return nullcontext(partial(screen_corpus, context, corpus, config, pipeline))


@contextmanager
def _started(
    context: Context, corpus: Dataset, config: Config, pipeline: UserPipeline | None, aside: bool
) -> Iterator[Callable[[], Screen]]:
    tokeniser, rules = corpus_tokeniser(config.embed, pipeline), config.embed.tokens.rules()
    if config.embed.privacy.keep_identifiers:
        yield partial(Screen, tokeniser, rules)
        return
    patients, names = _patients_and_names(context, corpus, config.input)
    find = partial(withheld_from, context.warehouse, tokeniser.key, names, config.embed.privacy)
    executor = context.local_executor(len(patients) / TEXTS_A_SECOND if aside else 0)
    with executor.start_tasks("Finding identifiers", find, [patients]) as found:
        yield lambda: Screen(tokeniser, rules, found()[0], len(set().union(*patients.values())))


def _patients_and_names(
    context: Context, corpus: Dataset, settings: InputSettings
) -> tuple[dict[str, set[str]], set[str]]:
    """Return the patients of each text by its hash, and the words of the corpus's columns of names."""
    patients, names = defaultdict[str, set[str]](set), set[str]()
    for row in corpus.snapshot.read(context.warehouse, ["id", "text_hash", "metadata"]).to_pylist():
        own, metadata = patients[row["text_hash"]], dict(row["metadata"] or ())
        if patient := patient_of(row["id"], metadata, settings):
            own.add(patient)
        names.update(names_in(metadata))
    return dict(patients), names

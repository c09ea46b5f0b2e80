"""The embed job: corpus in, vectors and a report out."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from medlex.core.errors import InputError
from medlex.core.tokens import TokenRules
from medlex.embeddings.comparison import against_baselines
from medlex.embeddings.settings import EmbedSettings
from medlex.pipelines.config import Config
from medlex.pipelines.context import Context, require_folder
from medlex.pipelines.corpus_counts import count_corpus, counting_key
from medlex.pipelines.counting import read_vocabulary
from medlex.pipelines.embed_report import write_report
from medlex.pipelines.evaluate import Evaluation, about
from medlex.pipelines.ingest import ingest
from medlex.pipelines.stored_vectors import latest_stage, read_stored
from medlex.pipelines.training import Trainer
from medlex.pipelines.word_map import map_words
from medlex.reports.answer import answer
from medlex.storage.ledger import Run
from medlex.storage.schema import Row
from medlex.vectors.formats import write_vectors
from medlex.vectors.glove import resolve_device


@dataclass(frozen=True)
class EmbedRequest:
    paths: Sequence[str | Path]
    out: Path
    name: str | None = None
    questions: Path | None = None
    pairs: Path | None = None
    warm_start: bool = False
    baselines: Sequence[Path] = ()
    classify: bool | None = None
    map: bool | None = None

    def wants(self, part: bool | None) -> bool:
        """The slow parts run if their flag says so, and without one if there is a baseline."""
        return bool(self.baselines) if part is None else part


def embed(context: Context, request: EmbedRequest, config: Config) -> dict[str, Any]:
    settings, warehouse = config.embed, context.warehouse
    require_folder(request.out, "--out")
    resolve_device(settings.device)
    rules = settings.tokens.rules()
    evaluation = Evaluation.read(config, request.questions, request.pairs)
    starts = _warm_starts(context, request, settings)
    baseline_files = _baseline_files(request, settings)
    baselines = evaluation.measure_files(context, baseline_files)  # first, so that a faulty file costs no training
    corpus = ingest(
        context, "corpus", request.paths, request.name, config.input, lambda rows: _enough(rows, rules, settings)
    )

    fingerprints = {"content": corpus.fingerprint, "token_rules": rules.key, "counting": counting_key(settings)}
    run = Run(warehouse, "embed", corpus.name, config.recorded("embed"), **fingerprints)
    counts = count_corpus(context, run, corpus, settings)
    counted = 0 if run.reused else counts.details["texts"]
    vocabulary = read_vocabulary(warehouse, counts.details["segments"], settings.min_count)
    with Trainer(context, run, counts, vocabulary, settings) as trainer:
        stages = {dim: trainer.train(dim, start) for dim, start in starts.items()}

    files, own, mapped = [], {}, None
    for dim, stage in stages.items():
        with context.progress.step("Writing the vectors"):
            vectors = read_stored(warehouse, stage.id)
            for form in dict.fromkeys(("glove", *settings.formats)):
                files += write_vectors(vectors, request.out, form)
        own[_own_name(dim)] = evaluation.measure(context, vectors)
        if request.wants(request.map) and not mapped:  # the smallest size, as in the paper
            mapped = map_words(context, run, _own_name(dim), vectors, settings)

    pairs = against_baselines(*({name: model.dim for name, model in side.items()} for side in (own, baselines)))
    with context.progress.step("Comparing") if baselines else nullcontext():
        scores = evaluation.store(run, own | baselines)
        comparisons = evaluation.compare(run, own | baselines, pairs)
    summary = {
        "name": request.name,
        **about(config),
        "input": corpus.summary,
        "tokens": vocabulary.tokens,
        "words": len(vocabulary.words),
        "counts": {"segments": counts.details["segments"], "texts_counted": counted},
        "models": [{**scores[_own_name(dim)], "stage_id": stage.id, **stage.details} for dim, stage in stages.items()],
        "baselines": [scores[name] | {"file": str(file)} for name, file in baseline_files.items()],
        "comparisons": comparisons,
        "map": mapped,
        "reused_stages": run.reused,
    }
    summary["answer"] = answer(summary)
    with context.progress.step("Writing the report"):
        files += write_report(warehouse, "embed", {"run": run.id, **summary}, settings, request.out)
    return run.complete({**summary, "files": list(map(str, files)), "seconds": context.progress.seconds})


def _own_name(dim: int) -> str:
    return f"{dim}-d"


def _baseline_files(request: EmbedRequest, settings: EmbedSettings) -> dict[str, Path]:
    """Each under its file's name, or under its whole path where that name is taken."""
    files = list(dict.fromkeys(file.absolute() for file in request.baselines))
    names = Counter([*(file.name for file in files), *map(_own_name, settings.dims)])
    for file in files:
        if file.resolve().is_relative_to(request.out.resolve()) and file.name.startswith("vectors."):
            raise InputError(f"This run could replace its own baseline, {file}.", "Give --out another folder.")
    return {file.name if names[file.name] == 1 else str(file): file for file in files}


def _warm_starts(context: Context, request: EmbedRequest, settings: EmbedSettings) -> dict[int, int | None]:
    """Each size to train, ascending, and the stage that it starts from."""
    if request.warm_start and not request.name:
        raise InputError("A warm start continues a named corpus's last vectors.", "Give --name too.")
    return {
        dim: latest_stage(context.warehouse, request.name, dim) if request.warm_start else None
        for dim in sorted(settings.dims)
    }


def _enough(rows: Iterable[Row], rules: TokenRules, settings: EmbedSettings) -> None:
    """Read until two words that will both be in the vocabulary have been seen near each other."""
    seen: dict[str, int] = {}
    for row in rows:
        tokens = rules.tokenise(row["text"])
        for token in tokens:
            seen[token] = seen.get(token, 0) + 1
        kept = [(at, token) for at, token in enumerate(tokens) if seen[token] >= settings.min_count]
        if any(a != b and to - at <= settings.window for (at, a), (to, b) in pairwise(kept)):
            return
    raise InputError(
        f"The corpus is too small to train on: it has no two words near each other that occur {settings.min_count} "
        "or more times, stop words aside.",
        "Add more text, or check --text-column.",
    )

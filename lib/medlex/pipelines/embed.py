"""The embed job: corpus in, vectors and a report out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from medlex.core.errors import InputError
from medlex.core.tokens import TokenRules
from medlex.embeddings.analogies import answer_analogies, read_questions
from medlex.embeddings.neighbours import nearest
from medlex.embeddings.settings import EmbedSettings
from medlex.embeddings.similarity import read_pairs, score_similarity
from medlex.pipelines.config import Config
from medlex.pipelines.context import Context, require_folder
from medlex.pipelines.corpus_counts import count_corpus, counting_key
from medlex.pipelines.counting import read_vocabulary
from medlex.pipelines.evaluate import store_analogies, store_similarity
from medlex.pipelines.ingest import ingest
from medlex.pipelines.stored_vectors import latest_stage, read_stored
from medlex.pipelines.training import Trainer
from medlex.reports.embed import write_embed_report
from medlex.storage.ledger import Run
from medlex.storage.schema import Row
from medlex.storage.tables.embed import LOSSES
from medlex.vectors.formats import write_vectors
from medlex.vectors.glove import resolve_device
from medlex.vectors.table import WordVectors

_WORDS_SHOWN = 16


@dataclass(frozen=True)
class EmbedRequest:
    paths: Sequence[str | Path]
    out: Path
    name: str | None = None
    questions: Path | None = None
    pairs: Path | None = None
    warm_start: bool = False


def embed(context: Context, request: EmbedRequest, config: Config) -> dict[str, Any]:
    settings, warehouse = config.embed, context.warehouse
    require_folder(request.out, "--out")
    resolve_device(settings.device)
    rules = settings.tokens.rules()
    questions = read_questions(request.questions) if request.questions else None
    pairs = read_pairs(request.pairs) if request.pairs else None
    starts = _warm_starts(context, request, settings)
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

    models, files = [], []
    for dim, stage in stages.items():
        with context.progress.step("Writing the vectors"):
            vectors = read_stored(warehouse, stage.id)
            for form in dict.fromkeys(("glove", *settings.formats)):
                files += write_vectors(vectors, request.out, form)
        model = {"dim": dim, "stage_id": stage.id, **stage.details}
        if questions or pairs:
            with context.progress.step("Evaluating"):
                if questions:
                    model["analogies"] = store_analogies(run, f"{dim}-d", answer_analogies(vectors, questions))
                if pairs:
                    model["similarity"] = store_similarity(run, f"{dim}-d", pairs, score_similarity(vectors, pairs))
        models.append(model)

    summary = {
        "name": request.name,
        "preset": config.preset,
        "seed": settings.seed,
        "synthetic": config.synthetic,
        "input": corpus.summary,
        "tokens": vocabulary.tokens,
        "words": len(vocabulary.words),
        "counts": {"segments": counts.details["segments"], "texts_counted": counted},
        "models": models,
        "reused_stages": run.reused,
    }
    with context.progress.step("Writing the report"):
        losses = {dim: [row["loss"] for row in warehouse.rows(LOSSES, stage_id=s.id)] for dim, s in stages.items()}
        report = write_embed_report(request.out, {"run": run.id, **summary}, settings, losses, _neighbours(vectors))
    return run.complete(
        {**summary, "files": [str(file) for file in (*files, report)], "seconds": context.progress.seconds}
    )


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


def _neighbours(vectors: WordVectors) -> dict[str, list[tuple[str, float]]]:
    """For frequent words, spread over the top ranks since the very commonest say little about a domain."""
    common = [word for word in vectors.words[: max(len(vectors.words) // 25, 100)] if len(word) > 3] or vectors.words
    return {word: nearest(vectors, word, 8) for word in common[:: max(len(common) // _WORDS_SHOWN, 1)][:_WORDS_SHOWN]}

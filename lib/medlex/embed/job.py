"""The embed job: corpus in, vectors and a report out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from medlex.config import Config
from medlex.context import Context
from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.core.outputs import require_out, together
from medlex.counting.spark_nlp import UserPipeline
from medlex.counting.step import Vocabulary, read_vocabulary
from medlex.counting.stored_vectors import latest_stage
from medlex.embed.evaluate.job import run_header
from medlex.embed.evaluate.scoring import EvaluationSets
from medlex.embed.evaluate.step import Evaluator, WantedEvaluations
from medlex.embed.privacy import Screen, corpus_tokeniser, require_group_column, screen_corpus, with_last_group_column
from medlex.embed.report.answer import embed_answer
from medlex.embed.report.file_names import CLASSIFICATION_FILES, REPORT_FILES
from medlex.embed.report.output_files import write_embed_report
from medlex.embed.settings import EmbedSettings
from medlex.embed.stored_models import stored_model
from medlex.embed.summary import EmbedSummary
from medlex.embed.train.corpus_counts import count_corpus, counting_key
from medlex.embed.train.model import ModelBuilder
from medlex.embed.train.word_vectors import VectorStages, require_trainer
from medlex.inputs.ingest import ingest
from medlex.store.ledger import Run
from medlex.text.token_rules import TokenRules
from medlex.vectors.model_file import write_model_files


@dataclass(frozen=True)
class EmbedRequest:
    paths: Sequence[str | Path]
    out: Path
    name: str | None = None
    questions: Path | None = None
    pairs: Path | None = None
    warm_start: bool = False
    wanted: WantedEvaluations = field(default_factory=WantedEvaluations)
    pipeline: UserPipeline | None = None


def embed(context: Context, request: EmbedRequest, config: Config) -> EmbedSummary:
    report = CLASSIFICATION_FILES if request.wanted.may_classify else REPORT_FILES
    vector_files = [name for dim in config.embed.dims for name in (f"vectors.{dim}d.*", f"model.{dim}d.npz")]
    require_out(request.out, [*report, *vector_files], [*request.paths, request.questions, request.pairs])
    _refuse_to_replace_baselines(request)
    config = with_last_group_column(context, request.name, config)
    require_trainer(context, config.embed)
    evaluator = Evaluator(
        context, EvaluationSets.read(config, request.questions, request.pairs), request.wanted, config, request.pipeline
    )
    with context.warehouse.writing(request.name):
        return _embed(context, request, config, evaluator)


def _embed(context: Context, request: EmbedRequest, config: Config, evaluator: Evaluator) -> EmbedSummary:
    settings, warehouse, rules = config.embed, context.warehouse, config.embed.tokens.rules()
    starts = _warm_starts(context, request, settings)
    corpus = ingest(
        context,
        "corpus",
        request.paths,
        request.name,
        config.input,
        lambda rows: _require_enough_text(require_group_column(rows, config.input), rules, settings),
    )
    evaluator.find_labels(corpus)

    counting, tokeniser = counting_key(settings, request.pipeline), corpus_tokeniser(settings, request.pipeline)
    fingerprints = {"content": corpus.fingerprint, "token_rules": tokeniser.key, "counting": counting}
    recorded = config.recorded("embed") | (config.recorded("classification") if request.wanted.may_classify else {})
    run = Run(warehouse, "embed", corpus.name, recorded, **fingerprints)
    counts = count_corpus(context, run, corpus, settings, request.pipeline)
    counted = 0 if run.reused else counts.details["texts"]
    screen = screen_corpus(context, corpus, config, request.pipeline)
    vocabulary = read_vocabulary(warehouse, counts.details["segments"], settings.min_count, screen.keeps)
    _require_words(vocabulary, screen, settings)
    with VectorStages(context, run, counts, vocabulary, settings) as trainer:
        stages = {dim: trainer.train(dim, start) for dim, start in starts.items()}
    builder = ModelBuilder(context, run, corpus, tokeniser.key, vocabulary, settings)
    models = {dim: builder.build(stage) for dim, stage in stages.items()}

    summary: EmbedSummary = {
        **run_header(
            run,
            config,
            corpus=request.paths,
            questions=[request.questions],
            pairs=[request.pairs],
            labelled=request.wanted.labelled,
        ),
        "name": request.name,
        "input": corpus.summary,
        "tokens": vocabulary.tokens,
        "words": len(vocabulary.words),
        "privacy": {
            "identifiers_kept": settings.privacy.keep_identifiers,
            "withheld_words": vocabulary.withheld,
            "patients": screen.patients,
        },
        "counts": {"segments": counts.details["segments"], "texts_counted": counted},
        **evaluator.evaluate(run, corpus, stages, models),
        "reused_stages": run.reused,
        "answer": "",
    }
    summary["answer"] = embed_answer(summary)
    files = []
    with together(request.out):
        with context.progress.step("Writing the vectors"):
            for model in (stored_model(warehouse, stage.id) for stage in models.values()):
                files += write_model_files(model, request.out, settings.formats, request.name)
        with context.progress.step("Writing the report"):
            files += write_embed_report(warehouse, summary, settings, request.out)
        warehouse.check_leases()  # or these files could replace those of the job that took over
    summary["files"], summary["seconds"] = list(map(str, files)), context.progress.seconds
    run.complete(summary)
    return summary


def _refuse_to_replace_baselines(request: EmbedRequest) -> None:
    for file in request.wanted.baselines:
        if file.resolve().parent == request.out.resolve() and file.name.startswith(("vectors.", "model.")):
            raise InputError(f"This run could replace its own baseline, {file}.", "Give --out another folder.")


def _warm_starts(context: Context, request: EmbedRequest, settings: EmbedSettings) -> dict[int, int | None]:
    """Each size to train, ascending, and the stage that it starts from."""
    if request.warm_start and not request.name:
        raise InputError("A warm start continues a named corpus's last vectors.", "Give --name too.")
    return {
        dim: latest_stage(context.warehouse, request.name, dim) if request.warm_start else None
        for dim in sorted(settings.dims)
    }


def _require_words(vocabulary: Vocabulary, screen: Screen, settings: EmbedSettings) -> None:
    if screen.withheld and len(vocabulary.words) < 2:
        raise InputError(
            "Too few words are left to train on, once names, numbers and the words of fewer than "
            f"{settings.privacy.min_patients} patients are left out.",
            "Add other patients' notes. If the corpus is public, set embed.privacy.keep_identifiers = true.",
        )


def _require_enough_text(rows: Iterable[Row], rules: TokenRules, settings: EmbedSettings) -> None:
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

"""The embed job: a corpus goes in, and vectors and a report come out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from medlex.config import Config
from medlex.context import Context
from medlex.core.arrow import Row
from medlex.core.errors import InputError
from medlex.core.outputs import require_safe_out, together
from medlex.counting.local_tokens import TokensAhead
from medlex.counting.spark_nlp import UserPipeline
from medlex.counting.step import Vocabulary, read_vocabulary
from medlex.counting.stored_vectors import latest_stage
from medlex.embed.evaluate.job import run_header
from medlex.embed.evaluate.scoring import EvaluationSets
from medlex.embed.evaluate.step import Evaluator, WantedEvaluations
from medlex.embed.privacy import Screen, corpus_tokeniser, require_group_column, screening, with_last_group_column
from medlex.embed.report.answer import embed_answer
from medlex.embed.report.output_files import CLASSIFICATION_FILES, REPORT_FILES, write_embed_report
from medlex.embed.settings import EmbedSettings
from medlex.embed.stored_models import stored_model
from medlex.embed.summary import EmbedEvaluations, EmbedSummary
from medlex.embed.train.axes import AxesKeeper, FinishedModel
from medlex.embed.train.corpus_counts import count_corpus, counting_key
from medlex.embed.train.model import ModelBuilder
from medlex.embed.train.teacher import Teacher, with_last_teacher
from medlex.embed.train.updates import Update
from medlex.embed.train.word_vectors import VectorStages, require_trainer
from medlex.inputs.ingest import Dataset, ingest
from medlex.store.ledger import Run, Stage
from medlex.vectors.model2vec import folder_name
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
    fresh_axes: bool = False
    refit: bool = False

    @property
    def may_update(self) -> bool:
        return bool(self.name) and not (self.refit or self.warm_start or self.fresh_axes)


def embed(context: Context, request: EmbedRequest, config: Config) -> EmbedSummary:
    """Train and evaluate vectors, after checking all that can be checked before the corpus is read."""
    report = CLASSIFICATION_FILES if request.wanted.may_classify else REPORT_FILES
    vector_files = [name for dim in config.embed.dims for name in (f"vectors.{dim}d.*", f"model.{dim}d.npz")]
    vector_files += [f"{folder_name(dim)}/*" for dim in config.embed.dims if "model2vec" in config.embed.formats]
    require_safe_out(request.out, [*report, *vector_files], [*request.paths, request.questions, request.pairs])
    _refuse_to_replace_baselines(request)
    config = with_last_group_column(context, request.name, config)
    config = with_last_teacher(context, request.name, config)
    require_trainer(context, config.embed)
    evaluator = Evaluator(
        context, EvaluationSets.read(config, request.questions, request.pairs), request.wanted, config, request.pipeline
    )
    with context.warehouse.writing(request.name):
        return _run_steps(context, request, config, evaluator)


def _run_steps(context: Context, request: EmbedRequest, config: Config, evaluator: Evaluator) -> EmbedSummary:
    """Run the job's steps in order. Each stores its results in the warehouse."""
    settings, pipeline = config.embed, request.pipeline
    starts, teacher = _warm_starts(context, request, settings), Teacher.of(context, settings)
    with context.side_processes(), TokensAhead(context, corpus_tokeniser(settings, pipeline)) as ahead:
        check = partial(_require_usable, config)
        corpus = ingest(context, "corpus", request.paths, request.name, config.input, check, ahead.start)
        evaluator.find_labels(corpus)
        run = _start_run(context, request, config, corpus)
        has_side_process = ahead.store(corpus.snapshot)
        with screening(context, corpus, config, pipeline, has_side_process) as screened:
            counts = count_corpus(context, run, corpus, settings, pipeline)
            screen = screened()
    vocabulary = read_vocabulary(context.warehouse, counts.details["segments"], settings.min_count, screen.keeps)
    _require_words(vocabulary, screen, settings)

    lesson = teacher.teach(run, vocabulary.words) if teacher else None
    builder = ModelBuilder(context, run, corpus, screen.tokeniser.key, vocabulary, settings, lesson)
    keeper = AxesKeeper(context, run, corpus, settings, screen.tokeniser.key)
    key = counting_key(settings, pipeline)
    if request.may_update and (update := Update.plan(builder, keeper, key, config.input.append)):
        finished = update.finish()
    else:
        with VectorStages(context, run, counts, vocabulary, settings) as trainer:
            vectors = {dim: trainer.train(dim, start) for dim, start in starts.items()}
        finished = {dim: FinishedModel(stage, builder.build(stage)) for dim, stage in vectors.items()}
        if request.name and not request.fresh_axes:
            finished = {dim: keeper.keep(dim, one.vectors, one.model) for dim, one in finished.items()}
    vectors = {dim: one.vectors for dim, one in finished.items()}
    models = {dim: one.model for dim, one in finished.items()}
    evaluations = evaluator.evaluate(run, corpus, vectors, models, len(vocabulary.words))

    summary = _summarise(run, request, config, corpus, counts, screen, vocabulary, evaluations)
    summary["axes"] = [one.axes for one in finished.values() if one.axes]
    summary["warnings"] = [*summary["warnings"], *(one.warning for one in finished.values() if one.warning)]
    summary["files"] = _write_files(context, request, settings, summary, models.values())
    summary["seconds"] = context.progress.seconds
    run.complete(summary)
    return summary


def _start_run(context: Context, request: EmbedRequest, config: Config, corpus: Dataset) -> Run:
    recorded = config.recorded("embed") | (config.recorded("classification") if request.wanted.may_classify else {})
    fingerprints = {
        "content": corpus.fingerprint,
        "token_rules": corpus_tokeniser(config.embed, request.pipeline).key,
        "counting": counting_key(config.embed, request.pipeline),
    }
    return Run(context.warehouse, "embed", corpus.name, recorded, **fingerprints)


def _summarise(
    run: Run,
    request: EmbedRequest,
    config: Config,
    corpus: Dataset,
    counts: Stage,
    screen: Screen,
    vocabulary: Vocabulary,
    evaluations: EmbedEvaluations,
) -> EmbedSummary:
    header = run_header(
        run,
        config,
        corpus=request.paths,
        questions=[request.questions],
        pairs=[request.pairs],
        labelled=request.wanted.labelled,
    )
    counted = 0 if "counts" in run.reused else counts.details["texts"]
    summary: EmbedSummary = {
        **header,
        "name": request.name,
        "input": corpus.summary,
        "tokens": vocabulary.tokens,
        "words": len(vocabulary.words),
        "privacy": {
            "identifiers_kept": config.embed.privacy.keep_identifiers,
            "withheld_words": vocabulary.withheld,
            "patients": screen.patients,
        },
        "counts": {"segments": counts.details["segments"], "texts_counted": counted},
        **evaluations,
        "reused_stages": run.reused,
        "answer": "",
    }
    summary["answer"] = str(embed_answer(summary))
    return summary


def _write_files(
    context: Context, request: EmbedRequest, settings: EmbedSettings, summary: EmbedSummary, models: Iterable[Stage]
) -> list[str]:
    warehouse, files = context.warehouse, []
    with together(request.out):
        with context.progress.step("Writing the vectors"):
            for model in (stored_model(warehouse, stage.id) for stage in models):
                files += write_model_files(model, request.out, settings.formats, request.name)
        with context.progress.step("Writing the report"):
            files += write_embed_report(warehouse, summary, settings, request.out)
        warehouse.check_leases()  # or these files could replace those of the job that took over
    return list(map(str, files))


def _refuse_to_replace_baselines(request: EmbedRequest) -> None:
    for file in request.wanted.baselines:
        if file.resolve().parent == request.out.resolve() and file.name.startswith(("vectors.", "model.")):
            raise InputError(f"This run could replace its own baseline, {file}.", "Give --out another folder.")


def _warm_starts(context: Context, request: EmbedRequest, settings: EmbedSettings) -> dict[int, int | None]:
    """Return each size to train, in ascending order, with the stage of earlier vectors that it starts from."""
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


def _require_usable(config: Config, rows: Iterable[Row]) -> None:
    """Raise unless the corpus has its group column, and two words of the vocabulary that occur near each other."""
    settings, rules = config.embed, config.embed.tokens.rules()
    seen: dict[str, int] = {}
    for row in require_group_column(rows, config.input):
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

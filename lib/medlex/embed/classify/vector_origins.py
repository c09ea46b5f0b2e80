"""This finds how vectors were trained, so that they can be trained again without a test half."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from medlex.config import Config
from medlex.context import Context
from medlex.core.errors import InputError
from medlex.counting.spark_nlp import UserPipeline
from medlex.counting.step import read_vocabulary
from medlex.counting.stored_vectors import read_stored
from medlex.embed.classify.fold_vectors import Origin
from medlex.embed.privacy import corpus_tokeniser, screen_corpus
from medlex.embed.settings import SubsampledRecipe, stored_embed_settings
from medlex.embed.train.corpus_counts import count_corpus
from medlex.embed.train.word_vectors import VectorStages
from medlex.inputs.ingest import Dataset, stored_dataset
from medlex.inputs.settings import InputSettings
from medlex.store.ledger import CompleteRun, Run, complete_runs
from medlex.store.warehouse import Warehouse
from medlex.vectors.model_file import is_from_medlex
from medlex.vectors.table import WordVectors

_ROUNDING = 2e-6  # A text file has six decimals.


def own_origin(
    context: Context,
    run: Run,
    corpus: Dataset,
    dims: Mapping[str, int],
    config: Config,
    pipeline: UserPipeline | None = None,
) -> Origin:
    """Return the origin of vectors that this run trains on `corpus`."""
    segments = count_corpus(context, run, corpus, config.embed, pipeline).details["segments"]
    return Origin(corpus, config.input, config.embed, segments, corpus_tokeniser(config.embed, pipeline).key, dims)


def train_whole(context: Context, run: Run, origin: Origin, config: Config) -> dict[str, WordVectors]:
    """Train an origin's vectors on all of its corpus."""
    keeps = screen_corpus(context, origin.corpus, config).keeps
    vocabulary = read_vocabulary(context.warehouse, origin.segments, origin.settings.min_count, keeps)
    with VectorStages(context, run, origin.counts, vocabulary, origin.settings) as trainer:
        return {name: read_stored(context.warehouse, trainer.train(dim, None).id) for name, dim in origin.dims.items()}


def trace_files(
    warehouse: Warehouse, files: Mapping[str, Path], vectors: Mapping[str, WordVectors], config: Config
) -> list[Origin]:
    """Return the origins of those files that a run in this warehouse wrote, which are known by their numbers.

    A file that medlex trained elsewhere is refused: it may have seen the test documents, and its counts are not here.
    """
    runs, origins = complete_runs(warehouse, "embed")[::-1], dict[str, Origin]()
    for name, file in files.items():
        run = next((run for run in runs if _has_trained(warehouse, run, vectors[name])), None)
        if run and (origin := origins.get(run.run_id) or _origin_of(warehouse, run, config)):
            origins[run.run_id] = replace(origin, dims={**origin.dims, name: vectors[name].dim})
        elif run or is_from_medlex(file):
            raise InputError(
                f"medlex trained {file}, but its corpus is not in the warehouse {warehouse.location}, so it cannot be "
                "trained again without the documents that it is tested on.",
                "Give the --warehouse of the run that wrote it. If its corpus has none of these documents or patients, "
                "set `held_out = false` under [classification] in a --config file.",
            )
    return list(origins.values())


def _has_trained(warehouse: Warehouse, run: CompleteRun, vectors: WordVectors) -> bool:
    for model in run.summary["models"]:
        if (run.summary["words"], model["dim"]) == vectors.matrix.shape:
            stored = read_stored(warehouse, model["stage_id"]).matrix
            return stored.shape == vectors.matrix.shape and np.allclose(stored, vectors.matrix, atol=_ROUNDING)
    return False


def _origin_of(warehouse: Warehouse, run: CompleteRun, config: Config) -> Origin | None:
    corpus = stored_dataset(warehouse, "corpus", run.name or "", run.summary["input"]["run"])
    if corpus is None:
        return None
    here = config.embed.model_dump(include={"device", "threads", "buffer_mb"})
    settings = stored_embed_settings(run.config["embed"] | here)
    if isinstance(settings.recipe, SubsampledRecipe):
        raise InputError(
            f"Run {run.run_id} used the setting `embed.recipe.subsample`, which no longer exists, so its vectors "
            "cannot be trained again without the documents that they are tested on.",
            "Run `medlex embed` again, and test its vectors.",
        )
    recorded = run.config["input"]
    reading = InputSettings(
        id_column=recorded.get("id_column"), group_column=recorded.get("group_column") or config.input.group_column
    )
    return Origin(corpus, reading, settings, run.summary["counts"]["segments"], run.fingerprints["token_rules"], {})

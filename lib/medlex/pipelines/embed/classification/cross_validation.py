"""Testing vectors by 5x2 cross-validation of classifiers, as one cached stage of a run."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from hashlib import sha256
from itertools import compress
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.evaluation.classification.bag import Bag
from medlex.evaluation.classification.folds import YARDSTICK, Experiment, FoldPrediction, model_name
from medlex.evaluation.classification.heads import Network, Stack
from medlex.evaluation.classification.labels import DocumentLabels, LabelledCorpus, choose_labelled, label_lists
from medlex.evaluation.classification.measuring import CrossValidatedModel
from medlex.evaluation.classification.network import network_device, pool
from medlex.evaluation.classification.saved import Classifier
from medlex.evaluation.classification.summaries import (
    ClassifierScores,
    ClassifierSetup,
    CrossValidationDetails,
    CrossValidationSummary,
)
from medlex.evaluation.classification.texts import Texts
from medlex.pipelines.config import Config
from medlex.pipelines.context import Context
from medlex.pipelines.counting import store_tokens
from medlex.pipelines.embed.classification.error_review import store_error_tests
from medlex.pipelines.embed.classification.fold_vectors import WithinFold, copies_in, fold_vectors, require_subtractable
from medlex.pipelines.embed.classification.stored_classifiers import store_classifier
from medlex.pipelines.ingest import Dataset
from medlex.stats.five_by_two import FOLDS, halves
from medlex.storage.ledger import Run
from medlex.storage.tables import classification as tables
from medlex.storage.tables.text import TOKENS
from medlex.vectors.table import WordVectors

_EXCERPT = 3000


@dataclass(frozen=True)
class VectorsToTest:
    """The vectors to test, by name. In each pair, the user's own come first, and the baseline second.

    A `twin` was trained only to be set against the vectors within the folds.
    """

    vectors: Mapping[str, WordVectors]
    pairs: Sequence[tuple[str, str]] = field(default_factory=list)
    within_fold: WithinFold | None = None
    twin: str | None = None

    @property
    def own(self) -> list[str]:
        """Those from which the saved classifier is chosen."""
        others = {self.twin, *(baseline for one, baseline in self.pairs if one != self.twin)}
        return [name for name in self.vectors if name not in others]


def check_classification(config: Config, within_fold: bool = False) -> None:
    """Fail on the settings before any work."""
    network_device(_device(config))
    if within_fold:
        require_subtractable(config.embed)


def read_labelled(context: Context, corpus: Dataset, config: Config) -> LabelledCorpus:
    """Every document's id and labels come to the driver, about 0.5 KB each. Unusable labels are an InputError."""
    rows = corpus.snapshot.read(context.warehouse, ["id", "text_hash", "labels", "source"]).to_pylist()
    return choose_labelled([DocumentLabels(**row) for row in rows], config.classification, config.embed.seed)


def classify_corpus(
    context: Context, run: Run, corpus: Dataset, data: LabelledCorpus, tested: VectorsToTest, config: Config
) -> CrossValidationSummary:
    """Cross-validate, store every result and the final classifier, and return the summary."""
    embed, within = config.embed, tested.within_fold
    inputs = {
        "documents": (corpus.fingerprint, data.counts),
        "token rules": embed.tokens.rules().key,
        "seed": embed.seed,
        "device": _device(config),
        "classification settings": config.classification,
        "vectors": [(name, _digest(vectors)) for name, vectors in tested.vectors.items()],
        "comparisons": (tested.pairs, tested.own),
        "training within folds": within and within.training_inputs(embed),
    }
    build = _CrossValidation(context, run, corpus, data, tested, config).build
    stage = run.stage("classification", inputs, build, uses=(read_labelled,))
    details = cast(CrossValidationDetails, stage.details)
    return {"stage_id": stage.id, **details, **store_error_tests(run, stage.id, details)}


@dataclass(frozen=True)
class _CrossValidation:
    context: Context
    run: Run
    corpus: Dataset
    data: LabelledCorpus
    tested: VectorsToTest
    config: Config

    def build(self, stage_id: int) -> CrossValidationDetails:
        settings, seed, rules = self.config.classification, self.config.embed.seed, self.config.embed.tokens.rules()
        texts, splits = self._texts(), halves(self.data.text_hashes, seed)
        with self.context.progress.step("Pooling the vectors"):
            bags = {name: Bag.of(vectors, seed) for name, vectors in self.tested.vectors.items()}
            pooled = {name: [pool(texts, bag)] for name, bag in bags.items()}
            about: dict[str, tuple[int, float | None]]
            about = {name: (len(bag.mean), bag.coverage(texts)) for name, bag in bags.items()}
        hashes, found = self.data.text_hashes, None
        if within := self.tested.within_fold:
            copies = copies_in(self.context, within.corpus, hashes)
            found = sum(text_hash in copies for text_hash in hashes)
            held_out = [
                {one: copies[one] for one in compress(hashes, splits[repeat] == half) if one in copies}
                for repeat, half in FOLDS
            ]
            for name, vectors in fold_vectors(self.context, self.run, within, held_out, self.config.embed):
                pooled.setdefault(_within(name), []).append(pool(texts, Bag.of(vectors, seed)))
                about[_within(name)] = (vectors.dim, None)
        experiment = Experiment(texts, self.data.truth, splits, pooled, settings, seed, _device(self.config))
        heads, folds = self._cross_validate(experiment)

        with self.context.progress.step("Storing the predictions"):
            measured = {
                name: CrossValidatedModel(name, self.data, splits, [fold[name] for fold in folds]) for name in folds[0]
            }
            models: list[ClassifierScores] = [
                {**model, **measured[model["model"]].means()} for model in self._models(about)
            ]
            scores = {model["model"]: model["exact_match"] for model in models}
            best = max(heads, key=lambda name: scores[model_name(settings.classifier, name)])
            saved = model_name(settings.classifier, best)
            tests = [
                test
                for question, one, other in self._pairs(best)
                for test in measured[one].compare(measured[other], question, settings)
            ]
            self._store(stage_id, experiment, list(measured.values()), tests)
            classifier = Classifier(saved, self.data.labels, bag=bags[best], head=heads[best], **rules.stored())
            stamp = store_classifier(self.context.warehouse, stage_id, classifier)
        return {
            **self.data.counts,
            "labels": len(self.data.labels),
            "in_vectors_corpus": found,
            "settings": settings.model_dump(mode="json"),
            "models": models,
            "comparisons": [asdict(test) for test in tests],
            "saved": saved,
            "model_fingerprint": stamp,
        }

    def _texts(self) -> Texts:
        """The tokens of at most `max_documents` come to the driver: about 12 bytes each, and then 4."""
        context, rules, wanted = self.context, self.config.embed.tokens.rules(), sorted(set(self.data.text_hashes))
        stored = context.warehouse.read(TOKENS, ["text_hash"], rules=rules.key, text_hash=wanted)
        if missing := sorted(set(wanted) - set(stored["text_hash"].to_pylist())):
            documents = self.corpus.snapshot.frame(context.warehouse, context.spark).select("text_hash", "text")
            new = documents.join(
                context.spark.createDataFrame(missing, "string").toDF("text_hash"), "text_hash", "semi"
            )
            store_tokens(context, new.repartition(context.partitions, "text_hash").distinct(), rules, len(missing))
        rows = context.warehouse.read(TOKENS, ["text_hash", "tokens"], rules=rules.key, text_hash=wanted)
        texts = Texts.of_lists(rows["tokens"].take(pc.index_in(pa.array(self.data.text_hashes), rows["text_hash"])))
        if len(set(np.compress(texts.lengths > 0, self.data.text_hashes))) <= (len(wanted) + 1) // 2:
            raise InputError("Half of the texts or more have no word, stop words aside.", "Check --text-column.")
        return texts

    def _cross_validate(
        self, experiment: Experiment
    ) -> tuple[dict[str, Network | Stack], list[dict[str, FoldPrediction]]]:
        """A Spark task for each fold, after one for the final fit, which is the longest."""
        own = self.tested.own
        with self.context.shared(experiment) as shared:
            results: list[Any] = self.context.run_tasks(
                "Cross-validating",
                lambda fold: shared.value.fit_all(own) if fold is None else shared.value.run_fold(fold),
                [None, *range(len(FOLDS))],
            )
        return results[0], results[1:]

    def _classifiers(self) -> list[str]:
        return list(dict.fromkeys(("network", self.config.classification.classifier)))

    def _models(self, about: dict[str, tuple[int, float | None]]) -> list[ClassifierSetup]:
        models: list[ClassifierSetup] = [
            {"model": model_name(kind, name), "classifier": kind, "vectors": name, "dim": dim, "coverage": coverage}
            for kind in self._classifiers()
            for name, (dim, coverage) in about.items()
        ]
        return [
            *models,
            {"model": YARDSTICK, "classifier": "yardstick", "vectors": None, "dim": None, "coverage": None},
        ]

    def _pairs(self, best: str) -> list[tuple[str, str, str]]:
        """(question, model, other). Vectors trained within the folds meet their twin, and its baselines."""
        retrained = self.tested.within_fold.dims if self.tested.within_fold else {}
        pairs = [("vectors", one, other) for one, other in self.tested.pairs]
        pairs += [("within fold", _within(name), name) for name in retrained]
        pairs += [("within fold", _within(one), other) for one, other in self.tested.pairs if one in retrained]
        return [
            (question, model_name(kind, one), model_name(kind, other))
            for kind in self._classifiers()
            for question, one, other in dict.fromkeys(pairs)
        ] + [("yardstick", model_name(kind, best), YARDSTICK) for kind in self._classifiers()]

    def _store(
        self,
        stage_id: int,
        experiment: Experiment,
        models: list[CrossValidatedModel],
        tests: list[tables.ClassifierComparison],
    ) -> None:
        data, warehouse = self.data, self.context.warehouse
        columns = {
            "id": data.ids,
            "labels": label_lists(data.truth, data.labels),
            "tokens": experiment.texts.lengths.tolist(),
            "halves": (experiment.halves.T + 1).tolist(),
        }
        samples = [row for model in models for row in model.sample(experiment.settings.sample, experiment.seed)]
        sampled, documents = {error.id for error in samples}, self.corpus.snapshot.stream(warehouse, ["id", "text"])
        excerpts = {row["id"]: row["text"][:_EXCERPT] for row in documents if row["id"] in sampled}
        for table, rows in (
            (tables.CLASSIFICATION_DOCUMENTS, pa.table(columns)),
            *((tables.CLASSIFICATION_PREDICTIONS, model.predictions()) for model in models),
            (tables.CLASSIFICATION_FOLDS, [row for model in models for row in model.folds]),
            (tables.CLASSIFICATION_LABELS, [row for model in models for row in model.labels()]),
            (tables.CLASSIFICATION_SIZES, [row for model in models for row in model.sizes()]),
            (tables.CLASSIFICATION_TESTS, tests),
            (tables.ERROR_SAMPLES, [replace(error, text=excerpts[error.id]) for error in samples]),
        ):
            warehouse.append(table, rows, stage_id=stage_id)


def _device(config: Config) -> str:
    """Where Spark hands out the GPUs, only the task that trains the vectors holds one."""
    return "cuda" if config.embed.device == "cuda" and config.placement == "driver" else "cpu"


def _within(name: str) -> str:
    return f"{name} within fold"


def _digest(vectors: WordVectors) -> str:
    return fingerprint(vectors.words, sha256(np.ascontiguousarray(vectors.matrix).data).hexdigest())

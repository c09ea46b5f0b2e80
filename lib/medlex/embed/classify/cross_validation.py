"""Testing vectors by 5x2 cross-validation of classifiers, as one cached stage of a run."""

import re
from collections.abc import Mapping, Sequence, Set
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from hashlib import sha256
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from medlex.config import Config
from medlex.context import Context
from medlex.core.arrays import Floats
from medlex.core.arrow import release_memory
from medlex.core.errors import InputError
from medlex.core.fingerprints import fingerprint
from medlex.counting.tables import TOKENS
from medlex.embed.classify import tables
from medlex.embed.classify.classifiers import Classifier, Network, Stack
from medlex.embed.classify.error_review import store_error_tests
from medlex.embed.classify.features import Bag, TokenisedTexts, read_token_lists
from medlex.embed.classify.fold_vectors import Origin, fold_vectors, withheld_texts
from medlex.embed.classify.folds import YARDSTICK, FoldExperiment, FoldPrediction, model_name
from medlex.embed.classify.labels import DocumentLabels, LabelledCorpus, choose_labelled, label_lists
from medlex.embed.classify.measuring import CrossValidatedModel
from medlex.embed.classify.network import network_device, pool
from medlex.embed.classify.stored_classifiers import store_classifier
from medlex.embed.classify.summary import (
    ClassifierScores,
    ClassifierSetup,
    CrossValidationDetails,
    CrossValidationSummary,
)
from medlex.embed.privacy import Screen, screen_corpus
from medlex.embed.train import EMBED_CODE
from medlex.inputs.columns import patient_of
from medlex.inputs.ingest import Dataset
from medlex.stats.five_by_two import FOLDS, even_halves, halves
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse
from medlex.text.marks import MarkRules, split_mark
from medlex.vectors.table import WordVectors

_CODE = EMBED_CODE.plus(
    __name__,
    "medlex.embed.classify",
    "medlex.inputs",
    "medlex.stats",
    "medlex.text",
    libraries=["lxml", "openpyxl", "torch", "transformers"],
)
_EXCERPT = 3000
_TEXTS_AT_ONCE = 2000
_TORCH_ON_SPARK = 4  # Each worker must import torch, so Spark repays only work that is so many times as long.
_SECONDS_TO_MARK_A_CHARACTER = 6e-7


@dataclass(frozen=True)
class VectorsToTest:
    """The vectors to test, by name. In each pair, the user's own come first, and the baseline second.

    Those that have one of the `origins` are trained again in each fold. A `twin` stands in for a file that has none.
    """

    vectors: Mapping[str, WordVectors]
    pairs: Sequence[tuple[str, str]] = field(default_factory=list)
    origins: Sequence[Origin] = ()
    twin: str | None = None

    @property
    def own(self) -> list[str]:
        """Return the names of the user's own vectors, from which the saved classifier is chosen."""
        others = {self.twin, *(baseline for one, baseline in self.pairs if one != self.twin)}
        return [name for name in self.vectors if name not in others]


def check_classification(config: Config) -> None:
    """Raise, before any work is done, if classification cannot run on the chosen device."""
    network_device(_device(config))


def read_labelled(context: Context, corpus: Dataset, config: Config) -> LabelledCorpus:
    """Read the documents that take part and their labels. Unusable labels raise an `InputError`.

    Every document's id and labels come to the driver, about 0.5 KB each, and so do the texts that take part.
    """
    warehouse, settings = context.warehouse, config.classification
    rows = [
        DocumentLabels(
            row["id"],
            row["text_hash"],
            row["labels"],
            row["source"],
            patient_of(row["id"], dict(row["metadata"] or ()), config.input),
        )
        for row in corpus.snapshot.stream(warehouse, ["id", "text_hash", "labels", "source", "metadata"])
    ]
    read = partial(_read_texts, warehouse, corpus) if settings.keep_together else None
    return choose_labelled(rows, settings, config.embed.seed, read)


def _read_texts(warehouse: Warehouse, corpus: Dataset, ids: list[str]) -> list[str]:
    wanted, rows = set(ids), corpus.snapshot.stream(warehouse, ["id", "text"])
    texts = {row["id"]: row["text"] for row in rows if row["id"] in wanted}
    return [texts[one] for one in ids]


def classify_corpus(
    context: Context, run: Run, corpus: Dataset, data: LabelledCorpus, tested: VectorsToTest, config: Config
) -> CrossValidationSummary:
    """Cross-validate, store every result and the final classifier, and return the summary."""
    embed, marks = config.embed, config.embed.reading.rules()
    inputs = {
        "documents": (corpus.fingerprint, data.counts, data.groups, data.patients),
        "privacy": (embed.privacy, config.input.group_column),
        "token rules": embed.tokens.rules().key,
        "reading": marks.stored() if marks else None,
        "seed": embed.seed,
        "device": _device(config),
        "classification settings": config.classification,
        "vectors": [(name, _digest(vectors)) for name, vectors in tested.vectors.items()],
        "comparisons": (tested.pairs, tested.own),
        "training within folds": [origin.training_inputs for origin in tested.origins],
    }
    build = _CrossValidation(context, run, corpus, data, tested, config).build
    stage = run.stage("classification", _CODE, inputs, build)
    details = cast(CrossValidationDetails, stage.details)
    read = sorted({corpus.run_id, *(origin.corpus.run_id for origin in tested.origins)})
    return {"stage_id": stage.id, "ingest_runs": read, **details, **store_error_tests(run, stage.id, details)}


@dataclass
class _Retrained:
    """The results of training vectors again in each fold, by the name under which they are tested.

    `pooled` has each fold's document means, and `about` the vectors' size and coverage.

    `withheld` counts the documents of their corpus that some fold did without, and `found` the labelled ones in it.
    """

    pooled: dict[str, list[Floats]] = field(default_factory=dict)
    about: dict[str, tuple[int, float | None]] = field(default_factory=dict)
    withheld: dict[str, int] = field(default_factory=dict)
    found: int | None = None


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
        screen = screen_corpus(self.context, self.corpus, self.config)
        texts, marks = self._texts(screen), self.config.embed.reading.rules()
        if marks:
            texts = self._marked(screen, marks, set(texts.words))
        splits = (even_halves if settings.keep_together else halves)(self.data.groups, seed)
        with self.context.progress.step("Pooling the vectors"):
            bags = {name: Bag.of(vectors, seed) for name, vectors in self.tested.vectors.items()}
            pooled = {name: [pool(texts, bag)] for name, bag in bags.items()}
            about: dict[str, tuple[int, float | None]]
            about = {name: (len(bag.mean), bag.coverage(texts)) for name, bag in bags.items()}
        retrained = self._retrain(texts, splits)
        groups = np.unique(self.data.groups, return_inverse=True)[1] if settings.keep_together else None
        experiment = FoldExperiment(
            texts, self.data.truth, splits, pooled, settings, seed, _device(self.config), groups
        )
        release_memory()  # Training has freed much, and the folds' workers are about to take more.
        heads, folds = self._cross_validate(experiment, retrained.pooled)

        with self.context.progress.step("Storing the predictions"):
            measured = {
                name: CrossValidatedModel(name, self.data, splits, [fold[name] for fold in folds]) for name in folds[0]
            }
            models: list[ClassifierScores] = [
                {**model, **measured[model["model"]].means()} for model in self._models(about | retrained.about)
            ]
            scores = {model["model"]: model["exact_match"] for model in models}
            best = max(heads, key=lambda name: scores[model_name(settings.classifier, name)])
            saved = model_name(settings.classifier, best)
            tests = [
                test
                for question, one, other in self._pairs(best)
                for test in measured[one].compare(measured[other], question, settings)
            ]
            self._store(stage_id, experiment, screen, list(measured.values()), tests)
            classifier = Classifier(
                saved,
                self.data.labels,
                bag=bags[best],
                head=heads[best],
                marks=marks.stored() if marks else None,
                masks=screen.withheld is not None,
                **rules.stored(),
            )
            stamp = store_classifier(self.context.warehouse, stage_id, classifier)
        return {
            **self.data.counts,
            "labels": len(self.data.labels),
            "in_vectors_corpus": retrained.found,
            "settings": settings.model_dump(mode="json"),
            "models": models,
            "comparisons": [asdict(test) for test in tests],
            "saved": saved,
            "model_fingerprint": stamp,
            "groups": self.data.group_counts,
            "held_out": retrained.withheld if settings.held_out else {},
            "saved_labels": measured[saved].saved_labels(heads[best].threshold),
            "reads_negation": marks is not None,
        }

    def _texts(self, screen: Screen) -> TokenisedTexts:
        """Bring the tokens of at most `max_documents` to the driver, at about 12 bytes each and then 4."""
        hashes, wanted = self.data.text_hashes, sorted(set(self.data.text_hashes))
        rows = self.context.warehouse.read(
            TOKENS, ["text_hash", "tokens"], rules=screen.tokeniser.key, text_hash=wanted
        )
        tokens = rows["tokens"].take(pc.index_in(pa.array(hashes), rows["text_hash"]))
        texts = TokenisedTexts.of_lists(tokens).keeping(screen.keeps)
        if len(set(np.compress(texts.lengths > 0, hashes))) <= (len(wanted) + 1) // 2:
            raise InputError(
                "Half of the texts or more have no word, stop words and identifiers aside.", "Check --text-column."
            )
        return texts

    def _marked(self, screen: Screen, marks: MarkRules, words: Set[str]) -> TokenisedTexts:
        """Read the texts as the saved classifier will. Only `words`, which passed the screen, are kept."""
        texts = _read_texts(self.context.warehouse, self.corpus, self.data.ids)
        read = partial(read_token_lists, rules=screen.rules, marks=marks, masks=screen.withheld is not None)
        with self.context.side_processes():
            executor = self.context.executor(sum(map(len, texts)) * _SECONDS_TO_MARK_A_CHARACTER)
            tokens = executor.run_tasks("Reading negation", read, executor.batches(texts, _TEXTS_AT_ONCE))
        return TokenisedTexts.of_lists(pa.chunked_array(tokens)).keeping(lambda token: split_mark(token)[1] in words)

    def _retrain(self, texts: TokenisedTexts, splits: NDArray[np.int8]) -> _Retrained:
        """Train vectors for each fold.

        With `held_out` they replace the whole vectors, and without it both are tested.
        """
        context, settings, result = self.context, self.config.classification, _Retrained()
        tested = [splits[repeat] == half for repeat, half in FOLDS]
        for origin in self.tested.origins:
            labelled = _read_texts(context.warehouse, self.corpus, self.data.ids)
            withheld = withheld_texts(context.warehouse, origin, self.data, labelled, tested, settings)
            result.found = max(result.found or 0, sum(one in withheld.copies for one in self.data.text_hashes))
            coverages: dict[str, list[float]] = {name: [] for name in origin.dims}
            names = {name: name if settings.held_out else _within(name) for name in origin.dims}
            trained = fold_vectors(context, self.run, origin, withheld, self.tested.vectors)
            for fold, test in zip(trained, tested, strict=True):
                for name, vectors in fold.items():
                    bag = Bag.of(vectors, self.config.embed.seed)
                    result.pooled.setdefault(names[name], []).append(pool(texts, bag))
                    coverages[name].append(bag.coverage(texts.take(np.flatnonzero(test))))
            for name, dim in origin.dims.items():
                result.about[names[name]] = (dim, float(np.mean(coverages[name])))
                result.withheld[name] = sum(withheld.copies[one] for one in set().union(*withheld.folds))
        return result

    def _cross_validate(
        self, experiment: FoldExperiment, by_fold: Mapping[str, list[Floats]]
    ) -> tuple[dict[str, Network | Stack], list[dict[str, FoldPrediction]]]:
        """Run the final fit and each fold as tasks. The final fit goes first, since it takes longest."""
        own = self.tested.own
        folds = [(fold, {name: [arrays[fold]] for name, arrays in by_fold.items()}) for fold in range(len(FOLDS))]
        with self.context.shared(experiment) as shared:

            def work(task: tuple[int, dict[str, list[Floats]]] | None) -> Any:
                if task is None:
                    return shared.value.fit_all(own)
                return replace(shared.value, pooled=shared.value.pooled | task[1]).run_fold(task[0])

            executor = self.context.executor(experiment.seconds / _TORCH_ON_SPARK)
            results = executor.run_tasks("Cross-validating", work, [None, *folds])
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
        """Return the comparisons to make, as (question, model, other).

        Vectors that are tested both ways are also compared with themselves: trained within the folds, and whole.
        """
        origins = () if self.config.classification.held_out else self.tested.origins
        retrained = [name for origin in origins for name in origin.dims]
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
        experiment: FoldExperiment,
        screen: Screen,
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
        excerpts = {row["id"]: screen.shown(row["text"])[:_EXCERPT] for row in documents if row["id"] in sampled}
        ids = {
            one: text_hash if screen.withheld and _identifies(one, patient, screen.withheld.names) else one
            for one, text_hash, patient in zip(data.ids, data.text_hashes, data.patients, strict=True)
            if one in sampled
        }
        for table, rows in (
            (tables.CLASSIFICATION_DOCUMENTS, pa.table(columns)),
            *((tables.CLASSIFICATION_PREDICTIONS, model.predictions()) for model in models),
            (tables.CLASSIFICATION_FOLDS, [row for model in models for row in model.folds]),
            (tables.CLASSIFICATION_LABELS, [row for model in models for row in model.labels()]),
            (tables.CLASSIFICATION_SIZES, [row for model in models for row in model.sizes()]),
            (tables.CLASSIFICATION_TESTS, tests),
            (tables.ERROR_SAMPLES, [replace(error, id=ids[error.id], text=excerpts[error.id]) for error in samples]),
        ):
            warehouse.append(table, rows, stage_id=stage_id)


def _identifies(document_id: str, patient: str | None, names: Set[str]) -> bool:
    """Say whether an id, which may be a file's name, holds its patient's number or someone's name."""
    plain = document_id.casefold()
    return bool(patient and len(patient) > 3 and patient in plain) or not names.isdisjoint(re.split(r"[\W\d_]+", plain))


def _device(config: Config) -> str:
    """Return the device to classify on. Where Spark hands out the GPUs, only the task that trains vectors has one."""
    return "cuda" if config.embed.device == "cuda" and config.placement == "driver" else "cpu"


def _within(name: str) -> str:
    return f"{name} within fold"


def _digest(vectors: WordVectors) -> str:
    return fingerprint(vectors.words, sha256(np.ascontiguousarray(vectors.matrix).data).hexdigest())

"""One task of the cross-validation fits every model on one half of the documents, and labels the other half."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from medlex.core.arrays import Bools, Floats, Longs
from medlex.embed.classify.classifiers import Network, Stack, term_scores
from medlex.embed.classify.features import TokenisedTexts
from medlex.embed.classify.network import train_network
from medlex.embed.classify.settings import ClassificationSettings
from medlex.embed.classify.stacking import StackTrainer, yardstick
from medlex.stats.five_by_two import FOLDS

YARDSTICK = "TF-IDF + linear SVM"
_SECONDS_A_TOKEN, _USUAL_LABELS = {"network": 3e-6, "stack": 1.5e-5}, 20
_SECONDS_A_DOCUMENT = 1e-3  # for each set of vectors


@dataclass(frozen=True, eq=False)
class FoldPrediction:
    """These are one model's labels for the test half of one fold."""

    predicted: Bools
    threshold: float | None = None
    validation_loss: float | None = None


@dataclass(frozen=True, eq=False)
class FoldExperiment:
    """This holds all that the folds of a cross-validation need.

    `pooled` has the documents' mean vectors under each set of vectors: one array, or one for each fold if the vectors
    were trained in it.
    """

    texts: TokenisedTexts
    truth: Bools
    halves: NDArray[np.int8]
    pooled: dict[str, list[Floats]]
    settings: ClassificationSettings
    seed: int
    device: str
    groups: Longs | None = None
    """This has a number for each document. Those that share one also stay together in the stack's inner folds."""

    @property
    def seconds(self) -> float:
        """Estimate the time that one core needs for all the folds and the final fit."""
        documents, labels = self.truth.shape
        a_token = _SECONDS_A_TOKEN[self.settings.classifier] * max(1, labels / _USUAL_LABELS)
        return a_token * len(self.texts.ids) + _SECONDS_A_DOCUMENT * documents * len(self.pooled)

    def run_fold(self, fold: int) -> dict[str, FoldPrediction]:
        repeat, half = FOLDS[fold]
        train, test = (np.flatnonzero(self.halves[repeat] == side) for side in (1 - half, half))
        known, unseen, truth = self.texts.take(train), self.texts.take(test), self.truth[train]
        seed, predictions = self._seed(fold), {}
        with threadpool_limits(1):
            stacks = self._stacks(known, train, seed)
            # These scores are the same for every set of vectors.
            by_terms = term_scores(stacks.terms, stacks.svms, unseen) if stacks else []
            for name, arrays in self.pooled.items():
                pooled = arrays[fold % len(arrays)]
                network, loss = train_network(pooled[train], truth, self.settings.network, seed, self.device)
                labels = network.decide(network.probabilities(unseen, pooled[test]))
                predictions[model_name("network", name)] = FoldPrediction(labels, network.threshold, loss)
                if stacks:
                    stack = stacks.fit(pooled[train])
                    labels = stack.decide(stack.combined([*by_terms, stack.ridge(pooled[test])]))
                    predictions[model_name("stack", name)] = FoldPrediction(labels, float(np.mean(stack.threshold)))
            return predictions | {YARDSTICK: FoldPrediction(yardstick(known, truth, unseen))}

    def fit_all(self, names: list[str]) -> dict[str, Network | Stack]:
        """Fit the configured classifier on every document, once for each of the named sets of vectors."""
        seed, network = self._seed(len(FOLDS)), self.settings.network
        with threadpool_limits(1):
            if stacks := self._stacks(self.texts, np.arange(len(self.truth)), seed):
                return {name: stacks.fit(self.pooled[name][0]) for name in names}
            return {
                name: train_network(self.pooled[name][0], self.truth, network, seed, self.device)[0] for name in names
            }

    def _stacks(self, texts: TokenisedTexts, rows: Longs, seed: int) -> StackTrainer | None:
        if self.settings.classifier != "stack":
            return None
        groups = None if self.groups is None else self.groups[rows]
        return StackTrainer(texts, self.truth[rows], self.settings.stack, seed, groups)

    def _seed(self, task: int) -> int:
        return int(np.random.SeedSequence([self.seed, task]).generate_state(1)[0])


def model_name(classifier: str, vectors: str) -> str:
    return f"{classifier} on {vectors}"

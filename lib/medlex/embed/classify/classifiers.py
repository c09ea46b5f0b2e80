"""Fitted classifiers hold only arrays, and score documents from their tokens and their mean vectors."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from medlex.core.arrays import Bools, Floats
from medlex.embed.classify.features import Terms, Texts


@dataclass(frozen=True, eq=False)
class Linear:
    weight: Floats
    bias: Floats

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.weight + self.bias


@dataclass(frozen=True, eq=False)
class Network:
    """This is Chen et al.'s classifier, which is one linear layer. It may give a document no label."""

    layer: Linear
    threshold: float

    def probabilities(self, texts: Texts, pooled: Floats) -> Floats:
        return expit(self.layer(pooled))

    def decide(self, probabilities: Floats) -> Bools:
        return probabilities > self.threshold


@dataclass(frozen=True, eq=False)
class Stack:
    """A stack mixes two SVMs on terms and a ridge regression on vectors, and corrects by which labels go together."""

    terms: Terms
    svms: list[Linear]
    ridge: Linear
    mix: Linear
    links: Linear
    threshold: float

    def probabilities(self, texts: Texts, pooled: Floats) -> Floats:
        return self.combined([*term_scores(self.terms, self.svms, texts), self.ridge(pooled)])

    def combined(self, scores: list[Floats]) -> Floats:
        logits = self.mix(opinions(scores))
        return expit(logits + self.links(expit(logits)))

    def decide(self, probabilities: Floats) -> Bools:
        return at_least_one(probabilities, self.threshold)


def term_scores(terms: Terms, svms: list[Linear], texts: Texts) -> list[Floats]:
    features = terms.features(texts)
    return [svm(features) for svm in svms]


def opinions(scores: list[Floats]) -> Floats:
    """Return, for each document and label, each classifier's score and the mean score of the strongest other label."""
    mean = np.mean(scores, axis=0)
    second, best = np.split(np.sort(mean, axis=1)[:, -2:], 2, axis=1)
    return np.stack([*scores, np.where(mean == best, second, best)], axis=-1)


def at_least_one(scores: Floats, threshold: float) -> Bools:
    chosen = scores > threshold
    chosen[np.arange(len(scores)), scores.argmax(axis=1)] = True
    return chosen

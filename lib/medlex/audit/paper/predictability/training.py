"""Splitting a cluster into training and test items, evening out its groups, and the paper's four TF-IDF classifiers."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ShuffleSplit, StratifiedKFold
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

from medlex.audit.paper.predictability.settings import Balance, PredictabilitySettings
from medlex.audit.term_counts import count_terms
from medlex.core.arrays import Ints, Reals

FEWEST_ITEMS, FEWEST_IN_GROUP = 20, 5


def obstacle(labels: Ints, duplicate_sets: Ints, folds: int) -> str | None:
    """Return the reason why these items cannot be tested, or None. Near-duplicates count once."""
    sizes = np.sort(np.bincount(labels[np.unique(duplicate_sets, return_index=True)[1]], minlength=2))
    if sizes.sum() < FEWEST_ITEMS or sizes[-1] < folds:
        return "too few items"
    if len(np.unique(labels)) < 2:
        return "only one group"
    return "too few items outside one group" if sizes[-2] < FEWEST_IN_GROUP else None


def splits(
    labels: Ints, duplicate_sets: Ints, settings: PredictabilitySettings, folds: int, seed: int
) -> list[tuple[Ints, Ints]]:
    """Return each fold's training and test items. Near-duplicates stay together, so none is predicted from another."""
    _, first, duplicate_set = np.unique(duplicate_sets, return_index=True, return_inverse=True)
    dealer = (
        StratifiedKFold(folds, shuffle=True, random_state=seed)
        if settings.split == "folds"
        else ShuffleSplit(1, test_size=settings.test_share, random_state=seed)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class")
        tested = [np.isin(duplicate_set, test) for _, test in dealer.split(first, labels[first])]
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in tested]


def balanced(labels: Ints, balance: Balance, seed: int) -> tuple[Ints, Reals | None]:
    """Return the training items to use, some perhaps repeated, and their weights if they have any."""
    everything = np.arange(len(labels))
    if balance in ("none", "weights"):
        return everything, compute_sample_weight("balanced", labels) if balance == "weights" else None
    random = np.random.default_rng(seed)
    groups = [random.permutation(everything[labels == label]) for label in np.unique(labels)]
    sizes = [len(group) for group in groups]
    if balance == "oversample":
        return np.concatenate([np.resize(group, max(sizes)) for group in groups]), None
    # A stray item or two of a rare band must not shrink every group to that size.
    size = min((size for size in sizes if size >= FEWEST_IN_GROUP), default=max(sizes))
    return np.concatenate([group[:size] for group in groups]), None


class TfIdf:
    """TF-IDF features of texts. Words are counted once, but are chosen and weighted by the training items alone."""

    def __init__(self, texts: pa.Array, min_items: int) -> None:
        words = pc.split_pattern(pc.if_else(pc.equal(texts, ""), None, texts), " ").fill_null([])
        self._counts, self._min_items = sparse.csr_matrix(count_terms(words).counts, dtype=np.float64), min_items
        self._last: tuple[Ints, sparse.csr_matrix] | None = None

    def features(self, train: Ints) -> sparse.csr_matrix:
        """Return all the items' features. The last result is kept, as each model asks for the same fold in turn."""
        if self._last is None or self._last[0] is not train:
            counts = self._counts[:, self._counts[train].getnnz(axis=0) >= self._min_items]
            self._last = train, TfidfTransformer().fit(counts[train]).transform(counts) if counts.shape[1] else counts
        return self._last[1]


class Classical:
    """One of scikit-learn's classifiers, which is fitted afresh on each fold."""

    def __init__(self, model: str, words: TfIdf, settings: PredictabilitySettings, seed: int) -> None:
        self.model, self.words, self.settings, self.seed = model, words, settings, seed

    def scores(self, train: Ints, labels: Ints, test: Ints) -> Reals:
        """Return each test item's score for each distinct training label. The highest score is the prediction."""
        features = self.words.features(train)
        if not features.shape[1]:
            return np.tile(np.unique(labels, return_counts=True)[1] / len(labels), (len(test), 1))
        used, weights = balanced(labels, self.settings.balance, self.seed)
        examples, labels = features[train[used]], labels[used]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            model = self._estimator(labels).fit(examples, labels, sample_weight=weights)
        if hasattr(model, "predict_proba"):
            return model.predict_proba(features[test])
        margins = model.decision_function(features[test])
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins])

    def _estimator(self, labels: Ints) -> Any:
        settings, items = self.settings, len(labels)
        if self.model == "logistic_regression" and len(np.unique(labels)) > 2:
            return LogisticRegression(C=settings.logistic_c, solver="newton-cg")
        if self.model == "logistic_regression":
            # liblinear is quicker but takes only two groups. The scaling all but lifts its penalty on the intercept.
            return LogisticRegression(C=settings.logistic_c, solver="liblinear", intercept_scaling=10)
        if self.model == "linear_svc":
            return LinearSVC(random_state=self.seed)
        if self.model == "random_forest":
            trees = settings.trees or min(max(items // 10, 20), 100)
            return RandomForestClassifier(trees, max_samples=min(settings.tree_items, items), random_state=self.seed)
        return MultinomialNB(alpha=settings.bayes_alpha)

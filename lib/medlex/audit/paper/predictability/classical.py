"""The paper's four classifiers on TF-IDF."""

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
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from medlex.audit.paper.predictability.settings import PredictabilitySettings
from medlex.audit.paper.predictability.splits import balanced
from medlex.audit.term_counts import count_terms
from medlex.core.arrays import Ints, Reals


class TfIdf:
    """Words are counted once. Which of them are kept, and their weights, come from the training items alone."""

    def __init__(self, texts: pa.Array, min_items: int) -> None:
        words = pc.split_pattern(pc.if_else(pc.equal(texts, ""), None, texts), " ").fill_null([])
        self._counts, self._min_items = sparse.csr_matrix(count_terms(words).counts, dtype=np.float64), min_items
        self._last: tuple[Ints, sparse.csr_matrix] | None = None

    def features(self, train: Ints) -> sparse.csr_matrix:
        """Of all the items. The last are kept, since one model after another asks for those of a fold."""
        if self._last is None or self._last[0] is not train:
            counts = self._counts[:, self._counts[train].getnnz(axis=0) >= self._min_items]
            self._last = train, TfidfTransformer().fit(counts[train]).transform(counts) if counts.shape[1] else counts
        return self._last[1]


class Classical:
    def __init__(self, model: str, words: TfIdf, settings: PredictabilitySettings, seed: int) -> None:
        self.model, self.words, self.settings, self.seed = model, words, settings, seed

    def scores(self, train: Ints, labels: Ints, test: Ints) -> Reals:
        """Test items by the distinct `labels` of the training items. The highest score is the prediction."""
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

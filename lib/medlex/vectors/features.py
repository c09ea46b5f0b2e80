"""This makes a model a step of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from medlex.core.arrays import Floats


class TextFeatures(TransformerMixin, BaseEstimator):
    """This turns texts into vectors. It learns nothing in `fit`, so no fold of a cross-validation leaks into another.

    `model` is what `medlex.load` returns, and `blend` is as in its `encode`.
    """

    def __init__(self, model: Any, blend: str | None = None) -> None:
        self.model = model
        self.blend = blend

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Floats:
        return np.atleast_2d(self.model.encode(X, blend=self.blend))

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        size = self.model.encode([], blend=self.blend).shape[1]
        return np.array([f"medlex{at}" for at in range(size)], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.two_d_array = False, True, False
        return tags

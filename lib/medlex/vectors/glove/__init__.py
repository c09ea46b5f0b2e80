"""This package trains GloVe on co-occurrence counts, with Stanford's model and update."""

from medlex.vectors.glove.model import GloveModel, GloveSettings
from medlex.vectors.glove.train import resolve_device, train_glove

__all__ = ["GloveModel", "GloveSettings", "resolve_device", "train_glove"]

"""GloVe, with Stanford's model and update, on co-occurrence cells."""

from medlex.vectors.glove.model import GloveModel, GloveSettings
from medlex.vectors.glove.train import resolve_device, train_glove

__all__ = ["GloveModel", "GloveSettings", "resolve_device", "train_glove"]

"""GloVe, with Stanford's model and update, on co-occurrence cells."""

from medlex.vectors.glove.model import GloveModel, GloveSettings
from medlex.vectors.glove.train import Device, resolve_device, train_glove

__all__ = ["Device", "GloveModel", "GloveSettings", "resolve_device", "train_glove"]

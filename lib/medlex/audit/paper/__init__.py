"""Padhee et al.'s analyses: how well a patient can be predicted from a stem, and by which topics and entities."""

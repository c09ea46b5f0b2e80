"""Biomedical entities, from a dictionary, a trained tagger or a Hugging Face model."""

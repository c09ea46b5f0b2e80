"""Testing vectors on analogies and rated pairs, comparing models, and mapping their words."""

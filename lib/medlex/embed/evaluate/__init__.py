"""This package tests vectors on analogies and rated pairs, compares models, and maps their words."""

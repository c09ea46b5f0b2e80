"""Spark transformations that both jobs use."""

"""Readers of users' corpora and item banks, and the synthetic sample."""

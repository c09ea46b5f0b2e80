"""Errors, settings, token rules and fingerprints. No Spark."""

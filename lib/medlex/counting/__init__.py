"""Tokens and co-occurrence counts on Spark, for both jobs."""

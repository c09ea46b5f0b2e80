"""This package builds a term list for a cohort search from a corpus and its model."""

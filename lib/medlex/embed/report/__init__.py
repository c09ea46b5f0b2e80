"""The reports on vectors and on classification."""

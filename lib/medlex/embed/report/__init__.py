"""This package writes the reports on vectors and on classification."""

"""This package finds patients' identifiers, so that they stay out of every output."""

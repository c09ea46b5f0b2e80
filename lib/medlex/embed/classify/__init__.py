"""This package labels documents, to test vectors or for its own sake. Only training needs torch or scikit-learn."""

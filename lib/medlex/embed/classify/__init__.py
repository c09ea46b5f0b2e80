"""Labelling documents, as a test of word vectors and for its own sake. Only training needs torch or scikit-learn."""

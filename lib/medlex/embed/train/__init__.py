"""From a corpus to its counts, its word vectors and its model."""

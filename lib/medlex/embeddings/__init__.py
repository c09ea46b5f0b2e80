"""What is measured on word vectors: analogies and similarity."""

"""Domain word vectors and stereotype audits for medical text."""

"""The embed job takes a corpus, and gives a model with evidence of how it compares."""

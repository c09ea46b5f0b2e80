"""The embed job: a corpus goes in, and a model comes out with evidence of how it compares."""

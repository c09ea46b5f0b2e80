"""This package holds word vectors, their files and their trainers. It does not use Spark."""

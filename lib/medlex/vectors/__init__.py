"""Word vectors: their files and their trainers. No Spark."""

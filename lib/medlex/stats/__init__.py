"""Statistical tests on arrays. No Spark."""

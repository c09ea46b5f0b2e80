"""Both jobs on a built-in synthetic sample."""

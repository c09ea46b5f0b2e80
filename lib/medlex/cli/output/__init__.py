"""The lines that each command prints for its summary, with a module for each group of verbs."""

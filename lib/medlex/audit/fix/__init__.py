"""`fix` proposes edits that resolve findings and flags, and `apply` writes accepted ones into a copy of the bank."""

"""Proposing edits that would resolve findings and flags, and writing the accepted ones into a copy of the bank."""

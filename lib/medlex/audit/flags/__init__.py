"""Flags: faults in the wording of single items, the rules that find them, and their history."""

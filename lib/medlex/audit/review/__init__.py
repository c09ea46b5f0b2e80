"""Editors' answers to findings, flags, rules and edits: reading them from files, merging them and storing them."""

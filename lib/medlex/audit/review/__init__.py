"""This package reads editors' answers to findings, flags, rules and edits from files, merges them and stores them."""

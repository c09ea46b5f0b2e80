"""Changing a few words in a user's file, and nothing else in it. `write_back` is the way in."""

"""Users' corpora and item banks: reading them in any format, storing them, and writing edits back.

A path becomes sources (`discovery`), a source becomes rows (`readers` and `formats`), and a row becomes a record
(`columns` and `records`). `reconcile` compares the records with what is stored, and `ingest` stores the difference.
"""

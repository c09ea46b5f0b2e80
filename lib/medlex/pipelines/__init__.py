"""One module a job: the only code that reads and writes tables."""

"""Both jobs' reports are made with these templates, scripts, charts and CSV files."""

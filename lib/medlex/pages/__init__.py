"""What both jobs' reports are made with: templates, scripts, charts and CSV files."""

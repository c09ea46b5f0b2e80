"""This package writes the audit's report, workbook and CSV files."""

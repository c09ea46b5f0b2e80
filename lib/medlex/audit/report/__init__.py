"""The audit's report, workbook and CSV files."""

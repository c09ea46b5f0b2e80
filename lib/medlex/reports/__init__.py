"""Pages, charts and spreadsheets, made from finished result rows."""

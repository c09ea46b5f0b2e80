"""These globs name what the embed job's commands write in `--out`, so that a clash is refused before any work."""

_EXPORTS = (
    "analogy-*",
    "classification-*",
    "comparisons",
    "corpus",
    "corpus-*",
    "loss",
    "map",
    "neighbours",
    "settings",
    "similarity*",
)
REPORT_FILES = (
    "report.html",
    *(f"charts/{name}.svg" for name in _EXPORTS),
    *(f"tables/{name}.csv" for name in _EXPORTS),
)
CLASSIFICATION_FILES = (*REPORT_FILES, "classifier.npz", "errors.xlsx")

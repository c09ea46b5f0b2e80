"""The DataFrame that listing verbs return. It has a module of its own, because pandas is slow to import."""

from typing import Any

import pandas as pd


class SummaryFrame(pd.DataFrame):
    """A pandas DataFrame whose `summary` is what the command prints with `--json`. Frames made from it are plain."""

    _metadata = ["summary"]  # noqa: RUF012
    summary: dict[str, Any]

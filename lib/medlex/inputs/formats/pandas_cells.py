"""A pandas DataFrame as the text that a file of it would hold."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from medlex.inputs.cells import as_text

if TYPE_CHECKING:
    import pandas as pd


def text_cells(frame: pd.DataFrame) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of a pandas DataFrame as text. An index that has a name is a column too."""
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    rows = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
    plain = ((cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell for cell in row) for row in rows)
    return list(map(str, frame.columns)), [list(map(as_text, row)) for row in plain]

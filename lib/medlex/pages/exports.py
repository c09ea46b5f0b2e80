"""This writes CSV files in which users' text stays text, and a report's charts and tables beside its page."""

import csv
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup

from medlex.core.arrow import Row, cells
from medlex.core.files import replacing

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_LINK = Markup('<p class="soft screen"><a href="{0}" download>{0}</a></p>')


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Row]) -> Path:
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows([_csv_cell(row[column]) for column in columns] for row in rows)
    return path


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.6g}"
    text = "; ".join(value) if isinstance(value, list) else value
    # A spreadsheet would run this as a formula.
    return f"'{text}" if isinstance(text, str) and text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


@dataclass
class Exports:
    """Each method writes one file under `out`, and returns what the page shows for it. Names are never users' text."""

    out: Path
    files: list[Path] = field(default_factory=list)

    def chart(self, name: str, svg: Markup) -> Markup:
        """Write `charts/<name>.svg`, and return the chart with a link to that file."""
        return svg + self.chart_link(name, svg)

    def chart_link(self, name: str, svg: Markup) -> Markup:
        path = self.out / "charts" / f"{name}.svg"
        with replacing(path) as draft:
            draft.write_text(svg, encoding="utf-8")
        return self._link(path)

    def table(
        self, name: str, columns: Sequence[str], rows: Iterable["Mapping[str, Any] | DataclassInstance"]
    ) -> Markup:
        """Write `tables/<name>.csv`, in which no cell can be taken for a formula, and return a link to it."""
        return self._link(write_csv(self.out / "tables" / f"{name}.csv", columns, (dict(cells(row)) for row in rows)))

    def _link(self, path: Path) -> Markup:
        self.files.append(path)
        return _LINK.format(path.relative_to(self.out).as_posix())

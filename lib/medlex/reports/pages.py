"""Rendering a template into one self-contained page."""

import math
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from medlex.core.files import replacing
from medlex.reports import numbers
from medlex.reports.modules import modules

_TEMPLATES = ("templates", "audit/templates", "embed/templates")


def write_page(path: Path, template: str, **values: Any) -> Path:
    with replacing(path) as draft:
        _template(template).stream(**values).dump(str(draft), encoding="utf-8")
    return path


def fragment(template: str, **values: Any) -> Markup:
    """A section, for a page to include."""
    return Markup(_template(template).render(**values))


def _template(name: str) -> Template:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("medlex.reports", folder) for folder in _TEMPLATES]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(n="{:,}".format, percent=_percent_of, figure=figure)
    environment.globals.update(modules=modules)
    return environment.get_template(name)


def _percent_of(part: float | None, whole: float = 1) -> str:
    return numbers.percent(part / whole if whole and part is not None else None)


def figure(value: float | None, digits: int = 2) -> str:
    """A number to so many significant digits, written out unless it is tiny."""
    if value is None or math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞"
    return f"{value:,.0f}" if abs(value) >= 10**digits - 0.5 else f"{value:#.{digits}g}".rstrip(".")

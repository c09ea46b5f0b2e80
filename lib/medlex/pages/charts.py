"""This draws charts as inline SVG. Series differ by dash, marker or hatch as well as by colour."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK = ("#1f4e79", "#c55a11", "#3d7a4f", "#6b4c9a")
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "medlex",
    "text.parse_math": False,  # A $ in users' text is a dollar, and starts no formula.
    "font.family": "sans-serif",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


@contextmanager
def new_axes(width: float, height: float) -> Iterator[Axes]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, so a glyph that matplotlib's font lacks is no loss.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained").add_subplot()


def to_svg(axes: Axes, description: str) -> Markup:
    text = io.StringIO()
    figure: Any = axes.figure
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")), transparent=True)
    body = text.getvalue().partition("<svg")[2]
    return Markup(f'<svg role="img" aria-label="{escape(description)}"{body}')

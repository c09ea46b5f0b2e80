"""What the commands that use a trained model share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

ModelFile = Annotated[
    Path | None,
    Option(metavar="PATH", help="A model, its folder, or a vector file. Default: the corpus's newest model."),
]
Dim = Annotated[int | None, Option(help="Which size. Default: the largest.")]


def show_notes(notes: Iterable[str]) -> None:
    """On standard error, so that a list can be piped."""
    for note in notes:
        print(note, file=sys.stderr)

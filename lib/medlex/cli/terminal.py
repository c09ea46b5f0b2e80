"""Progress on standard error, and the summary on standard output. Neither quotes an item: both end up in logs."""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from medlex.core.progress import Advance, PrintedProgress

Lines = Iterator[str]
S = TypeVar("S", bound=Mapping[str, Any])


class TerminalProgress(PrintedProgress):
    """Shows a bar for each step on a terminal, and plain lines in a log."""

    def __init__(self) -> None:
        super().__init__()
        self._bars: Any = None

    @contextmanager
    def show(self, name: str, total: int | None) -> Iterator[Advance]:
        if not sys.stderr.isatty():
            with super().show(name, total) as advance:
                yield advance
            return
        with self._display() as bars:
            task = bars.add_task(name, total=total)
            try:
                yield lambda done: bars.update(task, completed=done)
            finally:
                bars.remove_task(task)

    @contextmanager
    def _display(self) -> Iterator[Any]:
        if self._bars:
            yield self._bars
            return
        from rich import console, progress

        columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TaskProgressColumn())
        times = (progress.TimeElapsedColumn(), progress.TimeRemainingColumn())
        self._bars = progress.Progress(*columns, *times, console=console.Console(stderr=True), transient=True)
        try:
            with self._bars:
                yield self._bars
        finally:
            self._bars = None


def print_notes(notes: Iterable[str]) -> None:
    """Print to standard error, so that the command's output can be piped."""
    for note in notes:
        print(note, file=sys.stderr)


def finish(summary: S, describe: Callable[[S], Iterable[str]], as_json: bool) -> None:
    """Print a summary as JSON, or as the lines that `describe` gives followed by the files that were written."""
    if as_json:
        print(json.dumps(summary, allow_nan=False))
        return
    for line in describe(summary):
        print(line)
    if isinstance(summary.get("files"), list) and summary["files"]:
        print("Wrote:", *_shortened(summary["files"]), sep="\n  ")


def _shortened(files: Sequence[str]) -> Lines:
    """List each file of the output folder, and give only a count for each folder within it."""
    folders = Counter(Path(file).parent for file in files)
    inner = {folder: count for folder, count in folders.items() if folder.parent in folders.keys() - {folder}}
    yield from (file for file in files if Path(file).parent not in inner)
    yield from (f"{folder}/ ({count} file{'s' * (count > 1)})" for folder, count in inner.items())


def labelled(label: str, text: str | None, most_words: int = 80) -> str:
    """Format a field of a preview, without control characters and without the middle of a long text."""
    words = (text or "(none)").split()
    shown = words if len(words) <= most_words else [*words[: most_words - 20], "[...]", *words[-20:]]
    printable = "".join(filter(str.isprintable, f"{label + ':':9}{' '.join(shown)}"))
    return textwrap.fill(printable, 110, initial_indent="  ", subsequent_indent=" " * 11)


def table(rows: Sequence[Sequence[str]]) -> Lines:
    """Align rows in columns: the first to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "  " + "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])

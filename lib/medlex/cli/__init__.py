"""The command line: arguments to a verb of `api`, and its outcome to an exit status."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

import typer

from medlex.cli import (
    apply,
    audit,
    check,
    classify,
    demo,
    doctor,
    embed,
    encode,
    entities,
    evaluate,
    expand,
    fix,
    ingest,
    maintenance,
    neighbours,
    review,
    runs,
    scrape,
)
from medlex.cli.interrupts import stopping_cleanly
from medlex.core.errors import MedlexError
from medlex.core.garbage import collect_garbage_seldom

app = typer.Typer(
    help="Train word vectors on a medical corpus, and audit an exam item bank for stereotyped wording.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for module in (
    demo,
    doctor,
    embed,
    encode,
    neighbours,
    expand,
    classify,
    audit,
    review,
    apply,
    check,
    fix,
    ingest,
    scrape,
    maintenance,
    runs,
):
    app.add_typer(module.app)
app.add_typer(evaluate.app, name="evaluate")
app.add_typer(entities.app, name="entities")


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        collect_garbage_seldom()
        sys.setswitchinterval(2e-4)  # or each of the calls that start Spark waits 5 ms for the thread that imports
        atexit.register(gc.freeze)  # or the collector walks every module on the way out
        if sys.argv[1:2] in (["check"], ["neighbours"], ["--help"]):
            _start_quickly()
    try:
        with stopping_cleanly() if arguments is None else nullcontext():
            if arguments is None and sys.argv[1:2] == ["check"]:  # a writer is waiting, so no other command is built
                check.app(sys.argv[2:], prog_name="medlex check")
            else:
                app(arguments, prog_name="medlex")
    except MedlexError as error:
        print(f"medlex: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except Exception as error:
        if os.environ.get("MEDLEX_DEBUG"):
            raise
        # Another library's message may quote an item, and logs must not. The system's own messages cannot.
        detail = f": {error}" if isinstance(error, OSError) and error.errno else ""
        print(
            f"medlex: stopped by an unexpected {type(error).__name__}{detail}. Run `medlex doctor`, or set "
            "MEDLEX_DEBUG=1 for the traceback, which may quote your text.",
            file=sys.stderr,
        )
        sys.exit(1)


def _start_quickly() -> None:
    """For a process that is mostly imports. pyarrow would load pandas, which takes a third of its time, unused."""
    gc.disable()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    sys.meta_path.insert(0, _NoPandas())


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)

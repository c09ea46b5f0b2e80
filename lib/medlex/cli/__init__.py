"""The command line, which only parses and prints. The verbs in `medlex.workspace` declare its flags and do the work."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext

from medlex.cli.commands import build_app
from medlex.cli.interrupts import stopping_cleanly
from medlex.cli.lean_arrow import start_arrow_without_pandas
from medlex.core.errors import MedlexError
from medlex.core.files import full_disk_explained
from medlex.core.machine import collect_garbage_seldom

_QUICK_COMMANDS = ("check", "neighbours", "expand", "--help")
# These use Arrow, and give it no object of pandas.
_WITHOUT_PANDAS = ["check", "neighbours", "expand", "fix", "apply", "review", "verdicts", "assemble"]
_WITHOUT_PANDAS += ["runs", "rename", "forget", "compact", "backup", "restore"]


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit with its status. With no `arguments`, they are the process's, which medlex then owns."""
    first = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    if arguments is None:
        _tune_process(is_quick=first in _QUICK_COMMANDS)
        if first in _WITHOUT_PANDAS and "--help" not in sys.argv:
            start_arrow_without_pandas()
    try:
        stopping = stopping_cleanly() if arguments is None else nullcontext()
        with stopping, full_disk_explained("the output folder, medlex's cache"):
            build_app(first)(arguments, prog_name="medlex")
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


def _tune_process(is_quick: bool) -> None:
    """Set how this process frees memory. A quick command, whose time goes mostly on imports, collects no garbage."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # Arrow's own pool keeps what its threads have freed.
    collect_garbage_seldom()
    atexit.register(gc.freeze)  # Otherwise the collector walks every module on the way out.
    if is_quick:
        gc.disable()
        os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # Looking for them reads every installed package.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and the products are small.

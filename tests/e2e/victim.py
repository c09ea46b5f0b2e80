"""victim.py MOMENT SUBJECT ARGUMENTS...: the command line, which at that point dies by kill -9 or fills its disk."""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from medlex.cli import main
from medlex.context import Context
from medlex.store import upkeep
from medlex.store.ledger import Run
from medlex.store.warehouse import Warehouse

MOMENT, SUBJECT, *ARGUMENTS = sys.argv[1:]
committing, commit, complete, written = Warehouse.committing, Warehouse.commit, Run.complete, set()


def reach(moment, subject):
    if (moment, subject) == (MOMENT, SUBJECT):
        os.killpg(0, signal.SIGKILL)  # the JVM too
    if (f"full {moment}", subject) == (MOMENT, SUBJECT):
        with suppress(OSError), Path("ballast").open("ab", buffering=0) as ballast:
            for _ in range(2**15):  # the disk is smaller
                ballast.write(bytes(4096))


def watch(table):
    """Die at the table's next new file. Executors write theirs before the job takes its turn at the table."""
    folder = Path(ARGUMENTS[ARGUMENTS.index("--warehouse") + 1], table)
    before = set(folder.glob("part-*"))

    def wait():
        while not set(folder.glob("part-*")) - before:
            time.sleep(0.002)
        reach("writing", SUBJECT)

    threading.Thread(target=wait, daemon=True).start()


@contextmanager
def watched_turn(warehouse, table):
    name = f"{table.name} again" if table.name in written else table.name
    written.add(table.name)
    with committing(warehouse, table):
        reach("before", name)
        yield
        reach("writing", name)
        reach("after", name)
    if ("writing", f"{name} again") == (MOMENT, SUBJECT):
        watch(table.name)


def watched_commit(warehouse, table, *files, **options):
    reach("writing", table.name)  # if the watcher was too slow
    return commit(warehouse, table, *files, **options)


def watched_completion(run, summary):
    reach("completing", run._row["job"])
    summary = complete(run, summary)
    reach("completed", run._row["job"])
    return summary


def watch_output(event, arguments):
    if event == "os.rename":
        source, target = map(Path, arguments[:2])
        if target.parent.name == "new":
            reach("drafting", target.name)
        elif source.name == "link" or source.parent.name == "new":
            reach("linking" if source.name == "link" else "settling", target.name)


Warehouse.committing, Warehouse.commit, Run.complete = watched_turn, watched_commit, watched_completion
Context.prefers_spark = True  # so that executors are among the victims
upkeep._SMALL_FILES = 3  # so that kills fall among compactions too
sys.addaudithook(watch_output)
if MOMENT == "writing" and not SUBJECT.endswith(" again"):
    watch(SUBJECT)
main(ARGUMENTS)

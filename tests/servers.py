"""Programs that the tests start on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
# The JVM's optimising compiler and Spark's generated code cost more than they save on inputs of the tests' size.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
QUICK_SPARK = (
    f"{QUICK_JVM} -Dspark.sql.codegen.wholeStage=false -Dspark.sql.codegen.cache.maxEntries=5000"
    " -Dspark.sql.adaptive.enabled=false -Dspark.sql.constraintPropagation.enabled=false"
    " -Dspark.databricks.delta.snapshotPartitions=1"
)


def bare_environment():
    """This environment, without what a Spark session in this process set and without a way to the checkout."""
    kept = {
        name: value for name, value in os.environ.items() if not name.startswith(("SPARK", "PYSPARK", "PYTHONPATH"))
    }
    return kept | {"PATH": f"{BIN}{os.pathsep}{kept['PATH']}", "SPARK_SUBMIT_OPTS": QUICK_SPARK}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, process, every=0.1):
    for _ in range(round(600 / every)):
        if condition():
            return
        assert process is None or process.poll() is None, f"{process.args} ended with {process.returncode}"
        time.sleep(every)
    raise TimeoutError(process and process.args)


def kill(process):
    """kill -9 of a process that leads its own group, and of all that it started there."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def serving(command, folder, environment, ready=""):
    """A program that runs in `folder`, from when its `log` there says `ready` until the end of the block."""
    folder.mkdir(exist_ok=True)
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log, start_new_session=True)
    try:
        wait_for(lambda: ready in (folder / "log").read_text(), process)
        yield process
    finally:
        kill(process)

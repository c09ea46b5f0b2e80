"""The JVM that medlex launches when spark-submit has not: its size, its options, its class archive and its end."""

# Python runs each module's hooks before and after it forks the JVM. If the main thread imported this one in between,
# only its second hook would run, which prints a traceback.
import concurrent.futures.thread  # noqa: F401
import logging
import os
import shutil
import socket
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from subprocess import Popen
from typing import Any, Self

import psutil

from medlex.core.cache import cache_folder
from medlex.core.errors import SetupError
from medlex.core.fingerprints import fingerprint
from medlex.core.machine import GB, usable_cores, usable_memory
from medlex.core.progress import PrintedProgress
from medlex.runtime.java import LOOPBACK, Java, find_java
from medlex.runtime.releases import spark_home

_ARCHIVES_KEPT = 3  # each Python environment has its own, of about 130 MB
_DRIVER_GB = 2  # for the driver's Python, and the JVM beyond its heap
_WORKER_GB = 1
_FEW_CORES = 4
_JOBS_WORTH_RECORDING = 5
_LOOK_SECONDS, _SPELL_SECONDS = 1.0, 3.0


@dataclass(frozen=True)
class ClassArchive:
    """The JVM's archive of loaded classes, which saves a local job several seconds.

    The first job records it as it exits, and later jobs map it. A JVM that finds it out of date ignores it.
    """

    file: Path
    draft: Path | None
    """Where this process's JVM is to record it, if there is none yet."""

    @classmethod
    def of(cls, java: Java) -> Self | None:
        if not java.shares_classes or os.environ.get("MEDLEX_CLASS_ARCHIVE") == "off":
            return None
        made_from = (java.home / "bin" / "java", spark_home() / "jars")
        key = fingerprint([(str(path), path.stat().st_mtime_ns) for path in made_from])
        file = cache_folder() / f"classes-{key[:8]}.jsa"
        if file.exists():
            return cls(file, None)
        if not os.access(cache_folder(), os.W_OK):
            return None
        for left in cache_folder().glob("classes-*"):  # the JVM of a killed job still writes its draft
            if left.suffix[1:].isdigit() and not psutil.pid_exists(int(left.suffix[1:])):
                left.unlink(missing_ok=True)
        return cls(file, file.with_suffix(f".{os.getpid()}"))

    @property
    def jvm_options(self) -> str:
        option = f"ArchiveClassesAtExit={self.draft}" if self.draft else f"SharedArchiveFile={self.file}"
        return f'-Xlog:disable "-XX:{option}"'

    def record(self, jvm: Popen[bytes]) -> None:
        """Let the JVM end by itself, which is when it writes the draft."""
        assert self.draft and jvm.stdin
        with PrintedProgress().step("Saving Spark's start-up work for later runs (once)"):
            jvm.stdin.close()
            jvm.wait()
        if jvm.returncode or not self.draft.exists():
            self.draft.unlink(missing_ok=True)
            self.draft.touch()  # the JVM ignores an empty archive, and later jobs will not try again
        self.draft.replace(self.file)
        for old in sorted(cache_folder().glob("classes-*.jsa"), key=lambda file: file.stat().st_mtime)[
            :-_ARCHIVES_KEPT
        ]:
            old.unlink(missing_ok=True)


# Python runs each module's hooks before and after it forks the JVM. If the main thread imported this one in between,
# only its second hook would run, which prints a traceback.


def heap_gb() -> int:
    """Return the JVM's default heap in GB. Training happens outside the JVM, so the heap gets a small share."""
    return max(1, min(usable_memory() // GB // 8, 16))


def local_workers() -> int:
    """Return the number of Python workers for a local Spark: one a core, or as many as the memory holds."""
    return max(1, min(usable_cores(), (usable_memory() // GB - heap_gb() - _DRIVER_GB) // _WORKER_GB))


def is_plain() -> bool:
    """Say whether this is pyspark's own Spark in local mode, with no set-up of the user's around it."""
    return not os.environ.keys() & {"SPARK_HOME", "SPARK_CONF_DIR", "PYSPARK_SUBMIT_ARGS", "HADOOP_CONF_DIR", "MASTER"}


def host_name_resolves() -> bool:
    try:
        return bool(socket.getaddrinfo(socket.gethostname(), None))
    except (OSError, UnicodeError):
        return False


def log_settings() -> str:
    return Path(str(resources.files("medlex.runtime") / "log4j2.properties")).as_uri()


class LocalJvm:
    """Sets what must be known before the JVM starts, in the ways that rank below a user's Spark properties."""

    def __init__(self) -> None:
        java = find_java()
        self.is_plain = is_plain()
        self.archive = ClassArchive.of(java) if self.is_plain else None
        self.temporary: str | None = None
        os.environ["JAVA_HOME"] = str(java.home)
        os.environ.setdefault("SPARK_DRIVER_MEMORY", f"{heap_gb()}g")
        # In a Turkish locale the JVM would lower the case of "I" unlike Python.
        self.options = [f"-Dlog4j2.configurationFile={log_settings()}", "-Duser.language=en"]
        # Unless it is given an address, Spark looks up the host's name, and stops if that fails. A set-up of the
        # user's may be for a cluster, so it gets loopback only then. Their spark-env.sh is read later, and wins.
        self.assumes_loopback = "SPARK_LOCAL_IP" not in os.environ and (self.is_plain or not host_name_resolves())
        if self.assumes_loopback:
            os.environ["SPARK_LOCAL_IP"] = LOOPBACK
        if self.is_plain or self.assumes_loopback:
            # log4j looks the name up too, before it reads its settings, and prints a stack trace if that fails.
            # Its releases in Spark 3.5 and Spark 4 each have their own property for this.
            self.options += ["-Dorg.apache.logging.log4j.simplelog.StatusLogger.level=OFF"]
            self.options += ["-Dlog4j2.statusLoggerLevel=OFF"]
        if self.is_plain:
            # Shuffles hold item text, and a JVM that is killed does not remove them.
            self.temporary = tempfile.mkdtemp(prefix="medlex-spark-")
            self.options += [f'"-Djava.io.tmpdir={self.temporary}"', f"-XX:ActiveProcessorCount={local_workers()}"]
            self.options += ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages", "-XX:-UsePerfData"]
            self.options += ["-Darrow.enable_unsafe_memory_access=true"]  # or it checks the bounds of every token
            self.options += ["-Xms400m", "-XX:MetaspaceSize=256m", "-XX:MaxHeapFreeRatio=50", "-XX:-ShrinkHeapInSteps"]
            if usable_cores() <= _FEW_CORES:
                # The work is in Python. The optimising compiler would take a core from it, to little gain.
                self.options += ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=256m"]
                # So would G1. This picks the serial collector; naming that would clash with one that the user names.
                self.options += ["-XX:+NeverActAsServerClassMachine", "-Xmn128m"]
            self.options += [self.archive.jvm_options] if self.archive else []

    def launch(self) -> None:
        from pyspark import SparkContext
        from pyspark.errors import PySparkRuntimeError
        from pyspark.java_gateway import launch_gateway

        given = os.environ.get("SPARK_SUBMIT_OPTS", "")
        os.environ["SPARK_SUBMIT_OPTS"] = " ".join([*self.options, given])
        # Spark also looks up the host's name if it finds AWS keys. medlex hands it the keys with each read instead.
        name = "AWS_ACCESS_KEY_ID"
        withheld = {name: os.environ.pop(name)} if name in os.environ and not host_name_resolves() else {}
        reading, writing = os.pipe()
        threading.Thread(target=_relay_errors, args=(reading,), daemon=True).start()
        try:
            SparkContext._ensure_initialized(gateway=launch_gateway(popen_kwargs={"stderr": writing}))
        except PySparkRuntimeError as error:
            raise SetupError("Spark's JVM ended as it started.", "Any lines above say why.") from error
        finally:
            os.environ.update(withheld, SPARK_SUBMIT_OPTS=given)
            os.close(writing)
        if self.is_plain:
            threading.Thread(target=_shrink_when_idle, daemon=True).start()

    def record_classes(self) -> None:
        """Save the archive of loaded classes, if there is none and this job has run enough to make a useful one."""
        from pyspark import SparkContext

        jvm, context = getattr(SparkContext._gateway, "proc", None), SparkContext._active_spark_context
        if not (self.archive and self.archive.draft and context and jvm and jvm.poll() is None):
            return
        if len(context.statusTracker().getJobIdsForGroup()) >= _JOBS_WORTH_RECORDING:
            context.stop()
            self.archive.record(jvm)

    def kill(self) -> None:
        """End the JVM and its Python workers at once, however far it has started."""
        from pyspark import SparkContext

        # This thread of pyspark's listens to the JVM, and would print a traceback when that goes.
        if listener := getattr(SparkContext._active_spark_context, "_accumulatorServer", None):
            listener.handle_error = lambda *_: None
        # So would py4j, through the root logger, if another thread is in a call.
        logging.getLogger().addFilter(_is_not_py4js)
        for child in psutil.Process().children():
            with suppress(psutil.Error):
                if "pyspark-shell" in child.cmdline():
                    _kill_tree(child)
        if self.temporary:
            shutil.rmtree(self.temporary, ignore_errors=True)


def _shrink_when_idle() -> None:
    """Whenever the JVM has ended a spell of work, have it hand back its heap to the driver. Ends with the JVM."""
    from py4j.protocol import Py4JError
    from pyspark import SparkContext

    gateway: Any = SparkContext._gateway
    with suppress(psutil.Error, Py4JError, OSError):
        process, collected, now = psutil.Process(gateway.proc.pid), 0.0, 0.0
        while gateway.proc.poll() is None:
            time.sleep(_LOOK_SECONDS)
            before, now = now, sum(process.cpu_times()[:2])
            if now - before < _LOOK_SECONDS / 20 and now - collected > _SPELL_SECONDS:
                gateway.jvm.System.gc()
                collected = now = sum(process.cpu_times()[:2])


def _is_not_py4js(record: logging.LogRecord) -> bool:
    return Path(record.pathname).parent.name != "py4j"


def _relay_errors(pipe: int) -> None:
    """Copy the JVM's standard error to ours, less its warnings on how Spark 4 starts it, which no option stops."""
    with suppress(OSError), open(pipe, "rb") as lines:
        for line in lines:
            if not line.startswith(b"WARNING: "):
                os.write(2, line)


def _kill_tree(process: psutil.Process) -> None:
    process.suspend()  # so that it starts no more
    for member in (*process.children(recursive=True), process):
        with suppress(psutil.Error):
            member.kill()

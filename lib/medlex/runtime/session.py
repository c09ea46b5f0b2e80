"""The one place that creates or joins a Spark session. It never overrides what spark-submit or a user has set."""

from __future__ import annotations

import atexit
import os
import re
import sys
import tempfile
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from medlex.core.errors import SetupError
from medlex.core.packages import require_package
from medlex.runtime import jars
from medlex.runtime.java import LOOPBACK
from medlex.runtime.local_jvm import LocalJvm, local_workers, log_settings
from medlex.runtime.releases import installed_release

if TYPE_CHECKING:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

_CONNECT_SECONDS = 15  # pyspark by itself would try again in silence for ten minutes
_joined: set[SparkSession] = set()
DELTA_EXTENSION = "io.delta.sql.DeltaSparkSessionExtension"
DELTA_CATALOG = {"spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog"}
_DEFAULTS = {
    "spark.ui.enabled": "false",  # it would show item text to anyone who can reach the port
    **DELTA_CATALOG,
    "spark.sql.session.timeZone": "UTC",
    "spark.databricks.delta.snapshotPartitions": "2",
    # A row is a whole document, so the usual thousands of rows a batch can fill the heap.
    "spark.sql.inMemoryColumnarStorage.batchSize": "256",
    "spark.sql.parquet.columnarReaderBatchSize": "256",
    "spark.sql.inMemoryColumnarStorage.compressed": "false",  # it hashes every text, and finds nothing to save
}
_launch: _Launch | None = None


def is_connect(spark: SparkSession) -> bool:
    return any(kind.__module__.startswith("pyspark.sql.connect") for kind in type(spark).__mro__)


def connect(url: str) -> SparkSession:
    require_package("grpc", "Spark Connect")
    import grpc
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.remote(url).getOrCreate()
    try:
        grpc.channel_ready_future(spark.client._channel).result(_CONNECT_SECONDS)
    except grpc.FutureTimeoutError as error:
        server = re.sub(r"/;.*", "", url)  # the rest may hold a token
        raise SetupError(
            f"No Spark Connect server answers at {server}.", "Start it, or unset SPARK_REMOTE to work on this machine."
        ) from error
    _joined.add(spark)
    return spark


def cancel_remote_jobs() -> None:
    """Cancel medlex's jobs on the servers that it joined.

    This uses another thread and waits only briefly, since the caller may have been interrupted within a call to the
    server.
    """
    for spark in _joined:
        thread = threading.Thread(target=spark.interruptAll, daemon=True)
        thread.start()
        thread.join(2)


class _Launch:
    """A session that starts in a thread of its own, so that the driver can do other work or take a Ctrl-C."""

    def __init__(self) -> None:
        from pyspark import SparkContext

        installed_release()
        self.jvm = None if _is_submitted() or SparkContext._gateway else LocalJvm()
        self.session: Future[SparkSession] = Future()
        self.is_awaited = False
        self.thread = threading.Thread(target=self._start, daemon=True)
        atexit.register(self._end)
        if self.jvm and self.jvm.is_plain:
            jars.delta().ensure()
        self.thread.start()

    def _start(self) -> None:
        try:
            if self.jvm:
                self.jvm.launch()
            self.session.set_result(_create_session(self.jvm))
        except BaseException as error:
            self.session.set_exception(error)
        else:
            self._warm_up()

    def _warm_up(self) -> None:
        """Run a first query while the driver is still importing, since any first query costs the JVM seconds."""
        if self.jvm and self.jvm.is_plain and not self.is_awaited:
            with suppress(Exception):
                rows = self.session.result().range(2, numPartitions=2)
                rows.mapInArrow(lambda batches: batches, "id long").collect()

    def is_usable(self) -> bool:
        if not self.session.done():
            return True
        return not self.session.exception() and self.session.result().sparkContext._jsc is not None

    def kill(self) -> None:
        while self.jvm:
            is_over = not self.thread.is_alive()
            self.jvm.kill()
            if is_over:
                return
            self.thread.join(0.05)

    def _end(self) -> None:
        """End the JVM at exit. One that the user has set up, and that has started, ends by itself with this process."""
        if not self.session.done():
            self.kill()
        elif self.jvm and self.jvm.is_plain:
            try:
                self.jvm.record_classes()
            finally:
                self.kill()


def start_session() -> SparkSession:
    """Return the running session, one on the Spark Connect server in SPARK_REMOTE, or a new local one."""
    if running := _running_session():
        if _launch:
            _launch.is_awaited = True
        return running
    if remote := os.environ.get("SPARK_REMOTE"):
        return connect(remote)
    launch = _launched()
    launch.is_awaited = True
    return launch.session.result()


def has_session() -> bool:
    """Say whether Spark is there already: in use in this process, behind spark-submit, or named in SPARK_REMOTE."""
    if _is_submitted() or os.environ.get("SPARK_REMOTE"):
        return True
    if _launch and _launch.is_usable():
        return _launch.is_awaited
    return "pyspark.sql" in sys.modules and _running_session() is not None


@contextmanager
def idle_afterwards() -> Iterator[None]:
    """If this block starts Spark, keep it for later large work, but let small work stay in this process as before."""
    was_in_use = has_session()
    try:
        yield
    finally:
        if _launch and not was_in_use:
            _launch.is_awaited = False


def start_session_early() -> None:
    """Start Spark in the background. Any error is left for `start_session` to report."""
    with suppress(SetupError):
        if not (os.environ.get("SPARK_REMOTE") or _running_session()) and jars.delta().cached():
            _launched()


def kill_session() -> None:
    """Leave no process or temporary file of a JVM that medlex launched, and no job on a server that it joined."""
    if _launch:
        _launch.kill()
    cancel_remote_jobs()


def is_own(spark: SparkSession) -> bool:
    """Say whether medlex started this session's Spark. It never reconfigures one that it did not start."""
    return bool(_launch and _launch.session.done() and _launch.is_usable() and _launch.session.result() is spark)


def add_library(spark: SparkSession, library: jars.Library) -> None:
    """Give a session of medlex's own these jars, unless the user has supplied theirs."""
    context: Any = spark.sparkContext
    if not has_class(context._jvm, library.marker):
        for url in _load_jars(context._jvm, library):
            if not _is_local(context.master):
                context._jsc.addJar(url)


def has_class(jvm: Any, name: str) -> bool:
    return bool(jvm.Thread.currentThread().getContextClassLoader().getResource(name.replace(".", "/") + ".class"))


def quieten() -> None:
    """Under spark-submit, drop Spark's INFO chatter unless the user has set up logging."""
    if not _is_submitted():
        return
    from pyspark import SparkContext

    SparkContext._ensure_initialized()
    jvm: Any = SparkContext._jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    properties = ("spark.log.level", "log4j2.configurationFile", "log4j.configurationFile")
    if not (loader.getResource("log4j2.properties") or any(map(jvm.System.getProperty, properties))):
        # Setting a level would not last: Spark loads its own settings later, unless it finds that some are loaded.
        jvm.org.apache.logging.log4j.LogManager.getContext(False).setConfigLocation(jvm.java.net.URI(log_settings()))


def given_properties() -> dict[str, str]:
    """Return the properties of a session in this process, or those given to spark-submit. This starts no JVM."""
    if not _is_submitted() and "pyspark.context" not in sys.modules and "pyspark.core.context" not in sys.modules:
        return {}
    from pyspark import SparkConf, SparkContext

    if _launch and _launch.jvm and _launch.jvm.is_plain and not _launch.session.done():
        return {}
    if running := SparkContext._active_spark_context:
        return dict(running.getConf().getAll())
    if not _is_submitted():
        return {}
    SparkContext._ensure_initialized()
    return dict(SparkConf().getAll())


def _running_session() -> SparkSession | None:
    """Return the caller's session, if any. During medlex's own launch, pyspark could give a half-made one."""
    from pyspark.sql import SparkSession

    return None if _launch and _launch.is_usable() else SparkSession.getActiveSession()


def _launched() -> _Launch:
    global _launch
    if not (_launch and _launch.is_usable()):
        _launch = _Launch()
    return _launch


def _create_session(launched: LocalJvm | None) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    quieten()  # before the jars are added: Spark NLP's has log settings, which would pass for the user's
    jvm: Any = SparkContext._jvm
    conf = SparkConf()
    if launched and launched.is_plain:
        if conf.get("spark.master", "local[*]") == "local[*]":
            conf.setMaster(f"local[{local_workers()}]")
        conf.setIfMissing("spark.python.daemon.module", "medlex.runtime.worker_daemon")
        conf.setIfMissing("spark.buffer.pageSize", "4m")  # every sort clears a page, however few its rows
    else:  # the temporary folder is not medlex's own, and Spark lets every user of a machine read its shuffle files
        conf.setIfMissing("spark.io.encryption.enabled", "true")
    local = _is_local(conf.get("spark.master", "local"))
    if not local and launched and launched.assumes_loopback and not launched.is_plain:
        _require_driver_address(jvm, conf)
    delta = jars.delta()
    urls = [] if has_class(jvm, delta.marker) else _load_jars(jvm, delta)
    if not local:
        _extend(conf, "spark.jars", urls)
    for key, value in (_DEFAULTS | (_local_defaults() if local else {})).items():
        conf.setIfMissing(key, value)
    _extend(conf, "spark.sql.extensions", [DELTA_EXTENSION])
    if local:
        os.environ["PYSPARK_PYTHON"] = sys.executable  # the one Python here that is sure to have medlex
    if level := os.environ.get("MEDLEX_SPARK_LOG"):
        conf.setIfMissing("spark.log.level", level.upper())
    if not _is_submitted():
        conf.setAppName("medlex").set("spark.ui.showConsoleProgress", "false")
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _require_driver_address(jvm: Any, conf: SparkConf) -> None:
    """Refuse to join a cluster with only loopback as the driver's address, which its executors would call in vain."""
    is_named = conf.contains("spark.driver.host") or jvm.System.getenv("SPARK_LOCAL_HOSTNAME")
    if not is_named and jvm.System.getenv("SPARK_LOCAL_IP") == LOOPBACK:
        raise SetupError(
            "This host's name does not resolve, so the cluster's executors could not reach the driver.",
            "Set SPARK_LOCAL_IP to this machine's address.",
        )


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def _local_defaults() -> dict[str, str]:
    return {
        "spark.driver.host": LOOPBACK,
        "spark.driver.bindAddress": LOOPBACK,
        "spark.sql.shuffle.partitions": str(local_workers()),
        "spark.sql.adaptive.enabled": "false",  # with a partition for each core, it only makes a job of every stage
        "spark.sql.warehouse.dir": tempfile.gettempdir(),  # unused, but otherwise created in the working folder
        "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",  # a job would list the files no sooner
    }


def _load_jars(jvm: Any, library: jars.Library) -> list[str]:
    """Put them on the driver's class path, and return their URLs."""
    loader = jvm.Thread.currentThread().getContextClassLoader()
    urls = [jar.as_uri() for jar in library.ensure()]
    for url in urls:
        loader.addURL(jvm.java.net.URL(url))
    return urls


def _extend(conf: SparkConf, key: str, values: list[str]) -> None:
    conf.set(key, ",".join(dict.fromkeys(filter(None, [*(conf.get(key, "") or "").split(","), *values]))))

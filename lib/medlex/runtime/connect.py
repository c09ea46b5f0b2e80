"""Sessions on a Spark Connect server."""

from __future__ import annotations

import re
import threading
from typing import TYPE_CHECKING

from medlex.core.errors import SetupError
from medlex.core.packages import require_package

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PATIENCE = 15  # seconds; pyspark by itself would try again in silence for ten minutes
_joined: set[SparkSession] = set()


def is_connect(spark: SparkSession) -> bool:
    return any(kind.__module__.startswith("pyspark.sql.connect") for kind in type(spark).__mro__)


def connect(url: str) -> SparkSession:
    require_package("grpc", "Spark Connect")
    import grpc
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.remote(url).getOrCreate()
    try:
        grpc.channel_ready_future(spark.client._channel).result(_PATIENCE)
    except grpc.FutureTimeoutError as error:
        server = re.sub(r"/;.*", "", url)  # the rest may hold a token
        raise SetupError(
            f"No Spark Connect server answers at {server}.", "Start it, or unset SPARK_REMOTE to work on this machine."
        ) from error
    _joined.add(spark)
    return spark


def cancel_remote_jobs() -> None:
    """From another thread and not for long, since the caller may have been interrupted within a call to the server."""
    for spark in _joined:
        thread = threading.Thread(target=spark.interruptAll, daemon=True)
        thread.start()
        thread.join(2)

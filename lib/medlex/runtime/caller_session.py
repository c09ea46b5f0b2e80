"""Working in a session that the caller started, or on a Connect server: what it needs, and saying what it lacks."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from typing import TYPE_CHECKING, Any

from medlex.core.errors import SetupError
from medlex.runtime import jars
from medlex.runtime.abilities import is_databricks
from medlex.runtime.releases import RELEASES, numbers, release_of
from medlex.runtime.session import DELTA_CATALOG, DELTA_EXTENSION, is_own

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def needed_properties() -> dict[str, str]:
    """Return the Spark properties that medlex needs, with the jars of S3 and Spark NLP where they can be had."""
    files = [jar for library in (jars.delta(), *jars.obtainable_libraries()) for jar in library.ensure()]
    by_name = {file.name: file.as_uri() for file in files}
    return {"spark.jars": ",".join(by_name.values()), "spark.sql.extensions": DELTA_EXTENSION, **DELTA_CATALOG}


@cache
def require_usable(spark: SparkSession) -> SparkSession:
    """Return the session, or raise a `SetupError` if medlex cannot run on its Spark or its workers."""
    if not is_own(spark):
        # A later Spark brings its own Delta, and so does Databricks, whose runtimes have older numbers.
        if numbers(spark.version)[:2] <= max(RELEASES) and not is_databricks(spark):
            release_of(spark.version, sys.version_info[:2])
        _require_workers(spark)
    return spark


def _require_workers(spark: SparkSession) -> None:
    def installed(batches: Iterable[Any]) -> Iterator[Any]:  # nested, so that it travels by value and needs no medlex
        import pyarrow as pa

        for _ in batches:
            yield pa.record_batch([[metadata.version("medlex")]], ["version"])

    python = "Python {}.{}".format(*sys.version_info[:2])
    remedy = f"Before Spark starts, set PYSPARK_PYTHON to a {python} that has it; here that is {sys.executable}."
    wanted = metadata.version("medlex")
    try:
        [(found,)] = spark.range(1, numPartitions=1).mapInArrow(installed, "version string").collect()
    except Exception as error:  # each kind of session has errors of its own
        raise SetupError("The Spark session's workers cannot run medlex.", remedy) from error
    if found != wanted:
        raise SetupError(f"The Spark session's workers have medlex {found}, not {wanted}.", remedy)

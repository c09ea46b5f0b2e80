"""The releases of Spark that medlex can start, and the Java, Python and Delta that go with each."""

import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from medlex.core.errors import SetupError


@dataclass(frozen=True)
class SparkRelease:
    oldest: str
    """The first patch that its Delta works with."""
    javas: tuple[int, ...]
    delta: str
    """A Maven coordinate, less the Scala version."""
    newest_python: tuple[int, int] | None = None


RELEASES: dict[tuple[int, ...], SparkRelease] = {
    # Spark 3.5 starts on Java 21, but its Arrow library then fails. On Python 3.14 it cannot pickle a closure.
    (3, 5): SparkRelease("3.5.3", (8, 11, 17), "io.delta:delta-spark_{scala}:3.3.3", (3, 13)),
    (4, 0): SparkRelease("4.0.1", (17, 21), "io.delta:delta-spark_{scala}:4.0.1", (3, 13)),
    (4, 1): SparkRelease("4.1.0", (17, 21), "io.delta:delta-spark_4.1_{scala}:4.4.1"),
    (4, 2): SparkRelease("4.2.0", (17, 21, 25), "io.delta:delta-spark_4.2_{scala}:4.4.1"),
}
_INSTALL = "pip install 'pyspark>=4.1,<=4.2.0' 'delta-spark~=4.4.1'"


def spark_version() -> str:
    """Return the version of the pyspark that would be imported, which under spark-submit is the cluster's."""
    try:
        import pyspark
    except ModuleNotFoundError as error:
        raise SetupError("pyspark is not installed.", f"Run: {_INSTALL}") from error
    return pyspark.__version__


def spark_home() -> Path:
    import pyspark

    return Path(os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent)


def installed_release() -> SparkRelease:
    return release_of(spark_version(), sys.version_info[:2])


def release_of(spark: str, python: tuple[int, int]) -> SparkRelease:
    """Return the release that this Spark belongs to, or refuse a Spark or Python that medlex does not support."""
    release = RELEASES.get(numbers(spark)[:2])
    if release is None or numbers(spark) < numbers(release.oldest):
        supported = ", ".join(f"{release.oldest}+" for release in RELEASES.values())
        command = f"pip install 'pyspark~={release.oldest}'" if release else _INSTALL
        raise SetupError(f"medlex does not run on Spark {spark}, but on {supported}.", f"Run: {command}")
    if release.newest_python and python > release.newest_python:
        used, newest = ("{}.{}".format(*one) for one in (python, release.newest_python))
        raise SetupError(f"pyspark {spark} does not work on Python {used}.", f"Use Python {newest}, or run: {_INSTALL}")
    return release


def numbers(version: str) -> tuple[int, ...]:
    """Return a version's first three numbers, without a vendor's suffix such as that of 3.5.5-amzn-0."""
    return tuple(map(int, re.findall(r"\d+", version)[:3]))

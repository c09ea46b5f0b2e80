"""Running one function in a Spark task that holds a GPU. Other stages ask for none, and so use every core."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from medlex.core.errors import InputError, MedlexError
from medlex.runtime.abilities import is_local, setting
from medlex.runtime.connect import is_connect
from medlex.runtime.tasks import run_tasks

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

T = TypeVar("T")


def require_gpu_executors(spark: SparkSession) -> None:
    """Spark would wait for ever for a resource that no executor has."""
    if is_local(spark) or setting(spark, "spark.executor.resource.gpu.amount", "0") == "0":
        raise InputError(
            "Training as a task needs a cluster whose executors have a GPU.",
            "Set spark.executor.resource.gpu.amount, as conf/spark/gpu.conf does, or train on the driver.",
        )
    if is_connect(spark) and spark.version.startswith("3."):
        raise InputError("Through Spark Connect, only Spark 4 can give a task a GPU.", "Train on the driver.")


def run_with_gpu(spark: SparkSession, work: Callable[[int], T]) -> tuple[T, dict[str, Any]]:
    """What `work` returns, given its number of cores, and where it ran. The task takes all of an executor's cores."""
    from pyspark import TaskContext
    from pyspark.resource import ResourceProfileBuilder, TaskResourceRequests

    require_gpu_executors(spark)
    cores = int(setting(spark, "spark.executor.cores", "1"))

    def task(_: object) -> tuple[T, dict[str, Any]] | MedlexError:
        context: Any = TaskContext.get()
        [gpu] = context.resources()["gpu"].addresses
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu
        try:
            return work(cores), {"host": socket.gethostname(), "gpu": gpu, "cores": cores}
        except MedlexError as error:  # raised here, it would be tried again and reach the user in a Java stack trace
            return error

    profile = ResourceProfileBuilder().require(TaskResourceRequests().cpus(cores).resource("gpu", 1)).build
    if spark.version.startswith("3."):  # there, only an RDD takes a resource profile
        [outcome] = spark.range(1, numPartitions=1).rdd.map(task).withResources(profile).collect()
    else:
        [outcome] = run_tasks(spark, task, [None], profile=profile)
    if isinstance(outcome, MedlexError):
        raise outcome
    return outcome

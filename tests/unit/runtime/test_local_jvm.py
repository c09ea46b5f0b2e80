"""What the driver does for a JVM of its own, with a false one."""

import logging
from types import SimpleNamespace

import py4j.java_gateway
import pyspark

from medlex.runtime import local_jvm


def test_the_heap_is_collected_once_after_each_spell_of_work_and_never_during_one(monkeypatch):
    work_by_second, now, collections = [1, 2, 2, 1, 0, 0, 0, 1, 0, 0, 2, 2, 0, 0], [0], []
    process = SimpleNamespace(cpu_times=lambda: (sum(work_by_second[: now[0]]), 0))
    gateway = SimpleNamespace(
        proc=SimpleNamespace(pid=0, poll=lambda: None if now[0] < len(work_by_second) else 0),
        jvm=SimpleNamespace(System=SimpleNamespace(gc=lambda: collections.append(now[0]))),
    )
    monkeypatch.setattr(pyspark.SparkContext, "_gateway", gateway)
    monkeypatch.setattr(local_jvm, "psutil", SimpleNamespace(Process=lambda pid: process, Error=OSError))
    monkeypatch.setattr(local_jvm, "time", SimpleNamespace(sleep=lambda seconds: now.append(now.pop() + 1)))
    local_jvm._shrink_when_idle()
    assert collections == [5, 13]


def test_only_py4js_own_lines_are_dropped_from_the_log():
    records = (logging.makeLogRecord({"pathname": file}) for file in (py4j.java_gateway.__file__, __file__))
    assert list(map(local_jvm._is_not_py4js, records)) == [False, True]

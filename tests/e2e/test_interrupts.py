"""Ctrl-C at the moments at which a JVM is half started or at work."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from servers import bare_environment, kill, wait_for


def has_started(words):
    def condition(job):
        for child in psutil.Process(job.pid).children(recursive=True):
            with suppress(psutil.Error):  # Spark's launch script can leave a zombie
                if words in " ".join(child.cmdline()):
                    return True
        return False

    return condition


@pytest.mark.parametrize("program", ["spark.launcher.Main", "spark.deploy.SparkSubmit", "worker_daemon"])
def test_ctrl_c_prints_one_line_and_leaves_nothing(program, spark, sample, tmp_path):
    (tmp_path / "tmp").mkdir()
    environment = bare_environment() | {"TMPDIR": str(tmp_path / "tmp"), "MEDLEX_CLASS_ARCHIVE": "off"}
    command = [sys.executable, "-m", "medlex", "audit", sample.bank, "--out", "o", "--partitions", "2"]
    job = subprocess.Popen(
        command,
        cwd=tmp_path,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background jobs ignore it
    )
    try:
        wait_for(lambda: has_started(program)(job), job, every=0.005)  # The launcher lives for about 0.1 s.
        started = psutil.Process(job.pid).children(recursive=True)
        os.killpg(job.pid, signal.SIGINT)
        log = job.communicate(timeout=120)[1]  # which waits for all that hold the pipe
    finally:
        kill(job)
    assert job.returncode == 130
    assert [line[:16] for line in log.splitlines() if not line.endswith("...")] == ["medlex: stopped."]
    for process in started:
        with suppress(psutil.NoSuchProcess):
            wait_for(lambda process=process: process.status() == psutil.STATUS_ZOMBIE, None)
    assert [path.name for path in tmp_path.rglob("*")] == ["tmp"]


SWALLOWING_JOB = """
import signal, time
from medlex.cli.interrupts import stopping_cleanly

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
        time.sleep(60)

with stopping_cleanly():
    try:
        Finalised()
        try:
            time.sleep(60)
        except BaseException:
            pass
        time.sleep(60)
        print("went on")
    finally:
        time.sleep(0.2)
        print("cleaned up")
"""


def test_a_job_stops_and_cleans_up_even_where_the_first_exceptions_are_swallowed():
    done = subprocess.run([sys.executable, "-c", SWALLOWING_JOB], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (143, "cleaned up\n")
    assert [line[:16] for line in done.stderr.splitlines()] == ["medlex: stopped."]

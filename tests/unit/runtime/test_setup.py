"""Choosing the Spark, Java, jars and size of a session, and what a light install and Windows lack."""

import runpy
import subprocess
import sys

import pytest

from medlex.admin.doctor import examine
from medlex.core.errors import SetupError
from medlex.core.machine import GB
from medlex.runtime import jars, java, local_jvm, releases
from servers import ROOT


@pytest.fixture
def installed(monkeypatch, tmp_path):
    def install(spark, scala="2.12.18", hadoop="3.3.4"):
        monkeypatch.setattr("pyspark.__version__", spark)
        monkeypatch.setattr(releases, "sys", type("Python", (), {"version_info": (3, 12)}))
        monkeypatch.setenv("SPARK_HOME", str(tmp_path))
        (tmp_path / "jars").mkdir()
        for name in (f"scala-library-{scala}", f"hadoop-client-api-{hadoop}"):
            (tmp_path / "jars" / f"{name}.jar").touch()

    return install


@pytest.mark.parametrize(
    ("spark", "python", "words"),
    [
        ("3.5.2", (3, 11), r"Spark 3\.5\.2.*pyspark~=3\.5\.3"),
        ("3.4.4", (3, 11), r"Spark 3\.4\.4.*pyspark>=4"),
        ("4.0.0", (3, 11), r"pyspark~=4\.0\.1"),
        ("3.5.10", (3, 14), r"Python 3\.14\. Use Python 3\.13, or .*pyspark>=4\.1"),
    ],
)
def test_an_unsupported_set_is_refused_with_the_remedy(spark, python, words):
    with pytest.raises(SetupError, match=words):
        releases.release_of(spark, python)


def test_doctor_calls_that_python_a_problem(installed, monkeypatch, tmp_path):
    installed("3.5.10")
    monkeypatch.setattr(releases.sys, "version_info", (3, 14))
    assert [check.name for check in examine(tmp_path / "w", False) if check.status == "problem"] == ["python"]


@pytest.mark.parametrize(
    ("spark", "delta", "sdk"),
    [
        (("3.5.5-amzn-0", "2.12.18", "3.3.6-amzn-1"), "delta-spark_2.12:3.3.3", "com.amazonaws"),
        (("3.5.10", "2.13.8", "3.3.4"), "delta-spark_2.13:3.3.3", "com.amazonaws"),
        (("4.1.2", "2.13.17", "3.4.2"), "delta-spark_4.1_2.13:4.4.1", "software.amazon.awssdk"),
    ],
)
def test_the_jars_follow_the_installed_spark(installed, spark, delta, sdk):
    installed(*spark)
    assert jars.delta().packages == (f"io.delta:{delta}",)
    hadoop, client, *_ = jars.s3().packages
    assert hadoop.endswith(f"hadoop-aws:{spark[2][:5]}") and client.startswith(sdk)


def test_the_mirror_comes_from_the_environment_or_mavens_settings(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("MEDLEX_MAVEN_MIRROR", "DEFAULT_ARTIFACT_REPOSITORY"):
        monkeypatch.delenv(name, raising=False)
    assert jars.mirror() is None
    (tmp_path / ".m2").mkdir()
    mirrors = "".join(
        f"<mirror><mirrorOf>{covers}</mirrorOf><url>http://127.0.0.1/{at}</url></mirror>"
        for at, covers in enumerate(["*,!central", "central"])
    )
    (tmp_path / ".m2/settings.xml").write_text(f'<settings xmlns="urn:m"><mirrors>{mirrors}</mirrors></settings>')
    assert jars.mirror() == "http://127.0.0.1/1"
    monkeypatch.setenv("MEDLEX_MAVEN_MIRROR", "http://127.0.0.1/own")
    assert jars.mirror() == "http://127.0.0.1/own"


def test_an_unsupported_java_is_passed_over(installed, tmp_path, monkeypatch):
    installed("3.5.10")
    homes = []
    for version in ("21.0.2", "1.8.0_402"):
        homes.append(tmp_path / version)
        (homes[-1] / "bin").mkdir(parents=True)
        (homes[-1] / "bin/java").write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        (homes[-1] / "bin/java").chmod(0o755)
    monkeypatch.setattr(java, "_homes", lambda: homes)
    assert java.find_java() == java.Java(homes.pop(), 8)
    with pytest.raises(SetupError, match=r"has Java 21.*doctor --fix"):
        java.find_java()
    monkeypatch.setattr("pyspark.__version__", "4.1.2")
    assert java.find_java().version == 21


def test_where_apt_has_no_java_17_spark_4_gets_21_and_spark_3_gets_advice(installed, tmp_path, monkeypatch):
    installed("4.1.2")
    programs = {"apt-get": "true", "sudo": "true", "apt-cache": 'case "$2" in *-21-*) echo Version;; esac'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(java, "_homes", list)
    assert [command[-1] for command in java._install_commands((17, 21))] == ["openjdk-21-jre-headless"]
    monkeypatch.setattr("pyspark.__version__", "3.5.10")
    with pytest.raises(SetupError, match="use Spark 4"):
        java.ensure_java()


@pytest.mark.parametrize(("gigabytes", "cores", "size"), [(8, 64, (1, 5)), (2, 64, (1, 1)), (256, 16, (16, 16))])
def test_the_heap_and_the_workers_fit_the_memory(monkeypatch, gigabytes, cores, size):
    monkeypatch.setattr(local_jvm, "usable_memory", lambda: gigabytes * GB)
    monkeypatch.setattr(local_jvm, "usable_cores", lambda: cores)
    assert (local_jvm.heap_gb(), local_jvm.local_workers()) == size


def test_the_light_install_is_the_wheels_packages_less_torch():
    requirements = runpy.run_path(str(ROOT / "scripts/install.py"))["requirements"]
    [left_out] = set(requirements([], torch=True)) - set(requirements([], torch=False))
    assert left_out.startswith("torch>=")
    assert any(line.startswith("transformers") for line in requirements(["dev"], torch=True))


@pytest.mark.slow
def test_both_jobs_are_imported_without_torch_or_spark_nlp_and_check_and_review_without_fcntl():
    script = """
import subprocess, sys, filelock, psutil  # which choose by the platform, and not by what can be imported
class Absent:
    def find_spec(self, name, path, target=None):
        if name in ("fcntl", "torch", "sparknlp", "transformers"):
            raise ModuleNotFoundError(name, name=name)
del sys.modules["fcntl"]
sys.meta_path.insert(0, Absent())
import medlex.cli, medlex.audit.check.job, medlex.audit.review.job, medlex.admin.demo.job
"""
    subprocess.run([sys.executable, "-c", script], check=True)

"""`doctor` checks this machine, and says how to mend what is wrong."""

import os
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from importlib import metadata, util
from pathlib import Path
from typing import Literal

from medlex.core.errors import MedlexError
from medlex.core.machine import GB, usable_cores, usable_memory
from medlex.core.packages import is_installed, remedy
from medlex.runtime import jars
from medlex.runtime.abilities import require_usable
from medlex.runtime.java import ensure_java, find_java
from medlex.runtime.local_jvm import heap_gb, local_workers
from medlex.runtime.releases import installed_release, release_of, spark_version
from medlex.runtime.session import start_session
from medlex.store.tables import declared
from medlex.store.warehouse import Warehouse

_COMFORTABLE_GB = 4
_OLDEST_PYTHON = (3, 11)


@dataclass(frozen=True)
class Check:
    """This is the result of one of the doctor's checks. Only a `problem` keeps the jobs from running."""

    name: str
    status: Literal["ok", "note", "problem"]
    found: str
    remedy: str = ""


def examine(warehouse: str | Path, fix: bool) -> list[Check]:
    """Run every check. With `fix`, install Java and fetch the jars where they are missing."""
    checks = [*_python_and_spark(), _pandas()]
    if os.environ.get("SPARK_REMOTE"):
        checks.append(_connect_server())
    elif all(check.status == "ok" for check in checks[:2]):
        checks.append(java := _java(fix))
        checks += _jars(fix and java.status == "ok")
    return [*checks, _torch(), _memory(), _gpu(), _warehouse(warehouse)]


def cached_jars() -> list[Path]:
    try:
        return sorted({jar for library in (jars.delta(), *jars.optional_libraries()) for jar in library.cached()})
    except MedlexError:
        return []


def _python_and_spark() -> list[Check]:
    python = Check("python", "ok", sys.version.split()[0])
    try:
        version = spark_version()
        release_of(version, _OLDEST_PYTHON)
    except MedlexError as error:
        return [python, Check("pyspark", "problem", error.cause, error.remedy)]
    try:
        installed_release()
    except MedlexError as error:
        python = Check("python", "problem", error.cause, error.remedy)
    return [python, Check("pyspark", "ok", version)]


def _pandas() -> Check:
    """Check that pandas is of version 2, because with version 3 pyspark turns a null into the text "nan"."""
    found = metadata.version("pandas")
    if found.startswith("2."):
        return Check("pandas", "ok", found)
    return Check("pandas", "problem", f"{found}, not 2.*", "Run: pip install 'pandas==2.*'")


def _connect_server() -> Check:
    try:
        return Check("connect", "ok", f"a server of Spark {require_usable(start_session()).version} that has medlex")
    except MedlexError as error:
        return Check("connect", "problem", error.cause, error.remedy)


def _torch() -> Check:
    if is_installed("torch"):
        return Check("torch", "ok", metadata.version("torch"))
    return Check("torch", "note", "not installed; only classification and transformers need it", remedy("torch"))


def _java(fix: bool) -> Check:
    try:
        java = ensure_java() if fix else find_java()
    except MedlexError as error:
        return Check("java", "problem", error.cause, error.remedy)
    return Check("java", "ok", f"{java.version} in {java.home}")


def _jars(fix: bool) -> list[Check]:
    try:
        delta, optional = jars.delta(), jars.optional_libraries()
    except MedlexError as error:
        return [Check("jars", "problem", error.cause, error.remedy)]
    others = (_library(library.name.lower().replace(" ", "-"), library, fix, "note") for library in optional)
    return [_library("jars", delta, fix, "problem"), *others]


def _library(name: str, library: jars.Library, fix: bool, failure: Literal["note", "problem"]) -> Check:
    try:
        found = library.ensure() if fix else library.cached()
    except MedlexError as error:
        return Check(name, failure, error.cause, error.remedy if failure == "problem" else "Other jobs run without.")
    if not found:
        advice = "A job that needs them fetches them, or run `medlex doctor --fix`."
        return Check(name, "note", f"the jars of {library.name} are not fetched yet", advice)
    if damaged := [jar.name for jar in found if not zipfile.is_zipfile(jar)]:
        return Check(name, "problem", f"{damaged[0]} is damaged", f"Delete {library.folder} to fetch them again.")
    return Check(name, "ok", f"{library.packages[0].partition(':')[2]} in {library.folder}")


def _memory() -> Check:
    total = usable_memory() / GB
    found = f"{total:.0f} GB and {usable_cores()} cores: a heap of {heap_gb()} GB, and {local_workers()} workers"
    if total < _COMFORTABLE_GB:
        return Check("memory", "note", found, "Set `buffer_mb = 256` under [embed] in a config file.")
    return Check("memory", "ok", found)


def _gpu() -> Check:
    tool = shutil.which("nvidia-smi")
    listed = subprocess.run([tool, "-L"], capture_output=True, text=True) if tool else None
    if not listed or listed.returncode or not listed.stdout.strip():
        return Check("gpu", "note", "none found", "None is needed. To use one, install NVIDIA's driver.")
    name = listed.stdout.splitlines()[0].partition(" (UUID")[0]
    if not util.find_spec("numba_cuda"):
        return Check("gpu", "note", name, "To train on it, install medlex's `cuda` extra and give --device cuda.")
    return Check("gpu", "ok", f"{name}; give --device cuda to train on it")


def _warehouse(location: str | Path) -> Check:
    try:
        warehouse = Warehouse(location)
        for table in declared():
            warehouse.verify(table, every_row=False)
        return Check("warehouse", "ok", warehouse.location)
    except MedlexError as error:
        return Check("warehouse", "problem", error.cause, error.remedy)

"""Finding a Java that the installed Spark supports, or installing one."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from medlex.core.cache import cache_folder
from medlex.core.errors import SetupError
from medlex.core.progress import PrintedProgress
from medlex.runtime.releases import installed_release, spark_version

LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Java:
    home: Path
    version: int
    shares_classes: bool = False
    """It can archive the classes that a program has loaded."""


def find_java() -> Java:
    supported, seen = installed_release().javas, []
    for java in filter(None, map(_inspect, _homes())):
        if java.version in supported:
            return java
        seen.append(f"Java {java.version} in {java.home}")
    raise SetupError(
        f"Spark {spark_version()} needs Java {_either(supported)}, and this machine has {seen[0] if seen else 'none'}.",
        "Run `medlex doctor --fix`, or install one and set JAVA_HOME to it.",
    )


def ensure_java() -> Java:
    """Find Java, or else install conda-forge's build into the cache, or the system's own on the machine."""
    supported = installed_release().javas
    with suppress(SetupError):
        return find_java()
    for command in _install_commands(supported):
        with PrintedProgress().step(f"Installing Java with `{' '.join(command)}`"):
            if subprocess.run(command, stdout=sys.stderr).returncode == 0:
                return find_java()
    newer = "" if 21 in supported else " Where the system has only Java 21 or later, as Debian 13 does, use Spark 4."
    raise SetupError(
        f"Java {_either(supported)} could not be installed with micromamba, mamba, conda or apt-get.",
        f"Install it another way and set JAVA_HOME to it.{newer}",
    )


def _install_commands(supported: tuple[int, ...]) -> Iterator[list[str]]:
    if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
        prefix = str(cache_folder() / "java")
        yield [conda, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", "openjdk=17"]
    if shutil.which("apt-get") and (os.geteuid() == 0 or shutil.which("sudo")):
        apt = ["apt-get", "-qq"] if os.geteuid() == 0 else ["sudo", "apt-get", "-qq"]
        subprocess.run([*apt, "update"], stdout=sys.stderr)
        for version in sorted(supported, key=lambda version: abs(version - 17)):
            package = f"openjdk-{version}-jre-headless"
            if subprocess.run(["apt-cache", "show", package], capture_output=True).stdout:
                yield [*apt, "install", "-y", "--no-install-recommends", package]


def _either(versions: tuple[int, ...]) -> str:
    return f"{', '.join(map(str, versions[:-1]))} or {versions[-1]}"


def _homes() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home)
    if program := shutil.which("java"):
        yield Path(program).resolve().parents[1]
    yield cache_folder() / "java" / "lib" / "jvm"
    yield from sorted(Path("/usr/lib/jvm").glob("*"), reverse=True)
    yield from sorted(Path("/Library/Java/JavaVirtualMachines").glob("*/Contents/Home"), reverse=True)


def _inspect(home: Path) -> Java | None:
    program = home / "bin" / "java"
    if not os.access(program, os.X_OK):
        return None
    banner = subprocess.run([program, "-version"], capture_output=True, text=True).stderr
    version = re.search(r'version "(?:1\.)?(\d+)', banner)
    return Java(home, int(version[1]), int(version[1]) >= 17 and "sharing" in banner) if version else None

"""The JVM's archive of loaded classes, which saves a local job several seconds.

The first job records it as it exits, and later jobs map it. A JVM that finds it out of date ignores it.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen
from typing import Self

import psutil

from medlex.core.fingerprints import fingerprint
from medlex.core.progress import PrintedProgress
from medlex.runtime.java import Java, cache_folder
from medlex.runtime.releases import spark_home

_KEPT = 3  # each Python environment has its own, of about 130 MB


@dataclass(frozen=True)
class ClassArchive:
    file: Path
    draft: Path | None
    """Where this process's JVM is to record it, if there is none yet."""

    @classmethod
    def of(cls, java: Java) -> Self | None:
        if not java.shares_classes or os.environ.get("MEDLEX_CLASS_ARCHIVE") == "off":
            return None
        made_from = (java.home / "bin" / "java", spark_home() / "jars")
        key = fingerprint([(str(path), path.stat().st_mtime_ns) for path in made_from])
        file = cache_folder() / f"classes-{key[:8]}.jsa"
        if file.exists():
            return cls(file, None)
        if not os.access(cache_folder(), os.W_OK):
            return None
        for left in cache_folder().glob("classes-*"):  # the JVM of a killed job still writes its draft
            if left.suffix[1:].isdigit() and not psutil.pid_exists(int(left.suffix[1:])):
                left.unlink(missing_ok=True)
        return cls(file, file.with_suffix(f".{os.getpid()}"))

    @property
    def jvm_options(self) -> str:
        option = f"ArchiveClassesAtExit={self.draft}" if self.draft else f"SharedArchiveFile={self.file}"
        return f'-Xlog:disable "-XX:{option}"'

    def record(self, jvm: Popen[bytes]) -> None:
        """Let the JVM end by itself, which is when it writes the draft."""
        assert self.draft and jvm.stdin
        with PrintedProgress().step("Saving Spark's start-up work for later runs (once)"):
            jvm.stdin.close()
            jvm.wait()
        if jvm.returncode or not self.draft.exists():
            self.draft.unlink(missing_ok=True)
            self.draft.touch()  # the JVM ignores an empty archive, and later jobs will not try again
        self.draft.replace(self.file)
        for old in sorted(cache_folder().glob("classes-*.jsa"), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
            old.unlink(missing_ok=True)

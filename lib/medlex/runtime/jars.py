"""The Delta, S3 and Spark NLP jars that fit the installed Spark, which are fetched once into the user's cache."""

import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from xml.etree import ElementTree

from medlex.core.cache import cache_folder
from medlex.core.errors import SetupError
from medlex.core.fingerprints import fingerprint
from medlex.core.packages import is_installed, require_package
from medlex.core.progress import PrintedProgress
from medlex.runtime.java import LOOPBACK, Java, find_java
from medlex.runtime.releases import installed_release, spark_home


def write_trust_store(path: Path, java: Java) -> Path:
    """Write a copy of this Java's trusted certificates, with the authorities that the machine trusts added."""
    shutil.copyfile(java.home / "lib" / "security" / "cacerts", path)

    def keytool(*words: str, data: bytes = b"") -> bytes:
        program = [str(java.home / "bin" / "keytool"), "-J-XX:TieredStopAtLevel=1"]  # which starts sooner
        command = [*program, *words, "-keystore", str(path), "-storepass", "changeit"]
        return subprocess.run(command, input=data, capture_output=True).stdout

    known = b"".join(keytool("-list", "-rfc").split())
    for number, certificate in enumerate(ssl.create_default_context().get_ca_certs(binary_form=True)):
        if b64encode(certificate) not in known:
            keytool("-importcert", "-noprompt", "-alias", f"machine-{number}", data=certificate)
    return path


@dataclass(frozen=True)
class Library:
    """A set of jars. A Spark that can load the class `marker` has it already."""

    name: str
    marker: str
    packages: tuple[str, ...]
    excluded: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return cache_folder() / f"jars-{fingerprint(self.packages, self.excluded)[:8]}"

    @property
    def failure_log(self) -> Path:
        return self.folder.with_suffix(".log")

    def cached(self) -> list[Path]:
        return sorted(self.folder.glob("*.jar"))

    def ensure(self) -> list[Path]:
        """Return the library's jars, and fetch them first if the cache lacks them."""
        if not self.cached():
            cache_folder().mkdir(parents=True, exist_ok=True)
            from filelock import FileLock  # which every command that opens a warehouse would otherwise wait for

            with PrintedProgress().step(f"Fetching the jars of {self.name}"), FileLock(cache_folder() / "jars.lock"):
                if not self.cached():
                    _resolve(self)
        return self.cached()


def delta() -> Library:
    package = installed_release().delta.format(scala=_scala_version())
    return Library("Delta", "io.delta.sql.DeltaSparkSessionExtension", (package,))


def s3() -> Library:
    """Return Hadoop's client for s3a. Parts of Amazon's SDK stand in for its bundle, which has 280 to 650 MB."""
    hadoop = _bundled_version("hadoop-client-api")
    if hadoop.startswith("3.3."):
        sdk = [f"com.amazonaws:aws-java-sdk-{part}:1.12.500" for part in ("s3", "dynamodb", "sts")]
    else:
        parts = ("s3", "s3-transfer-manager", "sts", "kms", "apache-client")
        sdk = [f"software.amazon.awssdk:{part}:2.59.7" for part in parts]
    bundles = ("com.amazonaws:aws-java-sdk-bundle", "software.amazon.awssdk:bundle")
    excluded = (*bundles, "org.wildfly.openssl:wildfly-openssl")
    packages = (f"org.apache.hadoop:hadoop-aws:{hadoop}", *sdk)
    return Library("S3", "org.apache.hadoop.fs.s3a.S3AFileSystem", packages, excluded)


def spark_nlp() -> Library:
    """Return the Spark NLP library, whose jar must have the same version as the Python package."""
    require_package("sparknlp", "Spark NLP")
    scala = _scala_version()
    # Rule-based annotators load none of its model runtimes or document readers, and Spark has its own RocksDB.
    excluded = (
        "com.google.cloud:google-cloud-storage",
        *(f"com.johnsnowlabs.nlp:{part}-cpu_{scala}" for part in ("jsl-llamacpp", "jsl-openvino", "tensorflow")),
        "com.johnsnowlabs.nlp:jsl-llamacpp-cpu",
        "com.microsoft.onnxruntime:onnxruntime",
        "org.apache.poi:poi-ooxml",
        "org.apache.poi:poi-scratchpad",
        "org.rocksdb:rocksdbjni",
    )
    package = f"com.johnsnowlabs.nlp:spark-nlp_{scala}:{metadata.version('spark-nlp')}"
    return Library("Spark NLP", "com.johnsnowlabs.nlp.DocumentAssembler", (package,), excluded)


def optional_libraries() -> list[Library]:
    return [s3(), spark_nlp()] if is_installed("sparknlp") else [s3()]


def obtainable_libraries() -> list[Library]:
    """Return the optional libraries that can be had. One whose fetch has failed before is not tried again."""
    for library in optional_libraries():
        if not library.failure_log.exists():
            with suppress(SetupError):
                library.ensure()
    return [library for library in optional_libraries() if library.cached()]


def mirror() -> str | None:
    """Return the URL of the user's Maven mirror, since Spark's resolver does not read Maven's settings."""
    if url := os.environ.get("MEDLEX_MAVEN_MIRROR") or os.environ.get("DEFAULT_ARTIFACT_REPOSITORY"):
        return url
    settings = Path.home() / ".m2" / "settings.xml"
    if not settings.is_file():
        return None
    for entry in ElementTree.parse(settings).iterfind("{*}mirrors/{*}mirror"):
        covers = {name.strip() for name in entry.findtext("{*}mirrorOf", "").split(",")}
        if covers & {"*", "central", "external:*"} and "!central" not in covers:
            return entry.findtext("{*}url", "").strip()
    return None


def _scala_version() -> str:
    return _bundled_version("scala-library").rpartition(".")[0]


def _bundled_version(artifact: str) -> str:
    for jar in (spark_home() / "jars").glob(f"{artifact}-*.jar"):
        return jar.stem.removeprefix(f"{artifact}-").partition("-")[0]
    raise SetupError(
        f"The Spark in {spark_home()} has no {artifact} jar, so medlex cannot choose the jars that go with it.",
        "Install the whole of pyspark, correct SPARK_HOME, or name a Spark Connect server in SPARK_REMOTE.",
    )


def _resolve(library: Library) -> None:
    with tempfile.TemporaryDirectory(dir=cache_folder()) as name:
        work = Path(name)
        (work / "nothing.py").touch()
        home, java, options = spark_home(), find_java(), ["-XX:TieredStopAtLevel=1"]
        command = [str(home / "bin" / "spark-submit"), "--master", "local", "--conf", f"spark.jars.ivy={work}"]
        command += ["--packages", ",".join(library.packages)]
        command += ["--exclude-packages", ",".join(library.excluded)] if library.excluded else []
        environment = {
            "SPARK_LOCAL_IP": LOOPBACK,  # or Spark would look up the host's name, which may not resolve
            **os.environ,
            "JAVA_HOME": str(java.home),
            "SPARK_HOME": str(home),
            "PYSPARK_DRIVER_PYTHON": sys.executable,
        }
        environment.pop("AWS_ACCESS_KEY_ID", None)  # with keys, Spark looks up the host's name all the same
        if ivy_settings := os.environ.get("MEDLEX_IVY_SETTINGS"):
            command += ["--conf", f"spark.jars.ivySettings={ivy_settings}"]
        else:
            # Spark looks in ~/.m2 first, and fails if that has a POM without its jar.
            options.append(f'"-Duser.home={work}"')
            if url := mirror():
                environment["DEFAULT_ARTIFACT_REPOSITORY"] = url
        if java.home.is_relative_to(cache_folder()):  # any other Java's trust is its owner's to set
            options.append(f'"-Djavax.net.ssl.trustStore={write_trust_store(work / "cacerts", java)}"')
        command += ["--driver-java-options", " ".join(options)]
        done = subprocess.run([*command, work / "nothing.py"], env=environment, capture_output=True, text=True)
        if done.returncode:
            log = library.failure_log
            log.write_text(done.stdout + done.stderr, encoding="utf-8")
            raise SetupError(
                f"The jars of {library.name} could not be fetched; the resolver's log is {log}.",
                "Behind a firewall, set MEDLEX_MAVEN_MIRROR to your Maven mirror or MEDLEX_IVY_SETTINGS to an Ivy "
                "settings file. With no network, copy the cache from another machine and set MEDLEX_CACHE.",
            )
        (work / "jars").rename(library.folder)

"""Checking a machine, and what a Spark session needs."""

from typing import TypedDict

from medlex.api.options import DEFAULT_WAREHOUSE, Options


class MachineCheck(TypedDict):
    name: str
    status: str
    found: str
    remedy: str


class DoctorSummary(TypedDict):
    ok: bool
    checks: list[MachineCheck]
    jars: list[str]


def spark_properties() -> dict[str, str]:
    """What a session of your own needs: `SparkSession.builder.config(map=medlex.spark_properties())`.

    The jars are fetched at the first call.
    """
    from medlex.runtime.caller_session import needed_properties

    return needed_properties()


def doctor(options: Options, *, fix: bool = False) -> DoctorSummary:
    from medlex.admin.doctor import cached_jars, examine

    if options.config:
        options.load()
    checks = examine(options.warehouse or DEFAULT_WAREHOUSE, fix)
    healthy = all(one.status != "problem" for one in checks)
    rows = [MachineCheck(name=one.name, status=one.status, found=one.found, remedy=one.remedy) for one in checks]
    return {"ok": healthy, "checks": rows, "jars": [str(jar) for jar in cached_jars()]}

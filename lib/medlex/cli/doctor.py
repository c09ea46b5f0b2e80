"""Checking a machine."""

from typing import Annotated

import typer
from typer import Option

from medlex.api import doctor as api
from medlex.cli import options as flags
from medlex.cli.terminal import Lines, finish

app = typer.Typer()


@app.command(epilog="Example: medlex doctor --fix")
def doctor(
    fix: Annotated[bool, Option("--fix", help="Install Java and fetch the jars, where they are missing.")] = False,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Check Python, Spark, Java, the jars, memory and the GPU, and say how to mend each."""
    summary = api.doctor(flags.options(warehouse, config), fix=fix)
    finish(summary, doctor_lines, json)
    if not summary["ok"]:
        raise typer.Exit(1)


def doctor_lines(summary: api.DoctorSummary) -> Lines:
    for one in summary["checks"]:
        yield f"{one['status']:8}{one['name']:13}{one['found']}"
        if one["remedy"]:
            yield f"{'':21}{one['remedy']}"

"""Both jobs on the built-in sample."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from medlex.api import demo as api
from medlex.cli import options as flags
from medlex.cli.apply import apply_lines, edits_in_bank_lines
from medlex.cli.audit import audit_lines
from medlex.cli.embed_output import embed_lines
from medlex.cli.fix import fix_lines
from medlex.cli.terminal import Lines, finish

if TYPE_CHECKING:
    from medlex.admin.demo.summary import DemoSummary

app = typer.Typer()


@app.command(epilog="Example: medlex demo --out medlex-demo")
def demo(
    out: flags.Out = Path("medlex-demo"),
    seed: flags.Seed = None,
    warehouse: flags.Warehouse = None,
    config: flags.ConfigFile = None,
    json: flags.Json = False,
) -> None:
    """Run both jobs on a built-in synthetic sample, and fix its bank. The default warehouse is inside --out."""
    options = flags.options(warehouse, config, embed={"seed": seed, "dims": [50]}, audit={"seed": seed})
    finish(api.demo(out, options), demo_lines, json)


def demo_lines(summary: DemoSummary) -> Lines:
    yield "All of this is synthetic data.\n\nembed"
    yield from embed_lines(summary["embed"])
    yield "\naudit"
    yield from audit_lines(summary["audit"])
    for label, rows in (("Planted stereotypes found", summary["planted"]), ("Decoys wrongly found", summary["decoys"])):
        found = [row["word"] for row in rows if row["found"]]
        yield f"{label}: {len(found)} of {len(rows)}" + (f" ({', '.join(found)})." if found else ".")
    loop = summary["loop"]
    yield "\nfix, for two of the planted findings"
    yield from fix_lines(loop["fix"])
    yield "\napply --all"
    yield from apply_lines(loop["apply"])
    yield "\naudit of the fixed bank"
    yield from edits_in_bank_lines(loop["edits"]) if loop["edits"] else ()
    yield f"Social findings: {loop['social_before']:,} before, {loop['social_after']:,} after."
    yield f"\nThe tables are in {summary['warehouse']}."

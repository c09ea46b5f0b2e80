"""Arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from medlex.api.options import Options
from medlex.cli.interrupts import owns_process
from medlex.cli.terminal import TerminalProgress

_COMMON, _INPUT = "Every command", "Reading the input"

Inputs = Annotated[
    list[str] | None, Argument(metavar="[PATH]...", help="Files, folders or globs. With none, what --name holds.")
]
Vectors = Annotated[list[Path], Argument(metavar="VECTORS...", help="Vector files, in any format that medlex reads.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the output files.")]
Name = Annotated[str | None, Option(help="Identifies the corpus or bank between runs.")]
Preset = Annotated[str | None, Option(metavar="recommended|paper", help="The best we can do, or the published method.")]
Seed = Annotated[int | None, Option(help="The same input and seed give the same result. Default: 1.")]
Partitions = Annotated[int | None, Option(help="Spark tasks a stage. Default: one for each core.")]
TextEngine = Annotated[
    str | None, Option(metavar="arrow|spark-nlp", help="What applies the token rules. The result is the same.")
]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda", help="Where transformers run.")]
Entities = Annotated[
    str | None,
    Option(metavar="SOURCE", help="dictionary (the default), a file from `entities train`, or a Hugging Face model."),
]

Warehouse = Annotated[
    str | None,
    Option(metavar="DIR_OR_URI", help="Where the tables are. Default: ./medlex-warehouse.", rich_help_panel=_COMMON),
]
ConfigFile = Annotated[Path | None, Option(metavar="FILE.toml", help="Settings.", rich_help_panel=_COMMON)]
Json = Annotated[bool, Option("--json", help="Print one summary object on standard output.", rich_help_panel=_COMMON)]

Column = Annotated[
    str | None, Option(metavar="NAME", help="That column, if it has no usual name.", rich_help_panel=_INPUT)
]
GroupColumn = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="The column that says whose note it is, if not patient_id, subject_id or the like.",
        rich_help_panel=_INPUT,
    ),
]
OptionsColumn = Annotated[
    str | None,
    Option(
        metavar="NAME[,NAME...]", help="The column that holds the options, or one for each.", rich_help_panel=_INPUT
    ),
]
KeyBase = Annotated[
    int | None,
    Option(
        metavar="0|1",
        help="The first option's number, if keys are numbers. Default: the keys decide.",
        rich_help_panel=_INPUT,
    ),
]
IgnoreIds = Annotated[
    bool, Option("--ignore-ids", help="Identify rows by their content, not by a column.", rich_help_panel=_INPUT)
]
Encoding = Annotated[str | None, Option(help="Of text files. Default: UTF-8.", rich_help_panel=_INPUT)]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="Of a workbook. Default: each with text.", rich_help_panel=_INPUT)
]
Append = Annotated[
    bool, Option("--append", help="Add a partial batch to --name, and retire nothing.", rich_help_panel=_INPUT)
]
AllowRetire = Annotated[
    bool,
    Option(
        "--allow-retire",
        help="Accept an input that shrinks the corpus or bank by over 5% and over 10 rows.",
        rich_help_panel=_INPUT,
    ),
]
MaxRejected = Annotated[
    float | None,
    Option(metavar="SHARE", help="Stop if more of the rows are faulty. Default: 0.1.", rich_help_panel=_INPUT),
]


def options(warehouse: str | None, config: Path | None, **settings: Any) -> Options:
    return Options(warehouse, config, settings, TerminalProgress(), owns_process=owns_process())


def located(name: str | None, *built_in: str) -> str | None:
    """A file or folder by its full path, since a relative one would be looked for beside the config file."""
    return str(Path(name).absolute()) if name and name.lower() not in built_in and Path(name).exists() else name


def entity_source(entities: str | None, device: str | None) -> dict[str, Any]:
    return {"entities": {"source": located(entities, "dictionary")}, "device": device}


def reading(encoding: str | None, ignore_ids: bool, *columns: str | None, **more: Any) -> dict[str, Any]:
    """The `input` settings that flags give. A switch that is off leaves the config file's value."""
    roles = ("text_column", "id_column", "labels_column", "options_column", "answer_column")
    given = {"encoding": encoding, "ignore_ids": ignore_ids, **dict(zip(roles, columns, strict=False)), **more}
    return {key: None if value is False else value for key, value in given.items()}

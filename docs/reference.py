"""Write the reference pages from the code. `make docs` runs this, and a test checks that they are current."""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import medlex
from medlex.cli.building import COMMON_PANEL
from medlex.cli.commands import build_app
from medlex.config import load_config
from medlex.core.config import Settings
from medlex.core.wordlists import ListEdit
from medlex.store.tables import FORMAT_VERSION, declared

_NOTE = "Generated from the code by `make docs`."


def tables_page() -> Iterator[str]:
    yield f"# Tables\n\nThe Delta tables of format {FORMAT_VERSION}. Key columns are in bold. {_NOTE}"
    for table in declared():
        yield f"\n## {table.name}\n\n{table.description}\n\n| Column | Type | Meaning |\n|---|---|---|"
        for column in table.columns:
            name = f"**{column.name}**" if column.name in table.key else column.name
            yield f"| {name} | `{str(column.type).replace('item: ', '')}` | {column.description} |"


def config_page() -> Iterator[str]:
    yield f"""# Config

Settings come from the preset, then from `--config FILE.toml`, then from flags. An unknown key is an error. A path in
the file starts at the file's folder. [conf/example.toml](../../conf/example.toml) is a start. {_NOTE}

A *word list* is a table with any of `add = [...]`, `remove = [...]`, `extend = "FILE"` and `replace = "FILE"`.
[word-lists.md](word-lists.md) explains `audit.wording`, and [embed-method.md](../embed-method.md) `embed.recipe`.

| Key | `recommended` | `paper`, if different | Meaning |
|---|---|---|---|"""
    yield from _keys("", *(load_config(None, {"preset": preset}) for preset in ("recommended", "paper")))


def _keys(prefix: str, recommended: Any, paper: Any) -> Iterator[str]:
    for name, field in type(recommended).model_fields.items():
        ours, theirs = getattr(recommended, name), getattr(paper, name)
        if isinstance(ours, ListEdit):
            yield f"| `{prefix}{name}` | | | A word list. |"
        elif isinstance(ours, Settings):
            yield from _keys(f"{prefix}{name}.", ours, theirs)
        else:
            values = [
                "" if ours is None else f"`{json.dumps(ours)}`",
                "" if theirs == ours else f"`{json.dumps(theirs)}`",
            ]
            yield f"| `{prefix}{name}` | {' | '.join(values)} | {field.description or ''} |"


def commands(group: Any = None, path: str = "medlex") -> Iterator[tuple[str, Any]]:
    """Yield each command that can be run, with the words that are typed for it."""
    group = group or typer.main.get_command(build_app())
    if not hasattr(group, "commands") or group.invoke_without_command:
        yield path, group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, f"{path} {name}")


def commands_page() -> Iterator[str]:
    yield f"""# Commands

Exit status: 0 done; 2 bad input or config, with the cause and the remedy; 3 a `--fail-on` condition was met; 1 anything
else. Progress goes to standard error and never quotes an item. {_NOTE}"""
    panels: dict[str, dict[str, str]] = {}
    for path, command in commands():
        arguments = [one.metavar or one.name.upper() for one in command.params if one.param_type_name == "argument"]
        yield f"\n## {path.removeprefix('medlex ')}\n\n{command.help}\n"
        yield f"Usage: `{' '.join([path, *arguments])}`. Example: `{command.epilog.removeprefix('Example: ')}`"
        own, shared = [], []
        for one in command.params:
            flag = one.metavar or one.name.upper()
            if one.param_type_name == "option":
                flag = " ".join(filter(None, [", ".join(one.opts + one.secondary_opts), one.metavar]))
            cells = (f"`{flag}`", f"{one.help or ''}{' Required.' * (one.required and flag[0] == '-')}")
            row = "| {} | {} |".format(*(cell.replace("|", "\\|") for cell in cells))
            if panel := getattr(one, "rich_help_panel", None):
                panels.setdefault(panel, {})[one.name] = row
                shared += [f"`{one.opts[0]}`"] * (panel != COMMON_PANEL)
            elif one.help:
                own.append(row)
        yield from ["\n| Argument | Meaning |\n|---|---|", *own] if own else []
        yield from [f"\nAlso {', '.join(shared)}."] if shared else []
    for panel, rows in panels.items():
        yield from (f"\n## {panel}\n\n| Flag | Meaning |\n|---|---|", *rows.values())


def public() -> Iterator[tuple[str, Any]]:
    """Yield each public name, and the public members of each class."""
    for name in medlex.__all__:
        yield name, (thing := getattr(medlex, name))
        # `Workspace` inherits its verbs, from a class for each group.
        owners = thing.__mro__ if thing is medlex.Workspace else [thing] * inspect.isclass(thing)
        members = [member for owner in owners for member in vars(owner).items()]
        for key, member in members:
            if not key.startswith("_") and (inspect.isfunction(member) or isinstance(member, property)):
                yield f"{name}.{key}", member


def python_page() -> Iterator[str]:
    yield f"# Python reference\n\nEvery public name of `medlex`. {_NOTE}"
    yield "[researchers.md](../researchers.md#the-python-api) is the guide."
    for name, thing in public():
        call = ""
        if inspect.isfunction(thing) or thing is medlex.Workspace:
            signature = inspect.signature(thing)
            parameters = [one.replace(annotation=one.empty) for one in signature.parameters.values()]
            bare = signature.replace(parameters=parameters[("." in name) :], return_annotation=signature.empty)
            call = f"`{name.rpartition('.')[2]}{bare}`\n\n"
        yield f"\n{'###' if '.' in name else '##'} {name}\n\n{call}{inspect.getdoc(thing)}"


PAGES = {"tables.md": tables_page, "config.md": config_page, "commands.md": commands_page, "python.md": python_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (Path(__file__).parent / "reference" / file).write_text("\n".join(page()) + "\n", encoding="utf-8")

"""Building a typer command from the parameters that a verb declares."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from itertools import accumulate, chain
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer

from medlex.cli.interrupts import owns_process
from medlex.cli.terminal import TerminalProgress, finish, print_notes
from medlex.core.errors import MedlexError
from medlex.workspace import Workspace
from medlex.workspace.audit import FailOnError
from medlex.workspace.base import DEFAULT_WAREHOUSE
from medlex.workspace.declaring import Argument, Keyword, Option, declared_parameters, summary_of
from medlex.workspace.parameters import listed

COMMON_PANEL, INPUT_PANEL = "Every command", "Reading the input"
_LARGE_BYTES = {"audit": 30_000_000, "embed": 90_000_000}  # of files, from which a first run needs Spark

Verb = Callable[..., Any]
Describe = Callable[[Any], Iterable[str]]


class _CommandWorkspace(Workspace):
    """The workspace of a command, which draws progress bars and may start the JVM before it is needed."""

    def _new_progress(self) -> TerminalProgress:
        return TerminalProgress()

    def _expect_spark(self, job: str, data: object, name: str | None) -> None:
        """Let the JVM start while the job is imported, if the input is large and the warehouse has not seen it.

        This is only a guess, so it is made only in a process that is medlex alone, where an idle JVM harms nobody.
        """
        if not owns_process() or "://" in str(self._warehouse):
            return
        with suppress(OSError, ValueError, MedlexError):  # The input is a glob, or the job will explain the fault.
            paths = list(map(Path, listed(data)))
            sizes = (file.stat().st_size for path in paths for file in chain([path], path.rglob("*")))
            if any(size > _LARGE_BYTES[job] for size in accumulate(sizes)) and self._is_new(job, paths, name):
                from medlex.runtime.session import start_session_early

                start_session_early()

    def _is_new(self, job: str, paths: list[Path], name: str | None) -> bool:
        """Say whether the job has never run under this name or, with no name, since the input was saved."""
        ledger = Path(self._warehouse, "runs", "_delta_log")
        if not ledger.exists():
            return True
        if name is None:
            return ledger.stat().st_mtime < max(path.stat().st_mtime for path in paths)
        from medlex.store.ledger import latest_run
        from medlex.store.warehouse import Warehouse

        return latest_run(Warehouse(self._warehouse), job, name) is None


@dataclass(frozen=True)
class Call:
    """A command line that has been parsed. `arguments` holds what was given for the verb's parameters."""

    verb: Verb
    workspace: Workspace
    arguments: Mapping[str, Any]
    as_json: bool
    notes: Describe

    def run(self, describe: Describe, **further: Any) -> Any:
        """Run the verb, print its summary as JSON or as the lines that `describe` gives, and return the summary."""
        try:
            summary = summary_of(self.verb, self.workspace, **self.arguments, **further)
        except FailOnError as error:
            self._print(error.summary, describe)
            raise
        self._print(summary, describe)
        return summary

    def _print(self, summary: Mapping[str, Any], describe: Describe) -> None:
        print_notes(self.notes(summary))
        finish(summary, describe, self.as_json)


@dataclass(frozen=True)
class Command:
    """A verb on the command line, with an example of its use.

    Most commands only name the function that `describe`s the summary. One that does more has a function to `handle`
    the `Call`. That function's further parameters are declared as a verb's are, and replace any of the same name.
    `notes` gives the lines for standard error, which are printed with `--json` too.
    """

    verb: Verb
    example: str
    describe: Describe | None = None
    handle: Callable[..., None] | None = None
    notes: Describe = lambda summary: ()
    help: str | None = None

    def add_to(self, app: typer.Typer, name: str) -> None:
        of_verb, own, common = (
            {one.name: (one, declared) for one, declared in parameters if isinstance(declared, Option)}
            for parameters in (
                declared_parameters(self.verb),
                declared_parameters(self.handle) if self.handle else [],
                declared_parameters(_common_flags),
            )
        )
        parameters = of_verb | own
        parameters |= {key: value for key, value in common.items() if key not in parameters}

        def run(**typed: Any) -> None:
            given = {key: _plain(value) for key, value in typed.items() if value not in (None, [])}
            workspace = _CommandWorkspace(None, given.get("warehouse", DEFAULT_WAREHOUSE), config=given.get("config"))
            arguments = {key: value for key, value in given.items() if key in of_verb and key not in own}
            call = Call(self.verb, workspace, arguments, given["json"], self.notes)
            if self.handle:
                self.handle(call, **{key: value for key, value in given.items() if key in own})
            elif self.describe:
                call.run(self.describe)

        flags = {key: one.flag or f"--{key.replace('_', '-')}" for key, (_, one) in parameters.items()}
        for_typer = [
            _for_typer(parameter, declared, flags, is_common=key in common)
            for key, (parameter, declared) in parameters.items()
        ]
        vars(run)["__signature__"] = inspect.Signature(for_typer)
        run.__annotations__ = {one.name: one.annotation for one in for_typer}
        help = self.help or (inspect.getdoc(self.verb) or "").partition("\n\n")[0]
        app.command(name, help=help, epilog=f"Example: {self.example}")(run)


def _common_flags(
    call: Call,
    warehouse: Annotated[
        str | None, Option(f"Where the tables are. The default is ./{DEFAULT_WAREHOUSE}.", metavar="DIR_OR_URI")
    ] = None,
    config: Annotated[Path | None, Option("A file of settings. Flags win over it.", metavar="FILE.toml")] = None,
    json: Annotated[bool, Option("Print one summary object on standard output.")] = False,
) -> None:
    """Declare the flags that every command has."""


def _for_typer(
    parameter: inspect.Parameter, declared: Option, flags: Mapping[str, str], is_common: bool
) -> inspect.Parameter:
    """Return a declared parameter as typer wants it. In its help, the names of other parameters become their flags."""
    kind = declared.typed_as or _typed_as(get_args(parameter.annotation)[0])
    default = None if parameter.default == () else parameter.default
    help = re.sub(r"`(\w+)`", lambda name: flags.get(name[1], name[0]), declared.help)
    if isinstance(declared, Argument):
        info = typer.Argument(help=help, metavar=declared.metavar, case_sensitive=False)
    else:
        flag = flags[parameter.name]
        info = typer.Option(
            f"{flag}/--no-{flag[2:]}" if kind is bool and default is None else flag,
            help=help + " Repeat the flag for more." * (get_origin(kind) is list),
            metavar=declared.metavar,
            case_sensitive=False,
            rich_help_panel=COMMON_PANEL if is_common else INPUT_PANEL if _is_about_input(declared) else None,
        )
    return inspect.Parameter(parameter.name, parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, info])


def _is_about_input(declared: Keyword) -> bool:
    return isinstance(declared.setting, str) and declared.setting.startswith(("input.", "audit.columns.", "responses."))


def _typed_as(python_type: Any) -> Any:
    """Return the one type that the command line parses for a Python type: a list, a choice, a path, or the first."""
    members = get_args(python_type) if get_origin(python_type) in (Union, UnionType) else (python_type,)
    for member in members:
        if get_origin(member) is Sequence:
            return list[_typed_as(get_args(member)[0])]  # type: ignore[misc]
    if get_origin(members[0]) is Literal:
        return StrEnum("Choice", get_args(members[0]))
    return Path if Path in members else members[0]


def _plain(value: Any) -> Any:
    return value.value if isinstance(value, StrEnum) else value

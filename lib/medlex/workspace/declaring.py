"""How a verb is declared once, for Python and for the command line.

A verb is a method of `Workspace` under `@verb`. Each parameter is annotated with an `Argument`, an `Option` or a
`Keyword`, which holds its help. The command, the method's full docstring and the reference pages are made from these.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import reduce, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, get_args

from medlex.workspace.base import WorkspaceBase

if TYPE_CHECKING:
    from medlex.context import Context

P = ParamSpec("P")
R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Keyword:
    """A parameter that only Python has.

    - `help`: Whole sentences that are true in Python and on the command line. Other parameters are named in backticks.
    - `python`: Further help, which the command line does not show.
    - `setting`: The config key that the value overrides, or several. The verb then finds it in its config.
    - `convert`: Turns the value that was given into the setting's value.
    """

    help: str
    _: KW_ONLY
    python: str = ""
    setting: str | tuple[str, ...] = ()
    convert: Callable[[Any], Any] | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Option(Keyword):
    """A parameter that is also a flag of the command.

    - `flag`: The flag, if it is not the parameter's name with dashes.
    - `metavar`: What stands for the value in the help.
    - `typed_as`: The type that the command line parses, if it does not follow from the Python type.
    """

    flag: str | None = None
    metavar: str | None = None
    typed_as: Any = None


class Argument(Option):
    """A parameter that is also a positional argument of the command."""


@dataclass(frozen=True)
class Finished:
    """A call that has ended, from which the verb's Python result is made."""

    job: str
    summary: Any
    arguments: Mapping[str, Any]
    context: Callable[[], "Context"]


def verb(returns: Callable[[Finished], R]) -> Callable[[Callable[P, Mapping[str, Any]]], Callable[P, R]]:
    """Declare a verb. The method returns the summary that `--json` prints, and Python gets what `returns` makes of it.

    The first paragraph of the method's docstring is also the command's help.
    """

    def declare(method: Callable[P, Mapping[str, Any]]) -> Callable[P, R]:
        signature, parameters = inspect.signature(method), declared_parameters(method)

        @wraps(method)
        def call(workspace: WorkspaceBase, /, *positional: Any, **keywords: Any) -> R:
            from medlex.runtime.session import idle_afterwards

            with idle_afterwards():
                summary = summary_of(method, workspace, *positional, **keywords)
            arguments = signature.bind(workspace, *positional, **keywords).arguments
            return returns(Finished(method.__name__.removeprefix("evaluate_"), summary, arguments, workspace._context))

        helps = [f"- `{one.name}`: {declared.help} {declared.python}".rstrip() for one, declared in parameters]
        call.__doc__ = "\n".join([inspect.getdoc(method) or "", "", *helps]).rstrip()
        plain = [one.replace(annotation=get_args(one.annotation)[0]) for one, _ in parameters]
        result = returns.__annotations__["return"]
        vars(call)["__signature__"] = inspect.Signature(
            [signature.parameters["self"], *plain], return_annotation=result
        )
        return call  # type: ignore[return-value]

    return declare


def declared_parameters(function: Callable[..., Any]) -> list[tuple[inspect.Parameter, Keyword]]:
    """Return each parameter of a function after the first, with the declaration in its annotation."""
    _, *parameters = inspect.signature(inspect.unwrap(function)).parameters.values()
    return [(one, one.annotation.__metadata__[-1]) for one in parameters]


def summary_of(method: Callable[..., Any], workspace: WorkspaceBase, /, *positional: Any, **keywords: Any) -> Any:
    """Run a verb with the settings that its keywords give, and return its summary."""
    layers = [keywords.get("settings") or {}]
    for parameter, declared in declared_parameters(method):
        value = keywords.get(parameter.name)
        # A switch that is off counts as not given, so that the config file's value holds.
        if not declared.setting or value is None or (parameter.default is False and not value):
            continue
        value = declared.convert(value) if declared.convert else value
        for key in [declared.setting] if isinstance(declared.setting, str) else declared.setting:
            layers.append(reduce(lambda inner, part: {part: inner}, reversed(key.split(".")), value))
    return inspect.unwrap(method)(workspace._for_one_call(layers), *positional, **keywords)

"""Typed, frozen settings, layered from a preset, a TOML file and flags."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from medlex.core.errors import InputError
from medlex.core.files import open_text

_SLIPS = {
    "\0": "Save it as UTF-8.",
    "[“”‘’]": "Use straight quotes.",
    r'"[^"]*\\': "Write a path with / or in single quotes.",
    r"=\s*(?i:true|false|yes|no)\b": "Write true or false, in lower case.",
    r"=\s*(\d*,\d|\.\d|[\d.]+\s*%)": "Write a number like 0.05 or 1000, and a list like [50, 100].",
    r"=\s*\[?\s*[^\W\d]": "Put text in double quotes.",
    r"^[^=]*:": "Write key = value.",
}


class Settings(BaseModel):
    """The base class of every feature's settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _list_of_one(cls, value: Any, info: ValidationInfo) -> Any:
        """Take a single value for a list of one, so that `dims = 50` means `dims = [50]`."""
        is_list = get_origin(cls.model_fields[str(info.field_name)].annotation) is tuple
        return (value,) if is_list and isinstance(value, int | float | str) and "," not in str(value) else value

    @field_validator("*")
    @classmethod
    def _anchor_paths(cls, value: Any, info: ValidationInfo) -> Any:
        """A path in a config file starts at that file's folder, wherever the job is run from."""
        if not info.context:
            return value
        if isinstance(value, tuple):
            return tuple(info.context / part.expanduser() if isinstance(part, Path) else part for part in value)
        return info.context / value.expanduser() if isinstance(value, Path) else value


S = TypeVar("S", bound=Settings)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file. The error for a faulty line says how to mend the usual slips."""
    with open_text(path) as stream:
        text = stream.read()
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        remedy = next((remedy for sign, remedy in _SLIPS.items() if re.search(sign, line)), "Correct that line.")
        raise InputError(f"{path} is not valid TOML: {error}.", remedy) from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.", "Correct it.") from error


def layered(model: type[S], *layers: Mapping[str, Any], folder: Path | None = None) -> S:
    """Build settings from layers. Later layers win key by key, and None means "not given"."""
    try:
        return model.model_validate(merged(*layers), context=folder)
    except ValidationError as error:
        fault = error.errors()[0]
        where = [part for part in fault["loc"] if isinstance(part, str)]
        key = ".".join(where)
        if fault["type"] == "model_type":
            keys = ", ".join(_keys_at(model, where))
            raise InputError(
                f"The setting '{key}' is a table.", f"Write [{key}], and under it any of: {keys}."
            ) from error
        if fault["type"] != "extra_forbidden":
            raise InputError(f"The setting '{key}' is not valid: {fault['msg']}.", "Correct its value.") from error
        known = _keys_at(model, where[:-1])
        typed = re.sub(r"[-\s]+", "_", where[-1].strip().lower())
        close = [typed] if typed in known else _places(model, typed)[:3] or difflib.get_close_matches(typed, known, n=1)
        meant = " or ".join(f"'{one}'" for one in close)
        remedy = f"Did you mean {meant}?" if close else f"Remove it, or use one of: {', '.join(known)}."
        raise InputError(f"Unknown config key '{key}'.", remedy) from error


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Merge nested layers of settings, of which later ones win key by key."""
    values: dict[str, Any] = {}
    for layer in layers:
        _merge(values, layer)
    return values


def _merge(into: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for key, value in _given(layer).items():
        if isinstance(value, Mapping):
            if isinstance(into.setdefault(key, {}), dict):  # anything else stays, for validation to report
                _merge(into[key], value)
        else:
            into[key] = value


def _given(layer: Mapping[str, Any]) -> dict[str, Any]:
    """Return a layer without the flags that were not given, which must not hide a faulty value beneath them."""
    values = {key: _given(value) if isinstance(value, Mapping) else value for key, value in layer.items()}
    return {key: value for key, value in values.items() if value is not None and value != {}}


def _keys_at(model: Any, path: list[str]) -> list[str]:
    for part in path:
        model = getattr(getattr(model, "model_fields", {}).get(part), "annotation", None)
    return sorted(getattr(model, "model_fields", {}))


def _places(model: Any, key: str) -> list[str]:
    """Return the places where a key that was written under the wrong table belongs, shallowest first."""
    found = []
    for name, field in getattr(model, "model_fields", {}).items():
        found += [name] * (name == key) + [f"{name}.{place}" for place in _places(field.annotation, key)]
    return sorted(found, key=lambda place: place.count("."))

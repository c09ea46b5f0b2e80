"""Typed, frozen settings, layered from a preset, a TOML file and flags."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from medlex.core.errors import InputError
from medlex.core.files import open_text


class Settings(BaseModel):
    """Base of every feature's settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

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
    with open_text(path) as stream:
        try:
            return tomllib.loads(stream.read())
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"{path} is not valid TOML: {error}.", "Correct that line.") from error


def layered(model: type[S], *layers: Mapping[str, Any], folder: Path | None = None) -> S:
    """Build settings from layers. Later layers win key by key, and None means "not given"."""
    merged: dict[str, Any] = {}
    for layer in layers:
        _merge(merged, layer)
    try:
        return model.model_validate(merged, context=folder)
    except ValidationError as error:
        fault = error.errors()[0]
        where = [part for part in fault["loc"] if isinstance(part, str)]
        key = ".".join(where)
        if fault["type"] != "extra_forbidden":
            raise InputError(f"The setting '{key}' is not valid: {fault['msg']}.", "Correct its value.") from error
        known = _keys_at(model, where[:-1])
        close = difflib.get_close_matches(where[-1], known, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"Remove it, or use one of: {', '.join(known)}."
        raise InputError(f"Unknown config key '{key}'.", remedy) from error


def _merge(into: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for key, value in layer.items():
        if isinstance(value, Mapping):
            if not isinstance(into.get(key), dict):
                into[key] = {}
            _merge(into[key], value)
        elif value is not None:
            into[key] = value


def _keys_at(model: Any, path: list[str]) -> list[str]:
    for part in path:
        model = getattr(getattr(model, "model_fields", {}).get(part), "annotation", None)
    return sorted(getattr(model, "model_fields", {}))

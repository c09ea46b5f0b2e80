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
        if fault["type"] == "model_type":
            keys = ", ".join(_keys_at(model, where))
            raise InputError(
                f"The setting '{key}' is a table.", f"Write [{key}], and under it any of: {keys}."
            ) from error
        if fault["type"] != "extra_forbidden":
            raise InputError(f"The setting '{key}' is not valid: {fault['msg']}.", "Correct its value.") from error
        known = _keys_at(model, where[:-1])
        close = difflib.get_close_matches(where[-1], known, n=1)
        remedy = f"Did you mean '{close[0]}'?" if close else f"Remove it, or use one of: {', '.join(known)}."
        raise InputError(f"Unknown config key '{key}'.", remedy) from error


def _merge(into: dict[str, Any], layer: Mapping[str, Any]) -> None:
    for key, value in _given(layer).items():
        if isinstance(value, Mapping):
            if isinstance(into.setdefault(key, {}), dict):  # anything else stays, for validation to report
                _merge(into[key], value)
        else:
            into[key] = value


def _given(layer: Mapping[str, Any]) -> dict[str, Any]:
    """Without the flags that were not given, which must not hide a faulty value beneath them."""
    values = {key: _given(value) if isinstance(value, Mapping) else value for key, value in layer.items()}
    return {key: value for key, value in values.items() if value is not None and value != {}}


def _keys_at(model: Any, path: list[str]) -> list[str]:
    for part in path:
        model = getattr(getattr(model, "model_fields", {}).get(part), "annotation", None)
    return sorted(getattr(model, "model_fields", {}))

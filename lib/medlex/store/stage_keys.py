"""What a stage's result depends on, and the log of why each stage ran or was reused."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from medlex.core.fingerprints import code_fingerprint, fingerprint, module_fingerprints

Outcome = Literal["ran", "reused", "carried over"]
_CODE = "code in "
_MODULES_NAMED = 3


@dataclass(frozen=True)
class StageLogEntry:
    """One line of a run's log. It names parts and modules and never their values, so it holds no item text."""

    stage: str
    outcome: Outcome
    reason: str


@dataclass(frozen=True)
class StageKey:
    """`parts` has a fingerprint for each named input and for each module used, by which a change is explained."""

    key: str
    parts: dict[str, str]

    @classmethod
    def of(cls, stage: str, inputs: Mapping[str, Any], code: Sequence[Any]) -> "StageKey":
        parts = {name: fingerprint(value) for name, value in inputs.items()}
        modules = {_CODE + module: digest for module, digest in module_fingerprints(*code).items()}
        return cls(fingerprint(stage, parts, code_fingerprint(*code)), parts | modules)

    def why_it_runs(self, earlier: Sequence[Mapping[str, str] | None]) -> str:
        """How this differs from the most similar of the stage's `earlier` parts, which are given oldest first."""
        if not earlier:
            return "it has not run before"
        if not any(earlier):
            return "its stored result is from an earlier release"
        changes = (changed_parts(parts, self.parts) for parts in reversed(earlier) if parts)
        return describe_changes(min(changes, key=len))


def changed_parts(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [name for name in {**now, **before} if before.get(name) != now.get(name)]


def describe_changes(parts: Sequence[str]) -> str:
    modules = [part.removeprefix(_CODE) for part in parts if part.startswith(_CODE)]
    named = [part for part in parts if not part.startswith(_CODE)]
    if modules:
        others = f" and {len(modules) - _MODULES_NAMED} more" if len(modules) > _MODULES_NAMED else ""
        named.append(f"code ({', '.join(modules[:_MODULES_NAMED])}{others})")
    return f"changed: {', '.join(named)}"

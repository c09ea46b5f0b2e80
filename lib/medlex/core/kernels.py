"""Compiling plain functions with numba, which is loaded only then."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_LOADING_SECONDS = 0.7  # numba takes at least this long to load, even when the machine code is on disk.
_seconds_in_python = 0.0


def compiled(function: F) -> F:
    """Compile a function on its first call. The code is kept on disk, or only in memory if no folder is writable."""
    from numba import njit

    try:
        return cast(F, njit(cache=True, nogil=True)(function))
    except RuntimeError:
        return cast(F, njit(nogil=True)(function))


def repays_compiling(seconds: float) -> bool:
    """Count work that would take Python about so long, and tell whether the process has had enough to load numba."""
    global _seconds_in_python
    _seconds_in_python += seconds
    return _seconds_in_python > _LOADING_SECONDS


def python_or_compiled(function: F, *helpers: Callable[..., Any], seconds: float) -> F:
    """Return a plain function as it is, until work such as these `seconds` repays compiling it with its `helpers`.

    The function must give the same result in both ways.
    """
    return cast(F, _with_helpers(function, *helpers)) if repays_compiling(seconds) else function


@cache
def _with_helpers(function: Callable[..., Any], *helpers: Callable[..., Any]) -> Callable[..., Any]:
    from numba.extending import register_jitable

    for helper in helpers:
        register_jitable(helper)
    return compiled(function)


def count_bits(bits: int) -> int:
    """Return how many bits are set. In a kernel, the compiler makes one instruction of this loop."""
    count = 0
    while bits:
        bits &= bits - 1
        count += 1
    return count

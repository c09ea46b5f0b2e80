"""A cache of a function's results that can be sent to another process."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
_MOST_KEPT = 200_000


class Memo(dict[K, V]):
    """A dict in which `memo[key]` is `work(key)`. Unlike `lru_cache` on a method, it can be pickled."""

    def __init__(self, work: Callable[[K], V]) -> None:
        self._work = work

    def __missing__(self, key: K) -> V:
        value = self._work(key)
        if len(self) < _MOST_KEPT:
            self[key] = value
        return value

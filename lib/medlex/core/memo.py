"""Remembering what a function says of each word."""

from collections.abc import Callable
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
_MOST_KEPT = 200_000


class Memo(dict[K, V]):
    """`memo[key]` is `work(key)`. It is as quick as a dict and, unlike `lru_cache` on a method, can be pickled."""

    def __init__(self, work: Callable[[K], V]) -> None:
        self._work = work

    def __missing__(self, key: K) -> V:
        value = self._work(key)
        if len(self) < _MOST_KEPT:
            self[key] = value
        return value

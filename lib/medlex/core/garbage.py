"""Python's garbage collector, for the processes that are medlex's own."""

import gc


def collect_garbage_seldom() -> None:
    """Make the garbage collector run less often, in a process that is medlex's own.

    A bank is millions of small objects with few cycles, which by default it would walk again and again.
    """
    gc.set_threshold(100_000, 20, 20)

"""Python's garbage collector, for the processes that are medlex's own."""

import gc


def collect_garbage_seldom() -> None:
    """A bank is millions of small objects with few cycles. By default the collector walks them again and again."""
    gc.set_threshold(100_000, 20, 20)

"""Starting Arrow without pandas, whose import is up to a third of a short command's time."""

import sys
from importlib.abc import MetaPathFinder


class _NoPandas(MetaPathFinder):
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def start_arrow_without_pandas() -> None:
    """Let Arrow make its first value as if pandas were not installed. It looks for pandas then, and only once.

    Until a call of `to_pandas` makes it look again, Arrow takes a Series for a plain sequence, and cannot give Python
    a time that has nanoseconds.
    """
    import pyarrow as pa

    sys.meta_path.insert(0, finder := _NoPandas())
    try:
        pa.scalar(0)
    finally:
        sys.meta_path.remove(finder)

"""Spark's Python daemon, made quicker to start. It is used only when medlex launches a local Spark itself."""

import gc
import sys

if __name__ == "__main__":
    # Spark puts zipped copies of pyspark first. They have no bytecode, and every task reads their directories again.
    bundled = ("pyspark.zip", "-src.zip", ".jar")
    sys.path[:] = [entry for entry in sys.path if not entry.endswith(bundled)]
    for entry in [entry for entry in sys.path_importer_cache if entry.endswith(bundled)]:
        del sys.path_importer_cache[entry]

    # Imported before the fork, these are loaded once and not once for each worker.
    import pandas  # noqa: F401
    import pyarrow.compute  # noqa: F401
    from pyspark import daemon

    from medlex.core.machine import collect_garbage_seldom

    gc.freeze()  # Spark collects after every task, and need not walk these modules
    collect_garbage_seldom()
    daemon.manager()

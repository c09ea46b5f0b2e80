import subprocess
import sys

SCRIPT = """
import sys
from medlex.cli.lean_arrow import start_arrow_without_pandas
start_arrow_without_pandas()
import pyarrow as pa, pyarrow.dataset
table = pa.table({"n": [1, 2]})
print("pandas" in sys.modules, table.to_pandas()["n"].sum())
"""


def test_arrow_works_without_importing_pandas_until_a_frame_is_asked_for():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split() == ["False", "3"]

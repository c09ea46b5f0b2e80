import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq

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


def test_check_reads_a_parquet_file_with_nanoseconds(tmp_path):
    saved = pa.array([1_704_067_200_123_456_789], pa.timestamp("ns"))
    stem = "A 45-year-old alcoholic has a cough. What is the diagnosis?"
    pq.write_table(pa.table({"id": ["q1"], "stem": [stem], "saved": saved}), tmp_path / "bank.parquet")
    command = [sys.executable, "-m", "medlex", "check", "bank.parquet"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "alcoholic" in done.stdout, done.stderr

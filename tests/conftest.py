import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder with the real data: `data/` and `tools/` lie in it."""
    folder = Path(os.environ.get("MEDLEX_DATA") or Path(__file__).parents[2] / "shared")
    if not (folder / "data").is_dir():
        reason = f"no real data in {folder}: set MEDLEX_DATA to the folder that holds data/"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder

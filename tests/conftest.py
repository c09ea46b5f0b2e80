import os
import shutil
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


@pytest.fixture(scope="session")
def program():
    """Finds a program that is not a Python package. Its absence skips the test, or fails it in CI."""

    def find(*names):
        if found := next(filter(None, map(shutil.which, names)), None):
            return found
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")

    return find


@pytest.fixture(scope="session")
def spark():
    from medlex.storage.session import start_session

    return start_session()


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    from medlex.sources.sample import write_sample

    return write_sample(tmp_path_factory.mktemp("sample"))

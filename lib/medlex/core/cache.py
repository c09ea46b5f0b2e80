"""The folder for what medlex can fetch or make again, such as jars and compiled templates."""

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return Path(os.environ.get("MEDLEX_CACHE") or platformdirs.user_cache_dir("medlex")).absolute()

"""Checking for packages that an installation may lack: torch in the light install, and those of the extras."""

from importlib import util

from medlex.core.errors import SetupError

_REQUIREMENTS = {"grpc": "'pyspark[connect]'", "sparknlp": "spark-nlp"}  # where pip's name is not the module's


def is_installed(module: str) -> bool:
    return util.find_spec(module) is not None


def remedy(module: str) -> str:
    """Return the sentence that tells a user how to install a module."""
    image = "; for the Docker image or the packed environment, build it with TORCH_INDEX" if module == "torch" else ""
    return f"Add it with `pip install {_REQUIREMENTS.get(module, module)}` in medlex's environment{image}."


def require_package(module: str, needed_by: str) -> None:
    """Raise if a module is missing. Call this before any work, so that a command does not fail at its end."""
    if not is_installed(module):
        raise SetupError(f"{needed_by} needs {module}, which is not installed.", remedy(module))

"""Hugging Face models, by name or folder, and the device that torch uses."""

import importlib.util
import os
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from medlex.core.errors import InputError, SetupError
from medlex.core.fingerprints import fingerprint

Device = Literal["auto", "cpu", "cuda"]

BUILT_IN = {"scibert": "allenai/scibert_scivocab_uncased", "bioclinicalbert": "emilyalsentzer/Bio_ClinicalBERT"}
# Its tokeniser has no config that says so, and would otherwise lower the case.
_CASED = {BUILT_IN["bioclinicalbert"]}


def model_source(name: str) -> str:
    """What `from_pretrained` takes: a folder's full path, or the name on the hub."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else BUILT_IN.get(name.lower(), name)


def require_model(name: str, flag: str) -> str:
    """Fail before any work if the model cannot be had. Returns a fingerprint of it, for caching its results."""
    if not importlib.util.find_spec("transformers"):
        raise SetupError(f"The model '{name}' needs transformers.", "Install medlex's `transformers` extra.")
    source = model_source(name)
    if Path(source).is_dir():
        if not (Path(source) / "config.json").is_file():
            raise InputError(f"{name} has no config.json.", f"Give {flag} a folder that `save_pretrained` wrote.")
        files = sorted(file for file in Path(source).iterdir() if file.is_file())
        return fingerprint([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])
    _quieten()
    from huggingface_hub import hf_hub_download

    try:
        revision = Path(hf_hub_download(source, "config.json")).parent.name
    except Exception as error:  # the hub's client has many kinds, and each means the same here
        raise InputError(
            f"The model '{source}' is not a folder, and could not be downloaded ({type(error).__name__}).",
            f"Check the name and the network, or give {flag} a folder that holds the model, or another model.",
        ) from error
    return fingerprint(source, revision)


def torch_device(device: Device) -> str:
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise SetupError("torch finds no CUDA GPU on this machine.", "Use --device cpu, or install an NVIDIA driver.")
    return "cuda" if device != "cpu" and torch.cuda.is_available() else "cpu"


def load_model(source: str, head: str = "AutoModel", **options: Any) -> tuple[Any, Any]:
    """A new copy of the tokeniser and the model. `head` names a class of transformers."""
    _quieten()
    import transformers

    cased = {"do_lower_case": False} if source in _CASED else {}
    tokeniser = transformers.AutoTokenizer.from_pretrained(source, **cased)
    return tokeniser, getattr(transformers, head).from_pretrained(source, **options)


@lru_cache(maxsize=1)
def worker_model(source: str, head: str, device: Device) -> tuple[Any, Any]:
    """The tokeniser and the model, ready for inference and loaded once in each Python worker."""
    tokeniser, model = load_model(source, head)
    return tokeniser, model.to(torch_device(device)).eval()


def window_length(tokeniser: Any, model: Any) -> int:
    """The most tokens that the model takes at once."""
    return int(min(tokeniser.model_max_length, getattr(model.config, "max_position_embeddings", 512)))


def _quieten() -> None:
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

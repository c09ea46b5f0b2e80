"""One vector for a whole text, from a transformer."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from medlex.vectors.pretrained import window_length
from medlex.vectors.table import unit_rows

_TOKENS_A_BATCH = {"cpu": 2048, "cuda": 32768}


def encode_passages(texts: Sequence[str], tokeniser: Any, model: Any) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """The unit-length mean of each text's last hidden states, and the number of windows that it took.

    A text that is longer than the model takes is read in several windows, and none of it is dropped.
    """
    import torch

    cut = tokeniser(
        list(texts), truncation=True, max_length=window_length(tokeniser, model), return_overflowing_tokens=True
    )
    windows, owners = cut["input_ids"], np.asarray(cut["overflow_to_sample_mapping"])
    sums = np.zeros((len(texts), model.config.hidden_size), np.float32)
    # Longest first, so that a batch's windows are alike in length and little is padding.
    waiting = sorted(range(len(windows)), key=lambda window: -len(windows[window]))
    while waiting:
        size = max(_TOKENS_A_BATCH[model.device.type] // max(len(windows[waiting[0]]), 1), 1)
        batch, waiting = waiting[:size], waiting[size:]
        inputs = tokeniser.pad({"input_ids": [windows[at] for at in batch]}, return_tensors="pt").to(model.device)
        with torch.inference_mode():
            states = model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)
        np.add.at(sums, owners[batch], states.sum(dim=1).float().cpu().numpy())
    return unit_rows(sums), np.bincount(owners, minlength=len(texts))

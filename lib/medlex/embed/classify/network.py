"""Chen et al.'s network, in torch: a frozen EmbeddingBag followed by one linear layer."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from medlex.core.arrays import Bools, Floats
from medlex.embed.classify.classifiers import Linear, Network
from medlex.embed.classify.features import Bag, TokenisedTexts
from medlex.embed.classify.settings import NetworkSettings
from medlex.vectors.pretrained import torch_device


def network_device(device: str) -> torch.device:
    """Return the CPU unless the user asked for `cuda`, because the batches are too small to fill a GPU."""
    return torch.device(torch_device("cuda" if device == "cuda" else "cpu"))


def pool(texts: TokenisedTexts, bag: Bag) -> Floats:
    """Return each document's mean word vector. The embedding is frozen, so this is done once for all epochs."""
    texts, table = bag.embed(texts)
    layer = nn.EmbeddingBag.from_pretrained(torch.from_numpy(table), freeze=True, mode="mean", include_last_offset=True)
    with _one_thread():
        return layer(torch.tensor(texts.ids, dtype=torch.long), torch.tensor(texts.offsets)).numpy()


def train_network(
    pooled: Floats, truth: Bools, settings: NetworkSettings, seed: int, device: str
) -> tuple[Network, float | None]:
    """Return the network after its last epoch, and its loss on the held-out documents if there are any."""
    where, generator = network_device(device), torch.Generator().manual_seed(seed)
    inputs, targets = (torch.tensor(array, dtype=torch.float32, device=where) for array in (pooled, truth))
    shuffled = torch.randperm(len(inputs), generator=generator)
    held, kept = shuffled.tensor_split([math.ceil(settings.validation * len(inputs))])

    layer, bound = nn.utils.skip_init(nn.Linear, inputs.shape[1], targets.shape[1]), inputs.shape[1] ** -0.5
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -bound, bound, generator)  # torch's own start, from our seed
    layer.to(where)
    rarity = 1 / targets[kept].sum(dim=0).clamp(min=1)
    criterion = nn.BCEWithLogitsLoss(weight=rarity / rarity.sum())
    step, rate = _adam(list(layer.parameters())), settings.rate
    with _one_thread(), torch.enable_grad():
        for epoch in range(1, settings.epochs + 1):
            order = kept[torch.randperm(len(kept), generator=generator)].to(where)
            for rows, wanted in zip(*(part[order].split(settings.batch) for part in (inputs, targets)), strict=True):
                step(criterion(layer(rows), wanted), rate)
            rate *= 1 if epoch % settings.decay_epochs else settings.decay
        loss = criterion(layer(inputs[held]), targets[held]).item() if len(held) else None
    weight, bias = (parameter.detach().cpu().numpy() for parameter in layer.parameters())
    return Network(Linear(np.ascontiguousarray(weight.T), bias), settings.threshold), loss


def _adam(parameters: list[torch.Tensor]) -> Callable[[torch.Tensor, float], None]:
    """Return a function that takes one step of torch's Adam down a loss, at a given rate.

    The class `Adam` would import torch's compiler, which takes longer than a small corpus's training.
    """
    means, squares = ([torch.zeros_like(one) for one in parameters] for _ in range(2))
    steps = [one.new_zeros(()) for one in parameters]
    usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0, "amsgrad": False}

    def step(loss: torch.Tensor, rate: float) -> None:
        gradients = [one.contiguous() for one in torch.autograd.grad(loss, parameters)]
        with torch.no_grad():
            adam(parameters, gradients, means, squares, [], steps, fused=True, lr=rate, maximize=False, **usual)

    return step


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

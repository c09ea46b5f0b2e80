"""Chen et al.'s network in torch: a frozen EmbeddingBag and a linear layer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.optim.adam import adam

from medlex.core.arrays import Bools, Floats
from medlex.embed.classify.classifiers import Linear, Network
from medlex.embed.classify.features import Bag, Texts
from medlex.embed.classify.settings import NetworkSettings
from medlex.vectors.pretrained import torch_device

# With torch's defaults. Its class Adam would load the compiler, which takes each worker 2 s and much memory.
_adam = partial(adam, fused=True, amsgrad=False, beta1=0.9, beta2=0.999, weight_decay=0, eps=1e-8, maximize=False)


def network_device(device: str) -> torch.device:
    """`auto` is the CPU: the network has never been run on a GPU, and its batches are too small to fill one."""
    return torch.device(torch_device("cuda" if device == "cuda" else "cpu"))


def pool(texts: Texts, bag: Bag) -> Floats:
    """The embedding is frozen, so each document passes through it once, and not once in every epoch of every fold."""
    texts, table = bag.embed(texts)
    layer = nn.EmbeddingBag.from_pretrained(torch.from_numpy(table), freeze=True, mode="mean", include_last_offset=True)
    with _one_thread():
        return layer(torch.tensor(texts.ids, dtype=torch.long), torch.tensor(texts.offsets)).numpy()


def train_network(
    pooled: Floats, truth: Bools, settings: NetworkSettings, seed: int, device: str
) -> tuple[Network, float | None]:
    """The network after its last epoch, and its loss on the documents that were held out."""
    where, generator = network_device(device), torch.Generator().manual_seed(seed)
    inputs, targets = (torch.tensor(array, dtype=torch.float32, device=where) for array in (pooled, truth))
    shuffled = torch.randperm(len(inputs), generator=generator)
    held, kept = shuffled.tensor_split([math.ceil(settings.validation * len(inputs))])

    layer, bound = nn.utils.skip_init(nn.Linear, inputs.shape[1], targets.shape[1]), inputs.shape[1] ** -0.5
    for parameter in layer.parameters():
        nn.init.uniform_(parameter, -bound, bound, generator)  # torch's own start, from our seed
    layer.to(where)
    rarity = 1 / targets[kept].sum(dim=0).clamp(min=1)
    shares = rarity / rarity.sum()
    weights, biases = parameters = [parameter.detach() for parameter in layer.parameters()]
    means, squares = ([torch.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    steps = [torch.zeros((), device=where) for _ in parameters]
    with _one_thread(), torch.no_grad():
        for epoch in range(settings.epochs):
            rate = settings.rate * settings.decay ** (epoch // settings.decay_epochs)
            order = kept[torch.randperm(len(kept), generator=generator)].to(where)
            for rows, wanted in zip(*(part[order].split(settings.batch) for part in (inputs, targets)), strict=True):
                # The loss's gradient, written out. Autograd takes three times as long on batches this small.
                errors = nn.functional.linear(rows, weights, biases).sigmoid_().sub_(wanted)
                errors.mul_(shares).div_(errors.numel())
                _adam(parameters, [errors.T @ rows, errors.sum(dim=0)], means, squares, [], steps, lr=rate)
        loss = nn.BCEWithLogitsLoss(weight=shares)(layer(inputs[held]), targets[held]).item() if len(held) else None
    weight, bias = (parameter.cpu().numpy() for parameter in parameters)
    return Network(Linear(np.ascontiguousarray(weight.T), bias), settings.threshold), loss


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)

"""Time a GloVe epoch in the CUDA kernel, in plain torch and in the CPU kernel, on the same generated counts.

    python benchmarks/gpu.py [--tokens N] [--dim D ...] [--epochs E] [--threads T]

It needs torch and the `cuda` extra, and no Spark. `--no-gpu` leaves out the CUDA kernel and runs torch on the CPU.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Iterator

import numpy as np
import torch

from medlex.core.errors import SetupError
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, resolve_device, train_glove

WINDOW, UNIT = 10, 2520
Epochs = list[tuple[float, float]]  # loss and seconds


def generated_cells(tokens: int, threads: int) -> Cells:
    """Counts from independent tokens, with Zipf frequencies whose tail is steeper, as in real text."""
    rank = np.arange(1, 5_000_000)
    frequency = 1 / ((rank + 30) * (1 + rank / 8000) ** 0.9)
    text = np.random.default_rng(0).choice(len(rank), tokens, p=frequency / frequency.sum())
    counts = np.bincount(text)
    words = int((counts >= 2).sum())
    text = np.argsort(np.argsort(-counts, kind="stable"))[text].astype(np.int32)
    text = text[text < words]
    batches = ((text[:-gap], text[gap:], np.full(len(text) - gap, UNIT // gap)) for gap in range(1, WINDOW + 1))
    return Cells.build(batches, words, UNIT, threads=threads)


def medlex_epochs(cells: Cells, dim: int, settings: GloveSettings, device: str, threads: int) -> Epochs:
    epochs: Epochs = []
    train_glove(
        cells, dim, settings, seed=1, threads=threads, device=device, on_epoch=lambda _, *row: epochs.append(row)
    )
    return epochs


def torch_epochs(
    cells: Cells, dim: int, settings: GloveSettings, device: str, batch: int
) -> Iterator[tuple[float, float]]:
    """GloVe as it is usually written: shuffled minibatches, autograd and torch's AdaGrad, all on the device."""
    torch.manual_seed(1)
    row, col, x = (torch.from_numpy(np.concatenate(part)).to(device) for part in zip(*cells.blocks(), strict=True))
    log, weight = x.log(), (x / settings.x_max).clamp(max=1) ** settings.alpha
    shapes = [(cells.words, dim)] * 2 + [(cells.words, 1)] * 2
    tables = [((torch.rand(shape, device=device) - 0.5) / dim).requires_grad_() for shape in shapes]
    optimiser = torch.optim.Adagrad(tables, lr=settings.rate, initial_accumulator_value=1)
    for _ in range(settings.epochs):
        began, total = time.perf_counter(), torch.zeros((), device=device)
        for chosen in torch.randperm(len(x), device=device).split(batch):
            word, context, word_bias, context_bias = map(
                torch.nn.functional.embedding, [row[chosen], col[chosen]] * 2, tables
            )
            error = (word * context).sum(1) + (word_bias + context_bias)[:, 0] - log[chosen]
            cost = (weight[chosen] * error**2).sum() / 2
            optimiser.zero_grad()
            cost.backward()
            optimiser.step()
            total += cost.detach()
        loss = total.item() / len(x)  # waits for the device
        yield loss, time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tokens", type=int, default=4_000_000)
    parser.add_argument("--dim", type=int, nargs="+", default=[50, 300])
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--batch", type=int, default=65_536, help="cells in one of torch's minibatches")
    parser.add_argument("--no-gpu", action="store_true")
    args = parser.parse_args()
    try:
        device = resolve_device("cpu" if args.no_gpu else "cuda")
    except SetupError as error:
        sys.exit(f"{error.cause} Install the cuda extra on a machine with one, or pass --no-gpu.")
    torch.set_num_threads(args.threads)
    settings = GloveSettings(epochs=args.epochs)
    with generated_cells(args.tokens, args.threads) as cells:
        hardware = torch.cuda.get_device_name() if device == "cuda" else "no GPU"
        print(f"{cells.words:,} words, {cells.count:,} cells, {args.threads} threads, {hardware}\n")
        print(f"| Trainer | Size | Median epoch (s) | Loss after {args.epochs} epochs |\n|---|---|---|---|")
        for dim in args.dim:
            runs = {
                f"medlex, {where}": medlex_epochs(cells, dim, settings, where, args.threads)
                for where in sorted({"cpu", device})
            }
            runs[f"torch, {device}"] = list(torch_epochs(cells, dim, settings, device, args.batch))
            for name, epochs in runs.items():
                # The first epoch on a GPU includes compiling.
                seconds = statistics.median(seconds for _, seconds in epochs[1:] or epochs)
                print(f"| {name} | {dim} | {seconds:.3f} | {epochs[-1][0]:.5f} |", flush=True)


if __name__ == "__main__":
    main()

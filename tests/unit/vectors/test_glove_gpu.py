"""The CUDA kernel against the CPU kernel. numba chooses its simulator on import, so that part runs this file anew."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from medlex.core.errors import SetupError
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, gpu, resolve_device, train_glove
from medlex.vectors.glove import train as training

DIM = 37  # more than a warp, and not a multiple of one


def random_cells(words, size, buffer_mb=64):
    random = np.random.default_rng(0)
    a, b = (words * random.random((2, size)) ** 2).astype(np.int32)
    return Cells.build([(a, b, random.integers(1, 30, size))], words, 2, buffer_mb)


def train(cells, device, epochs=2, **options):
    return train_glove(cells, DIM, GloveSettings(epochs=epochs, x_max=10), seed=1, threads=2, device=device, **options)


def assert_close(found, expected):
    for name in ("word_vectors", "context_vectors", "word_biases", "context_biases", "losses"):
        reference = getattr(expected, name)
        np.testing.assert_allclose(getattr(found, name), reference, atol=2e-3 * np.abs(reference).max(), err_msg=name)


def compare_kernels():
    large = np.arange(4), np.random.default_rng(0).normal(0, 8, (4, DIM)).astype(np.float32)  # gradients get clipped
    with (
        random_cells(16, 14, buffer_mb=0.0001) as cells,
        tempfile.TemporaryDirectory() as folder,
        patch.object(gpu, "warps_for", return_value=1),
        patch.multiple(training, CHECKPOINT_INTERVAL=0, WORK_PER_SAVE=0),
    ):
        assert cells.spilled
        saved, resumed = Path(folder) / "glove.npz", []
        train(cells, "cuda", 1, checkpoint=saved)
        model = train(cells, "cuda", checkpoint=saved, on_epoch=lambda epoch, *_: resumed.append(epoch))
        assert resumed == [2]
        assert_close(model, train(cells, "cpu"))
        assert_close(train(cells, "cuda", 1, start=large), train(cells, "cpu", 1, start=large))

    # Pairs that share no word can be trained in any order, so several warps must agree with the CPU too.
    words = np.arange(8)
    with (
        Cells.build([(words[::2], words[1::2], words[1::2] + 5)], 8, 2) as cells,
        patch.object(gpu, "warps_for", return_value=3),
    ):
        assert_close(train(cells, "cuda"), train(cells, "cpu"))


@pytest.mark.slow
def test_the_kernel_agrees_with_the_cpu_under_the_simulator():
    subprocess.run([sys.executable, __file__], env=os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}, check=True)


@pytest.mark.skipif(not gpu.available(), reason="no CUDA GPU: the kernel is checked under the simulator only")
def test_the_kernel_agrees_with_the_cpu_on_a_gpu():
    compare_kernels()
    with random_cells(5000, 1_000_000) as cells:
        assert train(cells, "cuda", 15).losses[-1] == pytest.approx(train(cells, "cpu", 15).losses[-1], rel=0.05)


def test_auto_stays_on_the_cpu_and_cuda_needs_a_gpu():
    with patch.object(gpu, "available", return_value=True):
        assert (resolve_device("auto"), resolve_device("cuda")) == ("cpu", "cuda")
    with patch.object(gpu, "available", return_value=False), pytest.raises(SetupError, match="--device cpu"):
        resolve_device("cuda")


if __name__ == "__main__":
    compare_kernels()

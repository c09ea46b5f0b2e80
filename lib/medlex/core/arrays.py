"""Short names for NumPy's array types, and arrays that are laid out for the processor's cache."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Int32s = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating]
Bools = NDArray[np.bool_]

LINE = 16  # floats in a cache line


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Return an array of zeros that starts on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LINE, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % LINE
    return memory[skip : skip + size].reshape(shape)


def narrowed(numbers: Ints) -> Ints:
    """Return numbers, none of which may be negative, in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def in_lines(matrix: Floats) -> Floats:
    """Return a copy of a matrix whose rows are padded with zeros to whole cache lines."""
    copy = aligned_zeros((len(matrix), -(-matrix.shape[1] // LINE) * LINE))
    copy[:, : matrix.shape[1]] = matrix
    return copy

"""NumPy arrays: short names for their types, layouts for the processor's cache, checksums, and checked reading."""

import io
import zipfile
from typing import IO, Any

import numpy as np
import xxhash
from numpy.typing import NDArray

Ints = NDArray[np.integer]
Int32s = NDArray[np.int32]
Longs = NDArray[np.int64]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating]
Bools = NDArray[np.bool_]

LINE = 16  # floats in a cache line
_DIRECTORY_ENTRY = b"PK\x01\x02"


def aligned_zeros(shape: tuple[int, ...]) -> Floats:
    """Return an array of zeros that starts on a cache line."""
    size = int(np.prod(shape))
    memory = np.zeros(size + LINE, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % LINE
    return memory[skip : skip + size].reshape(shape)


def narrowed(numbers: Ints) -> Ints:
    """Return numbers, none of which may be negative, in the smallest type that holds them."""
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def read_arrays(stream: IO[bytes]) -> dict[str, NDArray[Any]]:
    """Return every array of an `.npz` file by its name, or raise ValueError if any part of the file is damaged.

    `numpy.load` checks a member's CRC only if it reads to the member's end, which a damaged header can prevent.
    """
    try:
        with zipfile.ZipFile(stream) as archive:
            members = archive.infolist()
            # A damaged length in the zip's directory hides the later entries in a comment or an extra field.
            if any(_DIRECTORY_ENTRY in member.comment + member.extra for member in members):
                raise ValueError("The zip's directory is damaged.")
            return {
                member.filename.removesuffix(".npy"): np.lib.format.read_array(io.BytesIO(archive.read(member)))
                for member in members
            }
    except MemoryError:
        raise
    except Exception as error:  # zipfile and its decompressors raise a dozen kinds, which all mean the same here
        raise ValueError("The file is not a whole zip of arrays.") from error


def array_checksum(array: NDArray[Any]) -> str:
    """Return 128 bits, in hex, that depend on the array's type, shape and numbers. It reads gigabytes a second."""
    checksum = xxhash.xxh3_128(f"{array.dtype.str}{array.shape}".encode())
    checksum.update(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return checksum.hexdigest()

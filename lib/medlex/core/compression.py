"""Reading bz2 and xz files whole.

Such a file may hold many streams, as those of pbzip2 do. Python's own readers take a later stream whose start is
damaged for harmless bytes after the end, and stop there without an error.
"""

import bz2
import io
import lzma
from collections.abc import Callable
from typing import IO, Any

_CHUNK = 2**16


def open_bz2(stream: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_AllStreams(stream, bz2.BZ2Decompressor))


def open_xz(stream: IO[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_AllStreams(stream, lzma.LZMADecompressor))


class _AllStreams(io.RawIOBase):
    """The content of each stream in turn. Only zeros may stand between two streams or after the last."""

    def __init__(self, stream: IO[bytes], start: Callable[[], bz2.BZ2Decompressor | lzma.LZMADecompressor]) -> None:
        self._stream, self._start = stream, start
        self._decompressor, self._position = start(), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence != io.SEEK_SET:
            raise io.UnsupportedOperation("a compressed file is sought only from its start")
        if offset < self._position:
            self._stream.seek(0)
            self._decompressor, self._position = self._start(), 0
        while self._position < offset and self.read(min(_CHUNK, offset - self._position)):
            pass
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = b""
        while len(buffer) and not content:
            if self._decompressor.eof:
                if not (packed := self._next_stream()):
                    return 0
                self._decompressor = self._start()
            elif not self._decompressor.needs_input:
                packed = b""
            elif not (packed := self._stream.read(_CHUNK)):
                raise EOFError("the file ends within a stream")
            content = self._decompressor.decompress(packed, len(buffer))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)

    def _next_stream(self) -> bytes:
        """Return the first bytes of the next stream, or none at the end of the file."""
        packed = self._decompressor.unused_data.lstrip(b"\0")
        while not packed and (more := self._stream.read(_CHUNK)):
            packed = more.lstrip(b"\0")
        return packed

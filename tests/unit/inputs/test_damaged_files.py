import bz2
import gzip
import io
import lzma
import random
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.compression import open_bz2, open_xz
from medlex.core.errors import InputError
from medlex.inputs.formats.archives import tar_members
from medlex.inputs.formats.files import local_file

PARTS = [f"note {number}\n".encode() * 40 for number in range(4)]


@pytest.mark.parametrize(("suffix", "module"), [("bz2", bz2), ("xz", lzma), ("gz", gzip)])
def test_no_damaged_byte_of_any_stream_changes_what_is_read(tmp_path, suffix, module):
    packed, file, refused = b"".join(map(module.compress, PARTS)), tmp_path / f"notes.txt.{suffix}", 0
    for at in range(len(packed)):
        file.write_bytes(packed[:at] + bytes([packed[at] ^ 0x10]) + packed[at + 1 :])
        try:
            assert local_file(file).read_bytes() == b"".join(PARTS)
        except InputError as error:
            refused += "is not a whole" in str(error)
    assert refused > len(packed) / 2


@given(st.lists(st.binary(max_size=300), min_size=1, max_size=4), st.sampled_from([0, 4, 70_000]), st.data())
def test_streams_and_padding_read_as_one_file_from_any_place(parts, padding, data):
    whole = b"".join(parts)
    for module, reader in ((bz2, open_bz2), (lzma, open_xz)):
        stream = reader(io.BytesIO(b"".join(module.compress(part) + bytes(padding) for part in parts)))
        assert stream.read() == whole
        assert stream.read() == b""
        at = data.draw(st.integers(0, len(whole)))
        assert (stream.seek(at), stream.read()) == (at, whole[at:])


def test_the_checksum_of_a_compressed_tar_archive_is_checked(tmp_path):
    plain, text = io.BytesIO(), random.Random(1).randbytes(3000).hex().encode()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        entry = tarfile.TarInfo("note.txt")
        entry.size = len(text)
        archive.addfile(entry, io.BytesIO(text))
    packed = gzip.compress(plain.getvalue() + bytes(2**15), compresslevel=0)
    (tmp_path / "notes.tgz").write_bytes(packed.replace(text[:8], b"damaged!"))
    with pytest.raises(InputError, match="not a whole gzip"), tar_members(local_file(tmp_path / "notes.tgz")) as files:
        files["note.txt"].read_bytes()

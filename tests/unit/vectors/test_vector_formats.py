import bz2
import gzip
import io
import lzma
import pickle
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from medlex.core.errors import InputError
from medlex.vectors import text_format
from medlex.vectors.formats import FORMATS, read_vectors, write_vectors
from medlex.vectors.table import WordVectors
from support import gensim

CLEAN = "liver 0.5 -1.25 2.0\nrenal 0.25 0.75 -3.5\nlung 1.5 0.125 4.0\n"
NUMBERS = [[0.5, -1.25, 2.0], [0.25, 0.75, -3.5], [1.5, 0.125, 4.0]]
MATRICES = arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=st.floats(-2000, 2000, width=32))


@pytest.fixture
def vectors():
    words = ["liver", "ménière", "squamous_cell", "nan", "0.5", '"', "#", "42"]
    matrix = np.random.default_rng(0).normal(size=(len(words), 20)).astype(np.float32)
    return WordVectors(words, matrix, np.arange(len(words), 0, -1))


def saved(folder, content, name="vectors.txt"):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("packing", ["plain", "gzip", "zip"])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_reads_back(tmp_path, vectors, format, packing):
    paths = write_vectors(vectors, tmp_path, format)
    assert sorted(tmp_path.iterdir()) == sorted(paths)
    contents = {path.name: path.read_bytes() for path in paths}
    if packing == "gzip":
        (tmp_path / "gz").mkdir()
        paths = [saved(tmp_path / "gz", gzip.compress(data), f"{name}.gz") for name, data in contents.items()]
    elif packing == "zip":
        paths = [zipped(tmp_path / "all.zip", {**contents, "README.txt": "x", "__MACOSX/._vectors": "x"})]
    for path in paths:
        read = read_vectors(path)
        assert read.words == vectors.words
        assert read.matrix.dtype == np.float32
        np.testing.assert_allclose(read.matrix, vectors.matrix, atol=1e-6, rtol=0)
        assert (read.counts.tolist() == vectors.counts.tolist()) if format == "parquet" else read.counts is None


@given(MATRICES, st.sampled_from(FORMATS), st.data())
def test_any_vectors_read_back(tmp_path_factory, matrix, format, data):
    word = st.text(st.characters(categories=["L", "Nd", "P"]), min_size=1, max_size=8)
    words = data.draw(st.lists(word, min_size=len(matrix), max_size=len(matrix), unique=True))
    read = read_vectors(write_vectors(WordVectors(words, matrix), tmp_path_factory.mktemp("any"), format)[0])
    assert read.words == words
    np.testing.assert_allclose(read.matrix, matrix, atol=1e-6)


@given(MATRICES)
def test_numbers_are_written_as_printf_writes_them(matrix):
    stream = io.BytesIO()
    text_format.write_lines(stream, None, matrix)
    assert stream.getvalue().decode() == "".join(" ".join(f"{x:.6f}" for x in row) + "\n" for row in matrix.tolist())


@pytest.mark.parametrize("format", ["glove", "word2vec", "word2vec-binary"])
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_gensim_loads_what_we_write(tmp_path, vectors, format):
    spaced = WordVectors(["fish oil", *vectors.words[1:]], vectors.matrix)
    (path,) = write_vectors(spaced, tmp_path, format)
    loaded = gensim().KeyedVectors.load_word2vec_format(
        str(path), binary="binary" in format, no_header=format == "glove"
    )
    assert loaded.index_to_key == ["fish_oil", *vectors.words[1:]]
    np.testing.assert_allclose(loaded.vectors, vectors.matrix, atol=1e-6)


@pytest.mark.parametrize(("binary", "header"), [(True, True), (False, True), (False, False)])
def test_we_load_what_gensim_writes_under_any_name(tmp_path, vectors, binary, header):
    theirs = gensim().KeyedVectors(vectors.dim)
    theirs.add_vectors(vectors.words, vectors.matrix)
    theirs.save_word2vec_format(str(tmp_path / "model"), binary=binary, write_header=header)
    read = read_vectors(tmp_path / "model")
    assert read.words == vectors.words
    np.testing.assert_array_equal(read.matrix, vectors.matrix)


@pytest.mark.parametrize(
    "text",
    [
        "3 3\n" + CLEAN,
        "\ufeff" + CLEAN,
        "\ufeff3 3 \r\n" + CLEAN.replace("\n", " \r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "   "),
        "\n" + CLEAN.replace("\n", "\n\n"),
        CLEAN.rstrip(),
        CLEAN.replace("0.5", "+5E-1"),
        CLEAN + "liver 9.0 9.0 9.0\n",
    ],
)
def test_untidy_files_read_like_clean_ones(tmp_path, text):
    read = read_vectors(saved(tmp_path, text))
    assert (read.words, read.matrix.tolist()) == (["liver", "renal", "lung"], NUMBERS)


@pytest.mark.parametrize("word", ["fish oil", ". . .", "covid 19", "type 2 diabetes", "\u00a0", "\u0085"])
@pytest.mark.parametrize("replaced", ["liver", "lung"])
def test_tokens_may_hold_spaces(tmp_path, word, replaced):
    read = read_vectors(saved(tmp_path, CLEAN.replace(replaced, word)))
    assert word in read.words
    assert read.matrix.tolist() == NUMBERS


@pytest.mark.parametrize("line", [1, 2, 40, 60])
@pytest.mark.parametrize(
    "fault",
    ["x 0.1 0.2", "x", "x 0.1 0.2 0.3 0.4", "x 1 2 3 4", "x y 0.1 0.2", "x 0.1 nan 0.3", "x 0.1 -inf 0.3",
     "x 0.1 1e99 0.3", "x 0.1 0,2 0.3", "x 0.1 0.2 -", "x 0.1 0.2 0.3 y 0.1 0.2 0.3"],
)  # fmt: skip
def test_a_fault_names_its_line(tmp_path, monkeypatch, fault, line):
    monkeypatch.setattr(text_format, "_CHUNK_BYTES", 200)
    lines = [f"w{row} 0.5 0.25 0.75" if row != 10 else "" for row in range(60)]
    lines[line - 1] = fault
    with pytest.raises(InputError, match=f"line {line}:"):
        read_vectors(saved(tmp_path, "\n".join(lines) + "\n"))


@pytest.mark.parametrize("lost", [3, 30, 300])
@pytest.mark.parametrize("format", FORMATS)
def test_a_truncated_file_is_an_error(tmp_path, vectors, format, lost):
    path = write_vectors(vectors, tmp_path, format)[0]
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(InputError, match=r"line \d|vector \d|not a whole Parquet"):
        read_vectors(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no vectors"),
        ("4 3\n" + CLEAN, "ends at line 4"),
        ("3 4\n" + CLEAN, "line 2:"),
        ("Just some prose.\n", "line 1:"),
        ("0.5\t0.25\n0.1\t0.2\n", "no words"),
        (bytes(range(128, 256)), "nor a binary vector file"),
        ("3 99999999999\n" + CLEAN, "cannot have 99,999,999,999 numbers"),
        (b"0 " + b"9" * 30 + b"\nx \0\1", "cannot have"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "fastText model.*load_facebook_vectors"),
        *((pickle.dumps({"liver": [1.0]}, protocol), "pickle.*save_word2vec_format") for protocol in range(6)),
        (bz2.compress(pickle.dumps([])), "pickle"),
        (b"\x93NUMPY\1\0", "NumPy array"),
        ("<!DOCTYPE html>\n<p>404", "web page"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "truncated"),
        (b"PK\x03\x04 and no more", "truncated"),
        (b"1 2\nx " + np.array([1, np.nan], "<f4").tobytes(), "vector 1: .* not finite"),
    ],
)
def test_other_faults_are_input_errors(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_vectors(saved(tmp_path, content))


@pytest.mark.parametrize("compress", [bz2.compress, lzma.compress])
def test_other_compressions_are_read(tmp_path, compress):
    assert read_vectors(saved(tmp_path, compress(CLEAN.encode()))).matrix.tolist() == NUMBERS


@pytest.mark.parametrize("row", [0, 1, 3])
@pytest.mark.parametrize("word", [b"", b" ", b"\t", b"caf\xe9", b"cut\xe2\x80"])
@pytest.mark.parametrize("format", ["glove", "word2vec", "binary", "projector", "parquet"])
def test_a_blank_or_undecodable_word_costs_only_its_row(tmp_path, caplog, format, word, row):
    words, numbers = [b"liver", b"renal", b"lung"], list(NUMBERS)
    words.insert(row, word)
    numbers.insert(row, [0.1, 0.2, 0.3])
    rows = list(zip(words, numbers, strict=True))
    if format == "parquet":
        pq.write_table(pa.table({"word": words, "vector": numbers}), path := tmp_path / "v.parquet")
    elif format == "projector":
        saved(tmp_path, b"".join(word + b"\n" for word in words), "metadata.tsv")
        path = saved(tmp_path, "".join("\t".join(map(str, one)) + "\n" for one in numbers), "vectors.tsv")
    elif format == "binary":
        path = saved(tmp_path, b"4 3\n" + b"".join(w + b" " + np.array(one, "<f4").tobytes() for w, one in rows))
    else:
        lines = b"".join(b"%b %r %r %r\n" % (w, *one) for w, one in rows)
        path = saved(tmp_path, b"4 3\n" * (format == "word2vec") + lines)
    read = read_vectors(path)
    assert (read.words, read.matrix.tolist()) == (["liver", "renal", "lung"], NUMBERS)
    assert "left out 1 of its 4 rows" in caplog.text


def test_a_word_that_ends_in_a_line_break_costs_only_its_row(tmp_path):
    text = "4 3\n" + CLEAN.replace("lung", "end\n 0.1 0.2 0.3\nlung")
    assert read_vectors(saved(tmp_path, text)).matrix.tolist() == NUMBERS


def test_a_zip_of_several_files_needs_a_member(tmp_path):
    archive = zipped(tmp_path / "all.zip", {"a.txt": CLEAN, "more/b.txt": CLEAN.replace("liver", "heart")})
    assert read_vectors(archive / "more/b.txt").words[0] == "heart"
    for path in (archive, archive / "c.txt"):
        with pytest.raises(InputError, match=r"all.zip/a.txt, .*all.zip/more/b.txt"):
            read_vectors(path)


def test_projector_metadata_may_have_columns(tmp_path):
    saved(tmp_path, "word\tcount\r\nfish oil\t3\r\nliver\t2\r\n", "metadata.tsv")
    read = read_vectors(saved(tmp_path, "1\t2\n3\t4\n", "vectors.tsv"))
    assert (read.words, read.matrix.tolist()) == (["fish oil", "liver"], [[1, 2], [3, 4]])


@pytest.mark.parametrize("last", [[0.5], None, [0.5, None]])
def test_a_parquet_fault_names_its_row(tmp_path, last):
    pq.write_table(pa.table({"word": list("abc"), "vector": [[1.0, 2.0], [3.0, 4.0], last]}), tmp_path / "v.parquet")
    with pytest.raises(InputError, match="vector 3:"):
        read_vectors(tmp_path / "v.parquet")


def test_bad_requests_leave_no_file(tmp_path, vectors):
    with pytest.raises(InputError, match="word2vec-binary"):
        write_vectors(vectors, tmp_path, "fasttext")
    with pytest.raises(ValueError, match="non-finite"):
        write_vectors(WordVectors(["x"], np.full((1, 2), np.nan, np.float32)), tmp_path)
    with pytest.raises(InputError, match="no file"):
        read_vectors(tmp_path / "absent.txt")
    assert not list(tmp_path.iterdir())

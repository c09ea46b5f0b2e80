"""MEDLINE, RIS, tar archives and formulas."""

import bz2
import io
import lzma
import tarfile
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.inputs.formats import limits
from reading import records, rejects, write

PROSE = st.lists(st.sampled_from(["AB", "-", "TI  -", "é", "lung", "ER"]), min_size=1, max_size=30).map(
    lambda words: " ".join(["x", *" ".join(words).split()])
)


def wrapped(tag, text, indent):
    return "\n".join(textwrap.wrap(text, 30, initial_indent=f"{tag:<4}- ", subsequent_indent=indent)) + "\n"


def medline(pmid, title, abstract):
    fields = wrapped("TI", title, " " * 6) + wrapped("AB", abstract, " " * 6)
    return (
        f"PMID- {pmid}\nDP  - 1998 Dec\n{fields}FAU - Name, A\nMH  - *Lung/surgery\nJT  - Chest\nAID - 10.1/x [doi]\n"
    )


def ris(pmid, title, abstract):
    fields = wrapped("T1", title, "") + wrapped("N2", abstract, "")
    rest = "KW  - Lung\nPY  - 1998///\nJO  - Chest\nDO  - https://doi.org/10.1/x\nER  -\n"
    return f"TY  - JOUR\nAN  - {pmid}\n{fields}{rest}"


@pytest.mark.parametrize(("name", "form"), [("a.nbib", medline), ("a.txt", medline), ("a.ris", ris), ("a.txt", ris)])
@settings(max_examples=15)
@given(st.lists(st.tuples(PROSE, PROSE), min_size=1, max_size=3), st.sampled_from(["", "\n"]), st.booleans())
def test_each_record_is_a_document(tmp_path_factory, name, form, texts, gap, is_windows):
    texts = (
        [(title.replace(" -", "-"), abstract.replace(" -", "-")) for title, abstract in texts] if form is ris else texts
    )
    text = gap + gap.join(form(number, *pair) for number, pair in enumerate(texts, 1))
    path = write(tmp_path_factory.mktemp("x") / name, "\ufeff" + text.replace("\n", "\r\n") if is_windows else text)
    assert [(one["id"], one["text"], one["labels"], one["metadata"]) for one in records(path, "corpus")] == [
        (
            str(number),
            f"{title}\n{abstract}",
            ["Lung"],
            {"title": title, "journal": "Chest", "year": "1998", "doi": "10.1/x"},
        )
        for number, (title, abstract) in enumerate(texts, 1)
    ]


@pytest.mark.parametrize("form", [medline, ris])
def test_tags_that_a_browser_or_a_word_processor_has_respelt(tmp_path, form):
    text = form(1, "One", "Two words").replace("- ", "– ").replace(" ", "\u00a0")
    assert records(write(tmp_path / "a.txt", text), "corpus")[0]["text"] == "One\nTwo words"


def test_a_file_without_records_and_a_record_past_the_limit(tmp_path, monkeypatch):
    assert rejects(write(tmp_path / "a.ris", "Words."), "corpus") == {None: "has no record that starts with TY"}
    monkeypatch.setattr(limits, "LARGEST_ROW", 200)
    with pytest.raises(InputError, match=r"A record of a\.nbib is larger"):
        records(write(tmp_path / "a.nbib", medline(1, "a", "word " * 99)), "corpus")


def article(body):
    return f'<article xmlns:m="http://www.w3.org/1998/Math/MathML"><body><p>{body}</p></body></article>'


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        (r"<inline-formula><tex-math>\alpha</tex-math></inline-formula>", "where holds"),
        (
            "<disp-formula><label>1</label><m:math><m:mi>x</m:mi><m:mi>y</m:mi></m:math></disp-formula>",
            "where x y holds",
        ),
        ("<inline-formula>CO<sub>2</sub></inline-formula>", "where CO2 holds"),
        ("<inline-graphic/>", "where holds"),
        ('<xref ref-type="bibr">1</xref>', "where holds"),
    ],
)
def test_a_formula_glues_no_words(tmp_path, formula, text):
    assert records(write(tmp_path / "a.nxml", article(f"where{formula}holds")), "corpus")[0]["text"] == text


def write_tar(path, files, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return path


@pytest.mark.parametrize(
    ("name", "mode"), [("a.tar.gz", "w:gz"), ("a.tgz", "w:gz"), ("a.TAR.BZ2", "w:bz2"), ("a.tar", "w")]
)
def test_a_tar_archive_as_pubmed_central_packs_it(tmp_path, name, mode):
    files = {"./PMC2/b.nxml": article("Two."), "PMC2/s1.csv": "dose,n\n1,2", "PMC001xxxxxx/PMC1.xml": article("One.")}
    found = records(write_tar(tmp_path / name, files | {"c.txt": "Three."}, mode), "corpus")
    assert [one["text"] for one in found] == ["Two.", "One.", "Three."]


@pytest.mark.parametrize(("suffix", "module"), [("bz2", bz2), ("xz", lzma)])
def test_other_compressions(tmp_path, suffix, module):
    [record] = records(write(tmp_path / f"a.txt.{suffix}", module.compress(b"Text.")), "corpus")
    assert (record["id"], record["text"]) == ("a", "Text.")


@pytest.mark.parametrize("whole_members", [0, 1])
def test_a_tar_header_with_an_impossible_length_is_refused(tmp_path, whole_members):
    header, record = tarfile.TarInfo("pax"), b"4" * 70 + b" path=a.txt\n"
    header.type, header.size = tarfile.XHDTYPE, len(record)
    before = tarfile.TarInfo("b.txt").tobuf() * whole_members
    with pytest.raises(InputError, match="not a whole tar archive"):
        records(write(tmp_path / "a.tar", before + header.tobuf() + record.ljust(2048, b"\0")), "corpus")


def test_a_tar_archive_that_is_cut_off_or_past_the_limits_is_refused(tmp_path, monkeypatch):
    whole = write_tar(tmp_path / "a.tar", {"a.txt": "One.", "b.txt": "Two."}, "w").read_bytes()
    for size in (600, 1024, 1100):
        with pytest.raises(InputError, match="not a whole tar archive"):
            records(write(tmp_path / "b.tar", whole[:size]), "corpus")
    with pytest.raises(InputError, match="leaves the archive's folder"):
        records(write_tar(tmp_path / "a.tgz", {"../a.txt": "One."}), "corpus")
    monkeypatch.setattr(limits, "_ALWAYS_ALLOWED", 100_000)
    with pytest.raises(InputError, match="expands past the limit"):
        records(write_tar(tmp_path / "a.tgz", {"a.png": "a" * 2_000_000}), "corpus")

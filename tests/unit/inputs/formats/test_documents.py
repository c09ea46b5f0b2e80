"""Articles, pages and archives, and the limits on all input."""

import gzip
import io
import zipfile
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.inputs.discovery import discover
from medlex.inputs.formats import limits
from medlex.inputs.formats.markup import html_text
from medlex.inputs.readers import count_ignored
from reading import records, rejects, write, write_zip

PUBMED = """<?xml version="1.0"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">
<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID Version="1">12</PMID><Article>
  <Journal><JournalIssue><PubDate><MedlineDate>1998 Dec</MedlineDate></PubDate></JournalIssue>
  <Title>Chest</Title></Journal><ArticleTitle>On <i>S. aureus</i>.</ArticleTitle>
  <Abstract><AbstractText Label="AIM">CO<sub>2</sub> rose.</AbstractText><AbstractText>It fell.</AbstractText>
  <CopyrightInformation>Ours</CopyrightInformation></Abstract></Article>
  <CommentsCorrectionsList><CommentsCorrections><PMID>99</PMID></CommentsCorrections></CommentsCorrectionsList>
  <MeshHeadingList><MeshHeading><DescriptorName>Lung</DescriptorName><QualifierName>x</QualifierName></MeshHeading>
  </MeshHeadingList></MedlineCitation></PubmedArticle>
<PubmedArticle><MedlineCitation><PMID>13</PMID></MedlineCitation></PubmedArticle></PubmedArticleSet>"""
JATS = """<article><front><article-meta><article-id pub-id-type="pmc">77</article-id>
  <title-group><article-title>TNF&alpha;</article-title></title-group><abstract><p>Short.</p></abstract>
  <kwd-group><kwd>gut</kwd></kwd-group></article-meta></front>
<body><sec><label>1</label><title>Aim</title><p>It <italic>is</italic> known<xref ref-type="bibr">12</xref>.</p>
  <fig><label>Figure 1</label><caption><p>A scan.</p></caption></fig></sec></body>
<back><ref-list><ref><article-title>Other</article-title></ref></ref-list></back></article>"""
DOCTYPE = '<!DOCTYPE article PUBLIC "-//NLM//DTD JATS//EN" "jats.dtd">'
PARAGRAPHS = [f"The {organ} is seen well on this scan, and it lies where it should. " * 3 for organ in ("gut", "liver")]
PAGE = f"""<!doctype html><title>Scans</title><script>var menu;</script><nav><a href="/">Home</a></nav>
<article><p>{PARAGRAPHS[0]}<p>{PARAGRAPHS[1]}</article><footer>Cookies</footer>"""


def test_pubmed(tmp_path):
    path = write(tmp_path / "a.xml.gz", gzip.compress(PUBMED.encode()))
    [record] = records(path, "corpus")
    assert (record["id"], record["text"], record["labels"]) == ("12", "On S. aureus.\nCO2 rose.\nIt fell.", ["Lung"])
    assert record["metadata"] == {"journal": "Chest", "title": "On S. aureus.", "year": "1998"}
    assert rejects(path, "corpus") == {11: "has no text"}


@pytest.mark.parametrize("text", [JATS, f"<pmc-articleset>{JATS}</pmc-articleset>"])
def test_jats(tmp_path, text):
    [record] = records(write(tmp_path / "a.nxml", DOCTYPE + text), "corpus")
    assert (record["id"], record["labels"]) == ("PMC77", ["gut"])
    assert record["text"] == "TNFα\nShort.\nAim\nIt is known.\nA scan."


def test_a_page_gives_its_main_text(tmp_path):
    write(tmp_path / "site/scan.html", PAGE)
    write(tmp_path / "site/short.htm", "<p>A <b>short</b> note.</p><p>No more.</p>")
    page, short = records(tmp_path, "corpus")
    assert (page["id"], page["metadata"]) == ("site/scan", {"title": "Scans"})
    assert page["text"] == "\n".join(map(str.strip, PARAGRAPHS))
    assert short["text"].split() == ["A", "short", "note.", "No", "more."]


@given(st.lists(st.lists(st.tuples(st.text("ab<&é", min_size=1), st.sampled_from(["b", "span", "a"])), min_size=1)))
def test_inline_tags_never_split_a_word_and_blocks_never_join_two(blocks):
    html = "".join(f"<div>{''.join(f'<{t}>{escape(w)}</{t}><!-- x -->' for w, t in block)}</div>" for block in blocks)
    assert html_text(html) == "\n".join("".join(word for word, _ in block) for block in blocks)


def test_an_archive_reads_as_its_folder_does(tmp_path):
    files = {"a.xml": PUBMED, "b/c.nxml": DOCTYPE + JATS, "b/d.txt": "Text.", "e.tsv": "id\ttext\n01\tRow.\n"}
    files |= {"f.html": PAGE, "g.json": '[{"text": "Object."}]', "h.png": "", "__MACOSX/b/._d.txt": "\0\0"}
    files["i.zip"] = write_zip(io.BytesIO(), {"j.txt.gz": gzip.compress(b"Inner.")}).getvalue()
    for name, text in files.items():
        write(tmp_path / "in" / name, text)
    archive = write_zip(tmp_path / "all.zip", files)
    assert records(archive, "corpus") == records(tmp_path / "in", "corpus")
    assert len(records(archive, "corpus")) == 7
    assert count_ignored(discover([archive])[0][0], "corpus") == 1


@pytest.mark.parametrize("declaration", ['"EXPANDED"', 'SYSTEM "note.dat"'])
def test_entities_are_never_resolved(tmp_path, declaration):
    write(tmp_path / "note.dat", "EXPANDED")
    path = write(tmp_path / "a.xml", f"<!DOCTYPE article [<!ENTITY alpha {declaration}>]>{JATS}")
    with pytest.raises(InputError, match=r"a\.xml declares XML entities"):
        records(path, "corpus")


def test_no_dtd_is_loaded_and_an_unknown_entity_loses_nothing_silently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "jats.dtd", '<!ENTITY own "EXPANDED">')
    for start in (DOCTYPE, ""):
        path = write(tmp_path / "a.xml", start + JATS.replace("&alpha;", "&own;"))
        assert list(rejects(path, "corpus").values()) == ["uses an XML entity, and those are never resolved"]
    with pytest.raises(InputError, match="line 2 uses an XML entity"):
        records(write(tmp_path / "a.xml", f"<pmc-articleset>{JATS}{JATS}</pmc-articleset>"), "corpus")


@pytest.mark.parametrize("depth", [250, 100_000])
@pytest.mark.parametrize("name", ["a.xml", "a.html"])
def test_deep_nesting_is_refused(tmp_path, name, depth):
    path = write(tmp_path / name, f"<article><body>{'<div>' * depth}x{'</div>' * depth}</body></article>")
    assert list(rejects(path, "corpus").values()) == ["is nested deeper than the limit of 200 levels"]


@pytest.mark.parametrize("name", ["../a.txt", "/a.txt", "b/../../a.txt", "..\\a.txt", "C:\\a.txt"])
def test_a_path_that_leaves_its_archive_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="leaves the archive's folder"):
        records(write_zip(tmp_path / "a.zip", {name: "Text."}), "corpus")
    assert [path.name for path in tmp_path.iterdir()] == ["a.zip"]


def test_expansion_is_limited_also_over_nested_archives(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "_ALWAYS_ALLOWED", 1_500_000)
    inner = write_zip(io.BytesIO(), {"a.txt": "a " * 500_000}).getvalue()
    assert records(write_zip(tmp_path / "one.zip", {"1.zip": inner}), "corpus")
    for path in (
        write_zip(tmp_path / "two.zip", {"1.zip": inner, "2.zip": inner}),
        write_zip(tmp_path / "a.xlsx", {"a.xml": "a" * 2_000_000}),
        write(tmp_path / "a.jsonl.gz", gzip.compress(b" " * 2_000_000)),
    ):
        with pytest.raises(InputError, match="expands past the limit"):
            records(path, "corpus")
    inner = b"Text."
    for name in ("a.txt", "b.zip", "c.zip", "d.zip"):
        inner = write_zip(io.BytesIO(), {name: inner}).getvalue()
    with pytest.raises(InputError, match="3 archives deep"):
        records(write(tmp_path / "deep.zip", inner), "corpus")


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.jsonl", '{"text": "%s"}'),
        ("a.json", '[{"text": "%s"}]'),
        ("a.csv", 'id,text\n1,"%s"'),
        ("a.txt", "%s"),
        ("a.html", "<p>%s"),
        ("a.xml", "<article><body>%s</body></article>"),
    ],
)
def test_a_document_past_the_limit_is_refused(tmp_path, monkeypatch, name, form):
    for limit in ("LARGEST_ROW", "LARGEST_PAGE", "LARGEST_WHOLE"):
        monkeypatch.setattr(limits, limit, limits.MIB)
    text = ("a" * 999 + ("\n" if name == "a.csv" else " ")) * 1100
    with pytest.raises(InputError, match="larger than the limit of 1 MiB"):
        records(write(tmp_path / name, form % text), "corpus")


def test_a_damaged_member_is_an_error(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.txt", "Some text.")
    with pytest.raises(InputError, match=r"a\.zip/a\.txt is not a whole file"):
        records(write(tmp_path / "a.zip", (tmp_path / "a.zip").read_bytes().replace(b"Some", b"Same")), "corpus")


SAMPLES = {"a.xml": PUBMED.encode(), "a.nxml": (DOCTYPE + JATS).encode(), "a.csv": b'id;text\r\n1;"a\r\nb"\r\n2;c'}
SAMPLES |= {"a.json": b'{"rows": [{"text": "a"}, {"id": 1.0, "text": ["b"]}]}'}
SAMPLES["a.zip"] = write_zip(io.BytesIO(), {zipfile.ZipInfo(name): data for name, data in SAMPLES.items()}).getvalue()


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_a_damaged_file_gives_rows_or_a_message_and_never_a_crash(tmp_path_factory, name, data):
    whole = SAMPLES[name]
    at = len(whole) - data.draw(st.integers(0, len(whole)))
    damaged = whole[:at] + data.draw(st.binary(max_size=2)) + whole[at + data.draw(st.sampled_from([1, 2, 9999])) :]
    try:
        assert all(record["text"] for record in records(write(tmp_path_factory.mktemp("x") / name, damaged), "corpus"))
    except InputError as error:
        assert name in error.cause

import csv
import gzip
import io
import json
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.sources.discovery import discover
from medlex.sources.readers import READERS
from medlex.sources.records import InputSettings, Layout
from support import write_jsonl

ROWS = [
    {"id": "007", "stem": 'A man says "ouch", twice;\nthen rests.', "topic": "pain"},
    {"id": "1.10", "stem": "A naïve girl, 7.", "topic": ""},
]


def records(path, kind="items", **settings):
    layout = Layout(kind, InputSettings(**settings))
    rows = [found for source in discover([path])[0] for found in READERS[source.format](source, layout)]
    layout.require(rows[0][1], str(path))
    read = [layout.record(row, where) for where, row in rows]
    return [record and {key: value for key, value in record.items() if key != "source"} for record in read]


def as_csv(rows, header=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header or list(rows[0]), *(row.values() for row in rows)])
    return text.getvalue()


@pytest.fixture
def clean(tmp_path):
    return records(write_jsonl(tmp_path / "clean.jsonl", ROWS))


def test_ids_are_text_and_other_columns_are_kept(clean):
    assert [(r["id"], r["text"], r["metadata"]) for r in clean] == [
        ("007", ROWS[0]["stem"], {"topic": "pain"}),
        ("1.10", ROWS[1]["stem"], {}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        as_csv(ROWS),
        as_csv(ROWS, delimiter=";"),
        as_csv(ROWS, delimiter="\t", lineterminator="\n"),
        "\ufeffsep=;\r\n" + as_csv(ROWS, delimiter=";"),
        "Question,,\nExported today, by the office\n,,\n\n" + as_csv(ROWS) + ",,\n\n",
        as_csv(ROWS, [" Item ID ", "STEM", "Topic"], quoting=csv.QUOTE_ALL),
        as_csv(ROWS[:1]) + as_csv(ROWS[1:]),
    ],
)
def test_a_csv_as_people_save_it_reads_like_clean_json_lines(tmp_path, clean, text):
    (tmp_path / "bank.CSV").write_bytes(text.encode())
    assert records(tmp_path / "bank.CSV") == clean


def test_gzip_parquet_and_a_named_encoding_read_alike(tmp_path, clean):
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress((tmp_path / "clean.jsonl").read_bytes()))
    pq.write_table(pa.Table.from_pylist(ROWS), tmp_path / "a.parquet")
    (tmp_path / "a.csv").write_bytes(as_csv(ROWS).encode("cp1252"))
    assert records(tmp_path / "a.jsonl.gz") == records(tmp_path / "a.parquet") == clean
    assert records(tmp_path / "a.csv", encoding="cp1252") == clean
    with pytest.raises(InputError, match=r"a\.csv is not utf-8.*--encoding"):
        records(tmp_path / "a.csv")


CELL = st.text('ab ,;"\n\t|é=', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=5), st.sampled_from(",;\t|"), st.booleans())
def test_any_cells_survive_any_separator(tmp_path_factory, cells, separator, title):
    path = tmp_path_factory.mktemp("csv") / "bank.csv"
    rows = [{"id": one, "stem": other} for one, other in cells]
    path.write_bytes((("Spring bank\n\n" if title else "") + as_csv(rows, delimiter=separator)).encode())
    assert [(record["id"], record["text"]) for record in records(path)] == cells


def test_numeric_ids_keep_their_digits(tmp_path):
    lines = [f'{{"id": {number}, "text": "x"}}' for number in ("7", "1.10", "8.0", "12345678901234567890123")]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert [r["id"] for r in records(tmp_path / "a.jsonl")] == ["7", "1.10", "8", "12345678901234567890123"]


def test_with_no_id_an_edit_makes_another_item(tmp_path):
    rows = [{"question": "Why?", "answer": answer} for answer in "AAB"]
    first, same, edited = records(write_jsonl(tmp_path / "a.jsonl", rows))
    assert first["id"] == first["content_hash"] == same["id"] != edited["id"]
    assert first["text_hash"] == edited["text_hash"]


@pytest.mark.parametrize(
    "columns",
    [
        {"options": {"A": "yes", "B": "no"}, "labels": ["x", "y"]},
        {"options": "['yes' 'no']", "labels": "['x'\n 'y']"},
        {"choices": {"text": ["yes", "no"], "label": ["A", "B"]}, "labels": "x;y;"},
        {"options": [{"key": "A", "value": "yes"}, {"key": "B", "value": "no"}], "labels": ["x", "y"]},
        {"choices": ["yes", "no"], "tags": "x; y"},
        {"options": '{"A": "yes", "B": "no"}', "labels": "['x', 'y']"},
        {"Option A": "yes", "Option B": "no", "Option C": "", "Labels": "x|y"},
    ],
)
def test_options_and_labels_in_their_usual_forms(tmp_path, columns):
    [record] = records(write_jsonl(tmp_path / "a.jsonl", [{"stem": "Why?", **columns}]))
    assert (record["options"], record["labels"], record["metadata"]) == ({"A": "yes", "B": "no"}, ["x", "y"], {})


def test_a_blank_option_keeps_its_letter(tmp_path):
    [record] = records(write_jsonl(tmp_path / "a.jsonl", [{"stem": "Why?", "options": ["a", "", "c"]}]))
    assert record["options"] == {"A": "a", "C": "c"}


def test_a_table_that_excel_saved_as_text_is_a_table(tmp_path, clean):
    (tmp_path / "bank.txt").write_bytes(as_csv(ROWS, delimiter="\t").encode())
    assert records(tmp_path / "bank.txt") == clean


@given(st.lists(st.sampled_from(["ab", "cde", " ", "\n"]), min_size=1).map(" ".join).filter(str.strip))
def test_a_long_document_is_cut_between_words_and_loses_none(text):
    layout = Layout("corpus", InputSettings())
    with mock.patch("medlex.sources.records.LONGEST_TEXT", 8):
        parts = list(layout.parts(layout.record({"id": "a", "text": text}, "here")))
    assert [word for part in parts for word in part["text"].split()] == text.split()
    assert len({part["id"] for part in parts}) == len(parts)
    assert max(len(part["text"]) for part in parts) <= 8


def test_outputs_and_notes_are_not_input_and_like_names_stay_apart(tmp_path):
    names = ["x/1.txt", "y/1.txt", "y/README.md", "x/o/vectors.50d.txt", "x/o/findings.csv", "x/o/review.xlsx"]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("text")
    for paths in ([tmp_path / "x", tmp_path / "y"], [f"{tmp_path}/*/*"]):
        assert [source.label for source in discover(paths)[0]] == names[:2]


def test_flags_name_other_columns(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"Nr": "01", "Full Case": "Why?", "id": "x", "text": "y"}])
    [record] = records(path, text_column="full case", id_column="NR")
    assert (record["id"], record["text"], record["metadata"]) == ("01", "Why?", {"id": "x", "text": "y"})


def test_a_folder_of_text_files(tmp_path):
    (tmp_path / "chest").mkdir()
    for name in ("chest/007.txt", "b.txt", "README.txt", ".hidden.txt", "scan.png"):
        (tmp_path / name).write_text(f"in {name}")
    assert [(r["id"], r["text"]) for r in records(tmp_path, "corpus")] == [
        ("b", "in b.txt"),
        ("chest/007", "in chest/007.txt"),
    ]
    assert discover([tmp_path])[1] == [tmp_path / "scan.png"]
    assert [source.label for source in discover([f"{tmp_path}/*/*.txt"])[0]] == ["chest/007.txt"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.jsonl", '{"stem": "x"}\n{"stem": "SECRET', "line 2 is not a JSON object"),
        ("a.jsonl", json.dumps({"stem": "SECRET \ud800"}), "line 1 holds text that is not valid Unicode"),
        ("a.jsonl", '{"question": "SECRET", "text": "SECRET"}', "both 'question' and 'text'.*--text-column"),
        ("a.jsonl", '{"stem": "SECRET", "Stem": "SECRET"}', "two columns named 'stem'"),
        ("a.csv", "id,words\n1,SECRET\n", "no column for the text.*id, words.*--text-column"),
        ("a.csv", "1,A SECRET stem with no header above it\n2,SECRET\n", "no header row"),
        ("a.csv", "id,stem\n1,fine\n2,SECRET, unquoted\n", "line 3 has 3 cells"),
        ("a.csv", 'id,stem\n1,"SECRET\n2,more\n', "line 2 has a quote that is not closed"),
        ("a.csv", "pmid,type,words\n1,Vignette,SECRET\n", "no column for the text.*pmid, type, words"),
        ("a.csv", "id,stem,key\n1,A man\nhas a SECRET,A\n", "line 3 has too few cells"),
        ("a.parquet", "SECRET", "not a whole Parquet file"),
        ("a.jsonl.gz", "SECRET", "not a whole gzip file"),
        ("a.docx", "SECRET", "no format that medlex reads"),
    ],
)
def test_bad_files_name_their_cause_and_quote_no_item(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message) as error:
        records(tmp_path / name)
    assert "SECRET" not in str(error.value)

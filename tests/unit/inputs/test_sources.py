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
from medlex.inputs.columns import Layout
from medlex.inputs.discovery import discover
from medlex.inputs.records import make_record, split_long
from medlex.inputs.rows import Place
from medlex.inputs.settings import InputSettings
from reading import records, rejects
from support import write_jsonl

ROWS = [
    {"id": "007", "stem": 'A man says "ouch", twice;\nthen rests.', "topic": "pain"},
    {"id": "1.10", "stem": "A naïve girl, 7.", "topic": ""},
]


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
        {"A": "yes", "B": "no", "labels": "x|y"},
        {"option_b": "no", "option_a": "yes", "labels": "x|y"},
        {"Option A": "yes", "Option B": "no", "Option C": "", "Labels": "x|y"},
    ],
)
def test_options_and_labels_in_their_usual_forms(tmp_path, columns):
    [record] = records(write_jsonl(tmp_path / "a.jsonl", [{"stem": "Why?", **columns}]))
    assert (record["options"], record["labels"], record["metadata"]) == ({"A": "yes", "B": "no"}, ["x", "y"], {})
    assert list(record["options"]) == ["A", "B"]


def test_a_blank_option_keeps_its_letter(tmp_path):
    [record] = records(write_jsonl(tmp_path / "a.jsonl", [{"stem": "Why?", "options": ["a", "", "c"]}]))
    assert record["options"] == {"A": "a", "C": "c"}


def test_a_table_that_excel_saved_as_text_is_a_table(tmp_path, clean):
    (tmp_path / "bank.txt").write_bytes(as_csv(ROWS, delimiter="\t").encode())
    assert records(tmp_path / "bank.txt") == clean


@given(st.lists(st.sampled_from(["ab", "cde", " ", "\n"]), min_size=1).map(" ".join).filter(str.strip))
def test_a_long_document_is_cut_between_words_and_loses_none(text):
    layout = Layout("corpus", InputSettings())
    with mock.patch("medlex.inputs.records.LONGEST_TEXT", 8):
        parts = list(split_long(make_record({"id": "a", "text": text}, Place("here"), layout)))
    assert [word for part in parts for word in part.text.split()] == text.split()
    assert len({part.id for part in parts}) == len(parts)
    assert max(len(part.text) for part in parts) <= 8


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
    for name in ("chest/007.txt", "b.TXT", "README.txt", ".hidden.txt", "scan.png"):
        (tmp_path / name).write_text(f"in {name}")
    assert [(r["id"], r["text"]) for r in records(tmp_path, "corpus")] == [
        ("b", "in b.TXT"),
        ("chest/007", "in chest/007.txt"),
    ]
    assert discover([tmp_path])[1] == ["scan.png"]
    assert [source.label for source in discover([f"{tmp_path}/*/*.txt"])[0]] == ["chest/007.txt"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", '[{"stem": "x"},\n{"stem": "SECRET', "not valid JSON at line 2"),
        ("a.json", '{"rows": [{"words": "SECRET"}]}', "no column for the text.*words"),
        ("a.json", "[]", "is empty"),
        ("a.csv", "id,stem,Stem\n1,SECRET,SECRET", "has 'Stem' twice"),
        ("a.csv", "i\0d\0,\0s\0t\0e\0m\0", "not utf-8 text.*--encoding"),
        ("a.xlsx", "SECRET", "not an xlsx workbook"),
        ("a.zip", "SECRET", "not a whole zip archive"),
        ("a.jsonl", '{"question": "SECRET", "text": "SECRET"}', "both 'question' and 'text'.*--text-column"),
        ("a.jsonl", '{"stem": "SECRET", "Stem": "SECRET"}', "two columns named 'stem'"),
        ("a.csv", "id,words\n1,SECRET\n", "no column for the text.*id, words.*--text-column"),
        ("a.csv", "1,A SECRET stem with no header above it\n2,SECRET\n", "no header row"),
        ("a.csv", 'id,stem\n1,"SECRET\n2,more\n', "line 2 has a quote that is not closed"),
        ("a.csv", "pmid,type,words\n1,Vignette,SECRET\n", "no column for the text.*pmid, type, words"),
        ("a.parquet", "SECRET", "not a whole Parquet file"),
        ("a.jsonl.gz", "SECRET", "not a whole gzip file"),
        ("a.docx", "SECRET", "not a Word document"),
        ("a.tar", "SECRET", "not a whole tar archive"),
        ("a.csv.bz2", "SECRET", "not a whole bz2 file"),
        ("a.pdf", "SECRET", "no format that medlex reads"),
    ],
)
def test_bad_files_name_their_cause_and_quote_no_item(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message) as error:
        records(tmp_path / name)
    assert "SECRET" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "text", "kept", "expected"),
    [
        ("a.jsonl", '[1]\n{"stem": "x"}\n\n{"stem": "SECRET', "x", {1: "not a JSON object", 4: "not a JSON object"}),
        ("a.jsonl", '{"stem": "SECRET \\ud800"}\n{"stem": "x"},', "x", {1: "not valid Unicode"}),
        ("a.jsonl", '{"stem": {"a": "SECRET"}}\n{"stem": "x"}\n{"id": 3}', "x", {1: "nested object", 3: "no text"}),
        (
            "a.jsonl",
            "".join(f'{{"stem": "SECRET", "a": {"[" * n}{"]" * n}}}\n' for n in (300, 9999)),
            "",
            {1: "200", 2: "200"},
        ),
        ("a.jsonl", json.dumps({"stem": "SECRET " * 80_000}), "", {1: "500,000 characters"}),
        ("a.json", '[\n {"stem": "x"},\n 5,\n {\n  "stem": ""\n }\n]', "x", {3: "not a JSON object", 4: "no text"}),
        ("a.csv", 'Title\nid,stem\n1,"x\n"\n2,SECRET, unquoted\n3,y', "xy", {5: "more cells"}),
        ("a.csv", 'id,stem\n1,"a "SECRET" b"\n2,x', "x", {2: "not doubled"}),
        ("a.csv", "id,stem,key\n1,A man\nis ill\nand SECRET,A\n2,x", "x", dict.fromkeys((2, 3, 4), "line break")),
        ("a.csv", "id,stem\n1,A man\nhas a SECRET\n2,x\n", "x", dict.fromkeys((2, 3), "line break")),
        ("a.csv", "id,stem\n1,x\n\nTotal: 1 item\n", "x", {4: "no text"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_row_is_rejected_with_its_line_and_the_rest_is_read(tmp_path, name, text, kept, expected):
    (tmp_path / name).write_text(text)
    found = rejects(tmp_path / name)
    assert [record["text"] for record in records(tmp_path / name)] == list(kept)
    assert found.keys() == expected.keys()
    assert all(part in found[line] and "SECRET" not in found[line] for line, part in expected.items())


@given(
    st.lists(st.text('ab"\\{}[],:\n é\u2028', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4),
    st.sampled_from([None, 0, 2]),
    st.sampled_from(["array", "within", "by id", "one after another"]),
    st.sampled_from(["a.json", "a.JSON"]),
)
def test_json_in_any_usual_shape_gives_the_same_rows(tmp_path_factory, texts, indent, shape, name):
    rows = [{"id": f"0{at}", "stem": text, "tags": ["x"]} for at, text in enumerate(texts)]
    values = {
        "array": [rows],
        "within": [{"title": "Spring", "count": len(rows), "questions": rows}],
        "by id": [{row["id"]: {"stem": row["stem"], "tags": ["x"]} for row in rows}],
        "one after another": rows,
    }[shape]
    folder = tmp_path_factory.mktemp("json")
    (folder / name).write_text("\n".join(json.dumps(value, indent=indent, ensure_ascii=False) for value in values))
    assert records(folder / name) == records(write_jsonl(folder / "clean.jsonl", rows))


def test_one_column_needs_no_quotes_around_commas(tmp_path):
    (tmp_path / "a.csv").write_text('Stem\nA man, 45, coughs.\n"She rests; he runs."\n')
    assert [r["text"] for r in records(tmp_path / "a.csv")] == ["A man, 45, coughs.", "She rests; he runs."]


@pytest.mark.parametrize(
    ("row", "metadata"),
    [
        ({"Vignette": "A man, 45, coughs.", "Question": "Why?"}, {}),
        ({"Stem": "A man, 45, coughs.", "Lead-in": "Why?"}, {}),
        ({"scenario": "Case 12", "stem": "A man, 45, coughs.\nWhy?"}, {"scenario": "Case 12"}),
        ({"stem": "<p>A <b>m</b>an,\n45,&nbsp;coughs.</p><p>Why?</p>"}, {}),
        ({"stem": "A man, 45, coughs.\rWhy?", "metadata": {"Sex": "M", "id": 4}}, {"sex": "M", "metadata_id": "4"}),
    ],
)
def test_a_stem_comes_out_whole_and_plain(tmp_path, row, metadata):
    [record] = records(write_jsonl(tmp_path / "a.jsonl", [row]))
    assert (record["text"], record["metadata"]) == ("A man, 45, coughs.\nWhy?", metadata)


def test_signs_in_a_stem_are_not_tags(tmp_path):
    stems = {"a<b and c>d & e": "a<b and c>d & e", "pH <normal, 10<sup>9</sup>/L\nWhy?": "pH <normal, 10^9/L\nWhy?"}
    stems |= {typed: typed for typed in ("<b>A</b> <script>x</script>", "A <img src=x onerror=f()> &amp; B")}
    found = records(write_jsonl(tmp_path / "a.jsonl", [{"stem": stem} for stem in stems]))
    assert [record["text"] for record in found] == list(stems.values())

"""Spreadsheets, and the small files that users edit: the returned workbook, word lists and config."""

import datetime

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from medlex.audit.review.answer_files import read_answer_sheets
from medlex.config import load_config
from medlex.core.errors import InputError
from medlex.core.wordlists import ListEdit, load_list
from reading import records, rejects, write
from support import write_jsonl


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False, "default_date_format": "dd/mm/yyyy"}) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if title == "Hidden":
                sheet.hide()
    return path


CELL = st.text('ab ,;"\r\n=é<&7', min_size=1).map(str.strip).filter(bool)


@settings(max_examples=25)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.integers(0, 3), st.integers(0, 2))
def test_a_sheet_reads_like_clean_json_lines_wherever_its_table_stands(tmp_path_factory, cells, above, left):
    folder = tmp_path_factory.mktemp("xlsx")
    rows = [*[["Spring bank"], [], ["Question"]][:above], [" Item ID", "STEM "], *cells[:1], [], *cells[1:]]
    path = workbook(folder / "a.xlsx", Bank=[[None] * left + list(row) for row in rows])
    assert records(path) == records(write_jsonl(folder / "a.jsonl", [{"id": a, "stem": b} for a, b in cells]))


def test_cells_are_read_as_they_are_shown(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "vignette", "question", "age", "written"])
        sheet.write_column(1, 0, [7, 8, 9], book.add_format({"num_format": "000"}))
        sheet.merge_range(1, 1, 2, 1, "A woman coughs.")
        sheet.write(1, 2, "Why?")
        sheet.write_formula(2, 2, '="Wh"&"at?"', None, "What?")
        sheet.write_formula(3, 2, "=NA()", None, "#N/A")
        sheet.write_column(1, 3, [45.0, 0.1 + 0.2])
        sheet.write(1, 4, datetime.date(2024, 2, 1), book.add_format({"num_format": "dd/mm/yyyy"}))
    assert [(record["id"], record["text"], record["metadata"]) for record in records(tmp_path / "a.xlsx")] == [
        ("007", "A woman coughs.\nWhy?", {"age": "45", "written": "2024-02-01"}),
        ("008", "A woman coughs.\nWhat?", {"age": "0.3"}),
    ]
    assert rejects(tmp_path / "a.xlsx") == {4: "has no text"}


def test_every_visible_table_is_read_unless_a_sheet_is_named(tmp_path):
    notes = [["Column", "Meaning"], ["stem", "The case"], ["age", "In years"]]
    tables = {"One": [["id", "stem"], [1, "a"]], "Hidden": [["id", "stem"], [2, "b"]], "Two": [["stem"], ["c"]]}
    path = workbook(tmp_path / "a.xlsx", Notes=notes, Empty=[], **tables)
    assert [record["text"] for record in records(path)] == ["a", "c"]
    assert [record["text"] for record in records(path, sheet="hidden")] == ["b"]
    with pytest.raises(InputError, match=r"no sheet 'Three'.*Notes, Empty, One"):
        records(path, sheet="Three")
    with pytest.raises(InputError, match=r"sheet 'One' has no column for the text.*id, words"):
        records(workbook(path, One=[["id", "words"], [1, "a"]]))


FIRST, SECOND = "F0123456789ab", "Fba9876543210"


def test_verdicts_come_back_from_a_rearranged_sheet_or_from_csv(tmp_path):
    rows = [
        ["Review"],
        [],
        ["Notes", " Finding ID", "VERDICT"],
        ["=ok", FIRST.lower(), " Justified "],
        [],
        ["", SECOND],
    ]
    text = "\ufeff" + "\r\n".join(";".join(row) for row in rows)
    for path in (workbook(tmp_path / "a.xlsx", Findings=rows), write(tmp_path / "a.csv", text)):
        typed = {identity: row.answer for identity, row in read_answer_sheets(path).answers.items()}
        assert {identity: (one.decision.verdict, one.note) for identity, one in typed.items()} == {
            FIRST: ("clinically justified", "=ok"),
            SECOND: (None, None),
        }
    with pytest.raises(InputError, match="row 4: 'maybe' is not a verdict"):
        read_answer_sheets(write(tmp_path / "a.csv", text.replace("Justified", "maybe")))
    with pytest.raises(InputError, match="two columns named verdict"):
        read_answer_sheets(workbook(tmp_path / "a.xlsx", Findings=[["finding_id", "verdict", "Verdict"], [FIRST]]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\ufeffWine\r\n\r\nterm # a comment\r\n Crohn’s  disease "),
        ("a.txt", "- wine\n2. term\n• “Crohn's disease”"),
        ("a.txt", "wine | term; crohn's\u00a0disease"),
        ("a.csv", "wine\nterm\ncrohn's disease\n"),
        ("a.csv", "Our list\n\nWord\nwine\nterm\ncrohn's disease\n"),
        ("a.csv", 'sep=;\nOur list;\nNote;Term\n"red; white";wine\n;term\n;\nsee above;crohn\'s disease\n'),
    ],
)
def test_a_word_list_as_people_save_it(tmp_path, name, text):
    edit = ListEdit(replace=write(tmp_path / name, text))
    assert load_list("medlex.text", "stop_words", edit) == {"wine", "term", "crohn's disease"}


def test_a_workbook_where_text_is_wanted_is_named_as_the_cause(tmp_path):
    with pytest.raises(InputError, match=r"a\.xlsx is not plain text.*CSV"):
        load_list("medlex.text", "stop_words", ListEdit(extend=workbook(tmp_path / "a.xlsx", Words=[["wine"]])))


def test_config_as_people_save_it(tmp_path):
    text = '\ufeff[embed]\r\ndims = 50\r\n\r\n[audit]\r\nattributes = "school"\r\n'
    config = load_config(write(tmp_path / "a.toml", text), {})
    assert (config.embed.dims, config.audit.attributes) == ((50,), ("school",))


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("preset = “paper”", "straight quotes"),
        ("preset = paper\n", "double quotes"),
        ("synthetic = True", "lower case"),
        ('[audit]\nrates = "C:\\Users\\rates.csv"\n', "single quotes"),
        ("[input]\nmax_rejected = 0,2\n", "like 0.05"),
        ("[input]\nText-Column = 'a'", "Did you mean 'text_column'"),
        ("text_column = 'a'", "Did you mean 'input.text_column'"),
    ],
)
def test_a_slip_in_the_config_is_named(tmp_path, text, remedy):
    with pytest.raises(InputError, match=remedy):
        load_config(write(tmp_path / "a.toml", text), {})

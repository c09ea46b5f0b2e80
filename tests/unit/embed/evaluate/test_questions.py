import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.embed.evaluate.analogies import Analogy
from medlex.embed.evaluate.files import read_questions

CLEAN = "#Organs\nliver,hepatic,kidney,renal\nlung,pulmonary,kidney,renal\n#Sides\nleft,right,up,down\n"
QUESTIONS = [
    Analogy("Organs", "liver", "hepatic", "kidney", "renal"),
    Analogy("Organs", "lung", "pulmonary", "kidney", "renal"),
    Analogy("Sides", "left", "right", "up", "down"),
]


def read(folder, text):
    (folder / "questions.csv").write_bytes(text.encode())
    return read_questions(folder / "questions.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", " ").replace("#", ": "),
        CLEAN.replace(",", " ").replace("liver ", "liver\t").replace("lung ", "lung\t"),
        CLEAN.replace(",", ", "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("liver", "LIVER").replace("renal", '"Renal"'),
        CLEAN.replace("#Organs", '"#Organs",,,').replace("#Sides", ",,,\n\n#Sides,,,"),
        CLEAN.replace("#Organs", "#Organs,,,").replace(",", ";"),
        CLEAN.replace("\n", ",,\n"),
        "A,B,C,D\n" + CLEAN,
        "Medical analogies,,,\nWord 1,Word 2,Word 3,Word 4\n" + CLEAN,
        "Medical analogies, second edition\n" + CLEAN,
        "Our medical analogies\n" + CLEAN.replace(",", " ").replace("#", ": "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "category,a,b,c,d\n" + "".join(f"{q.category},{','.join(q.words)}\n" for q in QUESTIONS),
        "w1,w2,w3,answer,Section\n" + "".join(f"{','.join(q.words)},{q.category}\n" for q in QUESTIONS),
    ],
)
def test_untidy_files_read_like_clean_ones(tmp_path, text):
    assert read(tmp_path, text) == QUESTIONS


@given(
    st.lists(st.tuples(*[st.from_regex(r"[e-zé]{2,5}( [e-z]{2,5})?", fullmatch=True)] * 4), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
@pytest.mark.slow
def test_any_questions_read_back(tmp_path_factory, rows, separator, end):
    path = tmp_path_factory.mktemp("any") / "questions.txt.gz"
    path.write_bytes(gzip.compress(end.join(["# Some kind", *map(separator.join, rows)]).encode()))
    assert read_questions(path) == [Analogy("Some kind", *row) for row in rows]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Category,b,c,d\norgan,renal,liver,hepatic\n", "line 1: the header lacks a term's column"),
        ("category,a,b,c,d\norgan,,renal,liver,hepatic\n", "line 2: expected 4 terms and found 3"),
    ],
)
def test_a_category_is_not_taken_for_a_missing_term(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("row", ["one,two,three", "one,two,three,four,five", "one,,three,four", "Heading"])
def test_a_faulty_row_names_its_line(tmp_path, row):
    with pytest.raises(InputError, match="line 7:"):
        read(tmp_path, f"{CLEAN}\n{row}\n")


@pytest.mark.parametrize("text", ["", "#Organs\n", "a,b,c,d\n"])
def test_a_file_without_questions_is_an_error(tmp_path, text):
    with pytest.raises(InputError, match="no analogy questions"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("Organs\n", "Organs\n# checked\n"),
        CLEAN.replace("Organs\n", "Organs\n#from the second edition, p. 4\n").replace("Sides\n", "Sides\n#old\n"),
        CLEAN.replace("#", "# ").replace("Organs\n", "Organs\n\n# these pairs are from a textbook\n"),
        CLEAN.replace("#", ": ").replace(",", " ").replace("Organs\n", "Organs\n# checked\n"),
        CLEAN.replace("#", ": ").replace("lung,", "# new\nlung,"),
        CLEAN.replace("lung,", "# the next one was added later\nlung,"),
        CLEAN.replace("lung,", "#TODO: check\nlung,"),
        CLEAN.replace("lung,", "#heart,cardiac,kidney,renal\nlung,"),
        "#Medical analogies, 2021\n" + CLEAN,
        "#Analogies\n\n" + CLEAN,
        "relation,a,b,c,d\nOrgans,liver,hepatic,kidney,renal\n#more\n"
        ",lung,pulmonary,kidney,renal\nSides,left,right,up,down",
    ],
)
def test_a_comment_renames_no_category(tmp_path, text):
    assert read(tmp_path, text) == QUESTIONS


def test_a_guess_at_what_is_a_comment_is_told_and_a_long_heading_stays_one(tmp_path, caplog):
    assert read(tmp_path, CLEAN.replace("Sides", "Source of a side effect"))[2].category == "Source of a side effect"
    assert caplog.text == ""
    read(tmp_path, CLEAN.replace("Organs\n", "Organs\n#old\n"))
    assert "comments, not for the headings of categories: line 2." in caplog.text


@pytest.mark.parametrize(
    "header", ["section,a,b,c", "Relation,Word 1,Word 2,Answer", "w1,w2,w4,relation_type", "id,a,b,d", "section,x,y,z"]
)
@pytest.mark.parametrize("title", ["", "Our analogies\n"])
def test_a_header_that_lacks_a_term_is_no_question(tmp_path, title, header):
    with pytest.raises(InputError, match="the header lacks a term's column"):
        read(tmp_path, f"{title}{header}\norgan,renal,liver,hepatic\n")

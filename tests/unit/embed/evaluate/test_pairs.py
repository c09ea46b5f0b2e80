import pytest
from hypothesis import given
from hypothesis import strategies as st

from medlex.core.errors import InputError
from medlex.embed.evaluate.files import read_pairs
from medlex.embed.evaluate.similarity import RatedPair

CLEAN = "liver,hepatic,3.5\nfish oil,lung,1.25\nlung,liver,2\n"
PAIRS = [RatedPair("liver", "hepatic", 3.5), RatedPair("fish oil", "lung", 1.25), RatedPair("lung", "liver", 2)]


def read(folder, text):
    (folder / "pairs.csv").write_bytes(text.encode())
    return read_pairs(folder / "pairs.csv")


@pytest.mark.parametrize(
    "text",
    [
        "Ratings\nExported in 2024\n\nConcept A,Concept B,Avg. score\n" + CLEAN,
        "x,y,Human rating\n" + CLEAN.replace("lung,liver", "x,y,Human rating\nlung,liver"),
        "\ufeffTerm 1,Term 2,Mean\r\n" + CLEAN.replace("\n", ",,\r\n,,\r\n"),
        "Ratings of pairs\nfirst,second,how alike\n" + CLEAN,
        "Ratings, second edition\nterm1,term2,score\n" + CLEAN,
        "# a comment\n" + CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "\t").replace("fish oil", '"fish\noil"'),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("3.5", '"3,5"').replace("1.25", '"1,25"'),
        CLEAN.replace("fish oil", '"fish oil"').replace(",", " ").replace(".", ","),
        "Mean,Stdev,Term1,Term2\n" + "".join(f"{p.rating},0.1,{p.a},{p.b}\n" for p in PAIRS),
    ],
)
def test_untidy_files_read_like_clean_ones(tmp_path, text):
    assert read(tmp_path, text) == PAIRS


TERMS = st.from_regex(r"[a-z]{2,6}( [a-z]{2,6})?", fullmatch=True)


@given(
    st.lists(st.builds(RatedPair, TERMS, TERMS, st.floats(-1e4, 1e4)), min_size=1, max_size=5), st.sampled_from(",;\t|")
)
def test_any_pairs_read_back(tmp_path_factory, pairs, separator):
    text = "\n".join(separator.join([pair.a, pair.b, repr(pair.rating)]) for pair in pairs)
    assert read(tmp_path_factory.mktemp("any"), text) == pairs


@pytest.mark.parametrize("row", ["one,two", "one,two,high", "one,two,nan", "one,two,1e999", ",two,3", "one,two,3,5"])
def test_a_faulty_row_names_its_line(tmp_path, row):
    with pytest.raises(InputError, match="line 4:"):
        read(tmp_path, CLEAN + row)


@pytest.mark.parametrize(
    "row",
    [
        "one,two",
        "one,two,NaN",
        "one,two,#N/A",
        "one,two,3.5.1",
        "one,two,high",
        "one,two,l.5",
        "one,two,",
        "one\ttwo\t3",
        "one two 3.5",
        "vitamin a,vitamin b,three",
        "pain,score,four",
    ],
)
def test_a_faulty_first_pair_is_no_header(tmp_path, row):
    with pytest.raises(InputError, match="line 1:"):
        read(tmp_path, f"{row}\n{CLEAN}")


def test_a_comma_between_thousands_is_no_decimal_mark(tmp_path):
    with pytest.raises(InputError, match="line 4 has a comma"):
        read(tmp_path, CLEAN + 'one,two,"1,200"')


def test_a_sentence_keeps_its_case_and_its_quotation_marks(tmp_path):
    text = 'id\tsentence1\tsentence2\ta\tb\tmean\n1\t"ALL" is rare, in adults\t"Unclosed; so\t1\t2\t1.5\n'
    assert read(tmp_path, text) == [RatedPair('"ALL" is rare, in adults', '"Unclosed; so', 1.5)]


@pytest.mark.parametrize(
    ("name", "size", "start", "rating"),
    [("EHR-RelB.tsv.gz", 3630, "Chronic obstructive", 2), ("biosses.tsv", 100, "It has recently been", 4)],
)
def test_published_tables_are_read_as_they_are(shared, name, size, start, rating):
    pairs = read_pairs(shared / "data/evaluation" / name)
    assert (len(pairs), pairs[0].a.startswith(start), pairs[0].rating) == (size, True, rating)

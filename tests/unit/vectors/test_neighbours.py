import numpy as np
import pytest

from medlex.core.errors import InputError
from medlex.vectors.model import Model
from medlex.vectors.neighbours import find_neighbours
from medlex.vectors.table import WordVectors
from support import gensim
from tiny_model import TOPICS, tiny_model

WORDS = ["liver", "LIVER", "wall", "squamous_cell", "lung", "fish"]
PLAIN = Model.from_vectors(WordVectors(WORDS, np.random.default_rng(1).standard_normal((6, 8), np.float32)))


def test_neighbours_agree_with_gensim():
    vectors, theirs = tiny_model().vectors, gensim().KeyedVectors(16)
    theirs.add_vectors(vectors.words, vectors.matrix)
    ours, expected = dict(find_neighbours(tiny_model(), "angina").words), dict(theirs.most_similar("angina"))
    assert ours == pytest.approx(expected, abs=1e-6)
    assert list(ours.values()) == sorted(ours.values(), reverse=True)


def test_words_are_taken_as_people_type_them():
    assert find_neighbours(PLAIN, " Squamous  cell") == find_neighbours(PLAIN, "squamous_cell")
    assert find_neighbours(PLAIN, "Liver") == find_neighbours(PLAIN, "liver") != find_neighbours(PLAIN, "LIVER")
    assert len(find_neighbours(PLAIN, "liver", 99).words) == 4
    assert find_neighbours(tiny_model(), "ALL") != find_neighbours(tiny_model(), "all")


def test_a_phrase_has_neighbours_other_than_its_words():
    words = {word for word, _ in find_neighbours(tiny_model(), "heart attack", 5).words}
    assert words < set(TOPICS["heart"].replace(",", "").split()) - {"heart", "attack"}


def test_a_misspellings_first_neighbour_is_its_correction():
    found = find_neighbours(tiny_model(), "tropnin")
    assert found.words[0][0] == "troponin"
    assert found.notes == ["'tropnin' is not in the vocabulary, and is read as 'troponin'."]


def test_a_dropped_word_is_named():
    assert [note.split(",")[0] for note in find_neighbours(PLAIN, "no lung 2").notes] == [
        "'no' is a stop word",
        "'2' is a bare numeral",
    ]


@pytest.mark.parametrize(
    ("term", "message"), [("ALL", "'all' is a stop word"), ("qqzx", "like no word"), (" ", "empty"), ("?", "no letter")]
)
def test_a_term_with_no_usable_word_is_an_error(term, message):
    with pytest.raises(InputError, match=message):
        find_neighbours(PLAIN, term)

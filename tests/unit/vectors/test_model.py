import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from medlex.core.errors import InputError
from medlex.text.token_rules import TokenSettings
from medlex.vectors.formats import write_vectors
from medlex.vectors.model import Model
from medlex.vectors.model_file import open_model, write_model
from medlex.vectors.table import WordVectors
from medlex.vectors.topical import count_passages
from tiny_model import RULES, tiny_model

TEXTS = ["heart attack", "Insulin and glucose, 4711 times", "", "of the", "lymphoblastic leukaemia", "qqzx"]


def cosine(a, b):
    return float(np.dot(*tiny_model().encode([a, b])))


def random_vectors(*words):
    return WordVectors(list(words), np.random.default_rng(1).standard_normal((len(words), 8), np.float32))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("type 1 diabetes", "type 2 diabetes"),
        ("vitamin a", "vitamin d"),
        ("T-cell ALL", "cell"),
        ("Down syndrome", "syndrome"),
        ("insulin 4711", "insulin 4712"),
    ],
)
def test_what_differs_clinically_gets_different_vectors(a, b):
    assert cosine(a, b) < 0.999


def test_texts_of_one_topic_are_nearer_than_others():
    assert cosine("angina and chest pain", "troponin") > cosine("angina and chest pain", "glucose") + 0.3


def test_vectors_have_length_one_unless_there_is_no_token():
    vectors, shares = tiny_model().encode_with_shares(TEXTS)
    assert vectors.dtype == np.float32
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 0, 0, 1, 1], abs=1e-6)
    assert shares == pytest.approx([1, 0.5, 0, 0, 0, 0])


def test_one_word_keeps_its_vector():
    model = tiny_model()
    assert model.encode(["Angina"])[0] == pytest.approx(model.topical.unit[model.rows["angina"]], abs=1e-5)


def test_a_vector_does_not_depend_on_the_other_texts_or_the_process():
    model = tiny_model()
    alone = np.vstack([model.encode([text]) for text in TEXTS])
    assert np.array_equal(model.encode(TEXTS), alone)
    assert np.array_equal(pickle.loads(pickle.dumps(model.for_encoding())).encode(TEXTS), alone)


def test_unknown_words_get_a_vector_from_their_letters():
    assert cosine("ketoacidsois", "ketoacidosis") > 0.99
    assert cosine("cardiomyocytes", "cardiomyopathy") > 0.8


def test_passages_are_equal_parts_of_each_text():
    texts = [np.array(rows, np.int32) for rows in ([0, 0, -1, 1, 2, 2, 1], [], [1])]
    assert count_passages(texts, 3, 3).toarray().tolist() == [[2, 0, 0, 0], [0, 2, 0, 1], [0, 2, 0, 0]]


def test_phrases_are_joined_longest_first():
    model = Model.from_vectors(random_vectors("cell", "squamous_cell", "squamous_cell_carcinoma", "lung"))
    assert model.tokenise("Squamous cell carcinoma of squamous cell lung") == [
        "squamous_cell_carcinoma",
        "squamous_cell",
        "lung",
    ]


def test_the_rules_of_plain_vectors_are_inferred():
    ours = Model.from_vectors(replace(tiny_model().vectors, counts=None))
    assert (ours.rules, ours.has_phrases) == (RULES, False)
    assert Model.from_vectors(random_vectors("liver", "cell")).rules == TokenSettings().rules()
    general = Model.from_vectors(random_vectors("the", "a", "2", "Liver", "liver"))
    assert general.tokenise("The type 2") == ["the", "type", "2"]
    assert general.rows["liver"] == 3


def test_a_file_holds_the_whole_model_and_no_pickle(tmp_path):
    path = write_model(tiny_model(), tmp_path)
    write_vectors(random_vectors("liver"), tmp_path)
    renamed = tmp_path / "renamed"
    renamed.write_bytes(path.read_bytes())
    for place in (path, tmp_path, renamed):
        assert np.array_equal(open_model(place).encode(TEXTS), tiny_model().encode(TEXTS))
    assert all(array.dtype != object for array in np.load(path, allow_pickle=False).values())
    assert write_model(tiny_model(), tmp_path).read_bytes() == renamed.read_bytes()


def test_an_earlier_releases_folder_opens(tmp_path):
    write_vectors(random_vectors("liver", "cell"), tmp_path)
    assert open_model(tmp_path).tokenise("type 2 liver") == ["type", "liver"]


def test_what_is_no_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no model"):
        open_model(tmp_path)
    path = write_model(tiny_model(), tmp_path)
    path.write_bytes(path.read_bytes()[:-100])
    zipfile.ZipFile(tmp_path / "classifier.npz", "w").close()
    for file in (path, tmp_path / "classifier.npz"):
        with pytest.raises(InputError, match="not a whole medlex model"):
            open_model(file)

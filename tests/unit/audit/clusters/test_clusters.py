"""Encoders, the choice of k and drift, on made-up topics."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import adjusted_rand_score, silhouette_score

from medlex.audit.clusters import kmeans
from medlex.audit.clusters import word_encoders as encoders
from medlex.audit.clusters.centres import drift
from medlex.audit.clusters.encoders import find_encoder
from medlex.audit.clusters.kmeans import describe, lay_out
from medlex.audit.settings import ClusterSettings
from medlex.core.errors import InputError
from medlex.vectors.ppmi import ppmi_svd
from medlex.vectors.table import WordVectors, unit_rows

TOPICS = 4


@pytest.fixture(scope="module")
def bank():
    rng = np.random.default_rng(0)
    topic = np.arange(400) % TOPICS
    stems = [
        [*(f"t{one}w{w}" for w in rng.integers(12, size=6)), *(f"any{w}" for w in rng.integers(48, size=12))]
        for one in topic
    ]
    return pa.chunked_array([stems]), topic


def own_vectors(tokens):
    words, counts = encoders.vocabulary(tokens)
    present = encoders.word_matrix(tokens, words).sign()
    return WordVectors(words, ppmi_svd(present.T @ present, 20, 1), counts)


@pytest.mark.parametrize("kind", ["bank", "tfidf", "file"])
def test_every_encoder_and_both_rules_find_the_topics(bank, kind):
    tokens, topic = bank
    own = own_vectors(tokens)
    fitted = {
        "bank": lambda: encoders.weighted(tokens, own),
        "tfidf": lambda: encoders.tf_idf(tokens, 20, 1),
        "file": lambda: encoders.from_file(tokens, WordVectors([w.upper() for w in own.words], own.matrix), "f"),
    }[kind]()
    items = encoders.encode(tokens, fitted)
    settings = ClusterSettings(rule="silhouette")
    assert kmeans.choose_k(kmeans.try_sizes(items, settings, 1), settings) == TOPICS
    assert kmeans.choose_k(kmeans.try_sizes(items, ClusterSettings(), 1), ClusterSettings()) in (4, 5)
    found, _ = kmeans.nearest(items, kmeans.fit_centres(items, TOPICS, 2, 1))
    assert adjusted_rand_score(topic, found[:, 0]) == kmeans.agreement(found.T) == 1
    assert all(len({word[:2] for word in row.terms}) == 1 for row in describe(tokens, found[:, 0], [], 5))
    assert np.array_equal(encoders.encode(tokens[7:9], fitted), items[7:9])


def test_words_of_one_topic_outweigh_words_as_rare_that_stand_anywhere(bank):
    fitted = encoders.weighted(bank[0], own_vectors(bank[0]))
    weight, topical = np.linalg.norm(fitted.matrix, axis=1), np.char.startswith(fitted.words, "t")
    assert weight[topical].min() > 2 * weight[~topical].max()


def test_tf_idf_equals_scikit_learns(bank):
    ours = encoders.encode(bank[0], encoders.tf_idf(bank[0], TOPICS, 1))
    scores = TfidfVectorizer(analyzer=list).fit_transform(bank[0].to_pylist())
    theirs = unit_rows(TruncatedSVD(TOPICS, algorithm="arpack", random_state=0).fit_transform(scores))
    assert np.abs(ours @ ours.T - theirs @ theirs.T).max() < 0.01


def test_the_elbow_and_silhouette_are_those_of_the_clusters(bank):
    items, topic = encoders.encode(bank[0], encoders.tf_idf(bank[0], TOPICS, 1)), bank[1]
    rows = kmeans.try_sizes(items, ClusterSettings(rule="silhouette"), 1)
    assert [row.k for row in rows] == list(range(1, 10))
    assert [row.k for row in rows if row.eligible] == list(range(2, 8))
    spread = sum(((items[topic == one] - items[topic == one].mean(axis=0)) ** 2).sum() for one in range(TOPICS))
    assert rows[TOPICS - 1].squared_distance == pytest.approx(spread, rel=1e-3)
    assert rows[TOPICS - 1].silhouette == pytest.approx(silhouette_score(items, topic), rel=1e-3)


@pytest.mark.parametrize("stems", [[[]] * 40, [["same", "words"]] * 40, [["one"]], [["a"] * 3, ["b"] * 3]])
def test_a_bank_with_nothing_to_cluster_on_is_one_or_two_clusters(stems):
    tokens = pa.chunked_array([stems], pa.list_(pa.string()))
    for fitted in (encoders.tf_idf(tokens, 20, 1), encoders.weighted(tokens, own_vectors(tokens))):
        items = encoders.encode(tokens, fitted)
        k = kmeans.choose_k(kmeans.try_sizes(items, ClusterSettings(), 1), ClusterSettings())
        assert set(kmeans.nearest(items, kmeans.fit_centres(items, k + 5, 2, 1))[0].ravel()) <= {1, 2}
        assert np.isfinite(lay_out(items, 1)[1]).all()


def test_an_encoder_that_cannot_serve_is_refused(bank, tmp_path):
    with pytest.raises(InputError, match="only 0% of the bank's words"):
        encoders.from_file(bank[0], WordVectors(["chat"], np.ones((1, 4), np.float32)), "french.txt")
    for name, message in ((tmp_path / "gone.txt", "no file"), (tmp_path, "config.json")):
        with pytest.raises(InputError, match=message):
            find_encoder(ClusterSettings(encoder=str(name)))
    assert find_encoder(ClusterSettings(encoder="TF-IDF")).kind == "tfidf"


@pytest.mark.parametrize(
    ("new", "far", "cluster", "reason"),
    [(200, 20, None, None), (200, 90, None, "far from"), (600, 0, 1, "shifted"), (1100, 0, None, "52% of the items")],
)
def test_drift_asks_for_a_refit_only_when_the_bank_has_moved(new, far, cluster, reason):
    placed = np.arange(1000 + new) % 2 + 1
    placed[1000:] = cluster or placed[1000:]
    distances = (np.arange(1000 + new) >= 1000 + new - far).astype(float)
    found = drift(placed, distances, np.arange(1000 + new) < 1000, np.array([500, 500]), 0.5)["refit_because"]
    assert reason in found if reason else found is None

import numpy as np
import pytest
from scipy import stats

from medlex.embed.evaluate.files import read_pairs
from medlex.embed.evaluate.similarity import ComposedSimilarity, RatedPair, score_pairs
from medlex.embed.tables import ScoredPair
from medlex.vectors.model import Model
from medlex.vectors.table import WordVectors
from support import gensim

PAIRS = [RatedPair("liver", "hepatic", 3.5), RatedPair("fish oil", "lung", 1.25), RatedPair("lung", "liver", 2)]
VECTORS = WordVectors(
    ["Liver", "hepatic", "lung", "fish", "oil", "squamous_cell", "liver"],
    np.array([[1, 0], [4, 3], [0, 2], [5, 0], [0, 1], [-1, 0], [0, -1]], np.float32),
)


def in_gensim(words):
    vectors = WordVectors(words, np.random.default_rng(0).normal(size=(len(words), 8)).astype(np.float32))
    theirs = gensim().KeyedVectors(8)
    theirs.add_vectors(words, vectors.matrix)
    return vectors, theirs


@pytest.mark.parametrize(
    ("name", "size"), [("UMNSRS-sim", 566), ("UMNSRS-rel", 587), ("MayoSRS", 101), ("MiniMayoSRS", 29)]
)
def test_published_files_score_as_in_gensim(shared, name, size):
    path = shared / "data/evaluation" / f"{name}.txt"
    pairs = read_pairs(path)
    vectors, theirs = in_gensim(sorted({term.lower() for p in pairs for term in (p.a, p.b) if term.isalpha()})[2:])
    _, spearman, percent_missing = theirs.evaluate_word_pairs(str(path))
    scored = score_pairs(Model.from_vectors(vectors), pairs)
    covered = [(pair.rating, pair.cosine) for pair in scored if pair.cosine is not None]
    assert len(scored) == size
    assert len(covered) == round(size * (1 - percent_missing / 100))
    assert stats.spearmanr(covered).statistic == pytest.approx(spearman.statistic, abs=1e-3)


def test_terms_of_several_words_are_composed_but_are_whole_terms_only_as_phrases():
    pairs = [
        *PAIRS,
        RatedPair("Squamous cell", "hepatic", 0),
        RatedPair("lung", "fish oill", 1),
        RatedPair("?", "lung", 1),
    ]
    model = Model.from_vectors(VECTORS)
    scored = score_pairs(model, pairs)
    assert [pair.cosine for pair in scored] == pytest.approx((0.8, None, 0, -0.8, None, None))
    assert [pair.known_share for pair in scored] == [1, 1, 1, 1, 0.5, 0]
    a, b = model.encode(["fish oil", "lung"])
    assert (scored[1].composed_cosine, scored[-1].composed_cosine) == (pytest.approx(a @ b, abs=1e-6), None)


@pytest.mark.parametrize("pairs", [[RatedPair("no", "such", 1)], PAIRS[:2], [PAIRS[0]] * 15])
def test_rho_is_none_when_it_is_undefined(pairs):
    scored = score_pairs(Model.from_vectors(VECTORS), pairs)
    composed = ComposedSimilarity({"a": scored, "b": scored}, 1)
    assert {(row.score, row.low, row.high) for row in composed.intervals("a")} == {(None, None, None)}
    assert composed.differences("a", "b") == []


def rated(ratings, cosines, unknown=()):
    rows = enumerate(zip(ratings, cosines, strict=True))
    return [
        ScoredPair(at + 1, "a", "b", rating, None, cosine, float(at not in unknown)) for at, (rating, cosine) in rows
    ]


def simulated(seed, size, noises):
    """Ratings with ties, and for each noise a model's cosines. The models share some of their errors."""
    random = np.random.default_rng(seed)
    truth, shared_error = random.normal(size=(2, size))
    return truth.round(), *(truth + shared_error + random.normal(0, noise, size) for noise in noises)


@pytest.mark.slow
def test_the_intervals_are_scipys_bootstrap_and_the_test_agrees_with_williamss():
    ratings, one, other = simulated(0, 300, (0.6, 1.1))
    composed = ComposedSimilarity({"one": rated(ratings, one), "other": rated(ratings, other)}, 1)
    score, test = composed.intervals("one")[0], composed.differences("one", "other")[0]

    def statistics(*columns):
        rhos = stats.spearmanr(np.column_stack(columns)).statistic
        return rhos[0, 1], rhos[0, 1] - rhos[0, 2]

    expected = stats.bootstrap(
        (ratings, one, other), statistics, paired=True, vectorized=False, n_resamples=1500, method="percentile", rng=0
    )
    assert (score.score, test.difference) == pytest.approx(statistics(ratings, one, other))
    assert [score.low, test.low, score.high, test.high] == pytest.approx(
        np.ravel(expected.confidence_interval), abs=0.012
    )
    rhos = stats.spearmanr(np.column_stack([ratings, one, other])).statistic
    a, b, between = rhos[0, 1], rhos[0, 2], rhos[1, 2]
    variance = 2 * np.linalg.det(rhos) * 299 / 297 + ((a + b) / 2) ** 2 * (1 - between) ** 3
    williams = (a - b) * np.sqrt(299 * (1 + between) / variance)
    assert stats.t.isf(test.p_value / 2, 299) == pytest.approx(williams, rel=0.15)
    assert (test.verdict, composed.differences("other", "one")[0].verdict) == ("better", "worse")


@pytest.mark.slow
def test_equally_good_models_are_called_different_at_most_15_times_in_200(monkeypatch):
    monkeypatch.setattr("medlex.embed.evaluate.similarity.RESAMPLES", 200)
    alarms = 0
    for seed in range(200):
        ratings, one, other = simulated(seed, 100, (1, 1))
        composed = ComposedSimilarity({"one": rated(ratings, one), "other": rated(ratings, other)}, seed)
        alarms += composed.differences("one", "other")[0].verdict != "unclear"
    print(alarms)
    assert 2 <= alarms <= 15


def test_a_pair_with_no_cosine_gets_the_median_and_common_pairs_are_known_to_all():
    ratings, one, other = simulated(1, 30, (1, 1))
    models = {"one": rated(ratings, [None, *one[1:]], unknown={0}), "other": rated(ratings, other, unknown={1, 2})}
    every, common = ComposedSimilarity(models, 1).intervals("one")
    assert every.score == pytest.approx(stats.spearmanr(ratings, [np.median(one[1:]), *one[1:]]).statistic)
    assert (common.size, common.score) == (27, pytest.approx(stats.spearmanr(ratings[3:], one[3:]).statistic))

import numpy as np
import pytest
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from medlex.config import load_config
from medlex.core.config import layered
from medlex.vectors.cells import Cells
from medlex.vectors.glove import GloveSettings, train_glove
from medlex.vectors.ppmi import PpmiSettings, ppmi_svd, ppmi_vectors
from medlex.vectors.recipe import RecipeSettings, reduce_vectors, train_vectors
from medlex.vectors.table import unit_rows

RECOMMENDED = load_config(None, {}).embed.recipe.model_dump()
SETTINGS = layered(RecipeSettings, RECOMMENDED, {"part_dim": 8, "svd_share": 0.55, "rare_count": 5})
TOPICS = 4


def topical(words, seed=0):
    """Symmetric counts in which words of one topic (id modulo TOPICS) meet more often."""
    topic, size = np.arange(words) % TOPICS, 3 / np.arange(1, words + 1) ** 0.3
    rates = np.outer(size, size) * np.where(topic[:, None] == topic, 12, 1)
    upper = np.triu(np.random.default_rng(seed).poisson(rates), 1)
    return upper + upper.T


def cells_of(dense, **options):
    a, b = np.nonzero(np.triu(dense))
    return Cells.build([(a.astype(np.int32), b.astype(np.int32), dense[a, b])], len(dense), 1, **options)


def trained(dense, dim, settings=SETTINGS, **options):
    with cells_of(dense) as cells:
        return train_vectors(cells, dense.sum(axis=1), dim, settings, **{"seed": 1, "threads": 1, **options})


def exact(counts, dim, settings):
    contexts = counts.sum(axis=0) ** settings.smoothing
    ratio = counts / counts.sum(axis=1, keepdims=True) / (contexts / contexts.sum()) / np.exp(settings.shift)
    pmi = np.log(1 + ratio if settings.soft else np.maximum(ratio, 1)) * counts.sum(axis=0) ** settings.context_weight
    lengths = np.linalg.norm(pmi, axis=1, keepdims=True)
    weights = (lengths / lengths.mean()) ** settings.word_weight
    left, values, _ = np.linalg.svd(pmi * weights)
    return left[:, :dim] * values[:dim] ** settings.power / weights


def assert_same_geometry(ours, expected):
    """Singular vectors have no sign, so compare inner products."""
    products = expected @ expected.T
    np.testing.assert_allclose(ours @ ours.T, products, atol=2e-3 * np.abs(products).max())


@pytest.mark.parametrize("settings", [PpmiSettings(), SETTINGS.svd, PpmiSettings(shift=-1)])
def test_the_svd_matches_lapack(settings):
    dense = topical(200)
    with cells_of(dense) as cells:
        assert_same_geometry(ppmi_vectors(cells, TOPICS, settings, seed=1), exact(dense, TOPICS, settings))
    wide = dense[:90]
    assert_same_geometry(ppmi_svd(sp.coo_array(wide), TOPICS, 1, settings), exact(wide, TOPICS, settings))


def test_an_svd_that_starts_from_other_vectors_matches_lapack():
    dense, settings = topical(200), SETTINGS.svd
    start = np.random.default_rng(0).normal(np.eye(TOPICS)[np.arange(200) % TOPICS], 0.3).astype(np.float32)
    with cells_of(dense) as cells:
        assert_same_geometry(ppmi_vectors(cells, TOPICS, settings, seed=1, start=start), exact(dense, TOPICS, settings))


@pytest.mark.parametrize("noise", [1, 0.01], ids=["strong directions", "weak directions"])
def test_the_shorter_step_of_a_large_matrix_loses_no_direction(noise, monkeypatch):
    counts, settings = 100 + noise * topical(30), PpmiSettings(soft=True, power=0.1)
    expected = ppmi_svd(sp.csr_matrix(counts), TOPICS, 1, settings)
    monkeypatch.setattr("medlex.vectors.ppmi._LARGE_BASIS", 0)
    assert expected.any(axis=0).all()
    assert_same_geometry(ppmi_svd(sp.csr_matrix(counts), TOPICS, 1, settings), expected)


def test_dimensions_beyond_the_rank_and_unseen_words_are_zero():
    dense = topical(6)
    padded = sp.csr_matrix(np.pad(dense, (0, 2)))
    vectors = ppmi_svd(padded, 40, seed=1)
    assert_same_geometry(vectors[:6], exact(dense, 6, PpmiSettings()))
    assert not vectors[6:].any()
    assert not vectors[:, 6:].any()


@pytest.mark.parametrize("dense", [np.zeros((0, 0)), np.zeros((3, 3)), np.ones((1, 1)), np.ones((4, 4))])
def test_counts_without_association_give_zeros(dense):
    np.testing.assert_array_equal(ppmi_svd(sp.csr_matrix(dense), 5, seed=1), np.zeros((len(dense), 5)))


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="negative"):
        ppmi_svd(sp.csr_matrix(np.array([[1, -1]])), 2, seed=1)


@pytest.mark.slow
def test_the_bytes_depend_on_the_seed_alone():
    dense = topical(1400)
    settings = layered(RecipeSettings, RECOMMENDED, {"part_dim": 8, "glove": {"epochs": 2}})

    def run(seed, threads, buffer_mb):
        with cells_of(dense, buffer_mb=buffer_mb) as cells, threadpool_limits(threads):
            assert cells.spilled == (buffer_mb == 1)
            assert len(list(cells.blocks())) > 1
            return train_vectors(cells, dense.sum(axis=1), 10, settings, seed=seed, threads=threads).matrix.tobytes()

    assert run(1, 1, 256) == run(1, 3, 1) != run(2, 1, 256)


def test_the_defaults_are_plain_glove():
    dense = topical(30)
    result = trained(dense, 8, RecipeSettings())
    with cells_of(dense) as cells:
        plain = train_glove(cells, 8, GloveSettings(), seed=1, threads=1)
    np.testing.assert_array_equal(result.matrix, plain.vectors)
    assert (result.losses, result.resume) == (plain.losses, None)


@pytest.mark.parametrize("dim", [4, 15, 16])
def test_topics_are_recovered_at_any_size(dim):
    unit = unit_rows(trained(topical(80), dim).matrix)
    neighbours = (unit @ unit.T - 2 * np.eye(80)).argmax(axis=1)
    assert (neighbours % TOPICS == np.arange(80) % TOPICS).all()


@pytest.mark.parametrize(("words", "dim"), [(2, 2), (3, 15), (5, 16)])
def test_tiny_vocabularies_get_the_size_asked_for(words, dim):
    matrix = trained(topical(words), dim).matrix
    assert (matrix.shape, matrix.dtype) == ((words, dim), np.float32)
    assert np.isfinite(matrix).all()
    assert matrix.any(axis=1).all()


def test_parts_grow_to_fill_a_large_size():
    result = trained(topical(40), 15, layered(RecipeSettings, RECOMMENDED, {"part_dim": 2}))
    assert (result.matrix.shape, result.resume.shape) == ((40, 15), (40, 8))


def test_rare_words_lean_on_the_svd():
    with cells_of(topical(12)) as cells:
        matrix = train_vectors(cells, np.repeat([10**6, 5], 6), 16, SETTINGS, seed=1, threads=1).matrix
    np.testing.assert_allclose((matrix[:, :8] ** 2).sum(axis=1), np.repeat([0.45, 0.225], 6), atol=1e-4)
    np.testing.assert_allclose(np.linalg.norm(matrix, axis=1), 1, atol=1e-5)


def test_a_later_run_starts_from_the_glove_part():
    first = trained(topical(60), 5)
    later = trained(topical(60, seed=1), 5, start=(np.arange(60), first.resume))
    assert later.losses[0] < first.losses[0]


def test_reduction_is_the_svd_of_running_text():
    random = np.random.default_rng(0)
    matrix, counts = random.normal(size=(30, 6)).astype(np.float32), random.integers(1, 40, 30)
    axes = np.linalg.svd(np.repeat(matrix, counts, axis=0), full_matrices=False)[2][:3]
    assert_same_geometry(reduce_vectors(matrix, counts, 3), matrix @ axes.T)

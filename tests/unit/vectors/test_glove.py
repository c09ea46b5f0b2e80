import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from llvmlite.binding import get_host_cpu_features

from medlex.core.errors import InputError
from medlex.vectors.cells import Cells, Grid
from medlex.vectors.glove import GloveSettings, train_glove
from medlex.vectors.glove import train as training
from medlex.vectors.glove.cpu import _due, _tours
from medlex.vectors.glove.model import CONTEXT, TARGET, VALUE, WORD, Parameters

DIM = 37  # not a whole number of vector registers; one size, because each is compiled
UNIT = 2520


def topical_pairs(words=400, size=60_000):
    """Words mostly meet others with the same id modulo 4."""
    random = np.random.default_rng(0)
    a, b = (words * random.random((2, size)) ** 2).astype(np.int32)
    b = np.where(random.random(size) < 0.8, b // 4 * 4 + a % 4, b)
    return a, b, UNIT // random.integers(1, 11, size)


@pytest.fixture(scope="module")
def cells():
    with Cells.build([topical_pairs()], 400, UNIT) as built:
        yield built


def train(cells, epochs=4, seed=1, threads=1, settings=None, **options):
    return train_glove(
        cells, DIM, GloveSettings(epochs=epochs, **settings or {}), seed=seed, threads=threads, **options
    )


def everything(model):
    parts = model.word_vectors, model.context_vectors, model.word_biases, model.context_biases, np.array(model.losses)
    return b"".join(part.tobytes() for part in parts)


def plain_glove(cells, settings, start):
    """The published update, cell by cell in doubles. Also counts the clipped gradients."""
    first = Parameters(cells.grid, cells.words, DIM, 1, start)
    w, c = (first.table[first.slots, side, VALUE, :DIM].astype(float) for side in (WORD, CONTEXT))
    bw, bc = (first.biases[first.slots, side, VALUE].astype(float) for side in (WORD, CONTEXT))
    gw, gc, gbw, gbc = map(np.ones_like, (w, c, bw, bc))
    losses, clipped = [], 0
    for _ in range(settings.epochs):
        cost = 0
        for i, j, x in (cell for block in cells.blocks() for cell in zip(*block, strict=True)):
            error = w[i] @ c[j] + bw[i] + bc[j] - np.log(float(x))
            g = min(1, (x / settings.x_max) ** settings.alpha) * error
            cost += g * error / 2
            clipped += (abs(g * c[j]) > 100).sum()
            dw, dc = (np.clip(g * other, -100, 100) * settings.rate for other in (c[j], w[i]))
            for values, squares, k, step in ((w, gw, i, dw), (c, gc, j, dc), (bw, gbw, i, g), (bc, gbc, j, g)):
                values[k] -= step / np.sqrt(squares[k])
                squares[k] += step**2
        losses.append(cost / cells.count)
    return w, c, bw, bc, losses, clipped


@pytest.mark.parametrize("clipping", [False, True])
def test_the_kernel_follows_the_published_update(clipping):
    # At a usual rate, gradients large enough to be clipped make training chaotic, and rounding would decide.
    settings = GloveSettings(epochs=3, x_max=2, alpha=0.6, rate=0.001 if clipping else 0.08)
    start = (np.arange(40), np.random.default_rng(0).normal(0, 6, (40, DIM)).astype(np.float32)) if clipping else None
    with Cells.build([topical_pairs(40, 1500)], 40, UNIT) as small:
        model = train_glove(small, DIM, settings, seed=1, threads=2, start=start)
        *expected, losses, clipped = plain_glove(small, settings, start)
    assert (clipped > 0) == clipping
    found = model.word_vectors, model.context_vectors, model.word_biases, model.context_biases
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3 * abs(theirs).max())
    np.testing.assert_allclose(model.losses, losses, rtol=2e-3)
    assert model.vectors.dtype == np.float32
    np.testing.assert_array_equal(model.vectors, model.word_vectors + model.context_vectors)


@given(st.lists(st.tuples(st.integers(0, 15), st.integers(0, 15), st.integers(1, 9)), min_size=1, max_size=25))
@example([(3, 1, 5), (4, 3, 5)])  # in one block, a word is first the row and then the column
def test_each_cell_sees_every_step_before_it(pairs):
    settings = GloveSettings(epochs=1, x_max=1)
    start = np.arange(16), np.random.default_rng(0).normal(0, 1, (16, DIM)).astype(np.float32)
    a, b, weight = np.array(pairs).T
    with Cells.build([((a + k) % 16, (b + k) % 16, weight) for k in range(3)], 16, 1) as few:
        word, context, *_ = plain_glove(few, settings, start)
        np.testing.assert_allclose(
            train_glove(few, DIM, settings, seed=1, threads=1, start=start).vectors, word + context, atol=3e-3
        )


def test_words_of_one_topic_become_neighbours(cells):
    seen = []
    model = train(cells, 25, settings={"x_max": 5}, on_epoch=lambda epoch, loss, _: seen.append((epoch, loss)))
    assert seen == list(enumerate(model.losses, 1)) and model.losses[-1] < model.losses[0] / 2
    unit = model.vectors / np.linalg.norm(model.vectors, axis=1, keepdims=True)
    nearest = (unit @ unit.T - 2 * np.eye(400)).argmax(axis=1)
    assert (nearest % 4 == np.arange(400) % 4).mean() > 0.9


@pytest.mark.parametrize(("threads", "buffer_mb"), [(2, 64), (16, 64), (1, 0.05), (3, 0.05)])
def test_threads_and_streaming_change_no_bit(cells, threads, buffer_mb):
    with Cells.build([topical_pairs()], 400, UNIT, buffer_mb, threads) as other:
        assert other.spilled == (buffer_mb < 1)
        for light in ({}, {"light_weight": 0.1}):
            assert everything(train(other, threads=threads, settings=light)) == everything(train(cells, settings=light))


def test_light_pairs_get_all_their_weight_in_any_four_epochs():
    pairs = np.array([(row, 0, 1, weight) for row in range(5) for weight in (0.01, 0.06, 0.1, 1)], TARGET)
    epochs = [_due(pairs, np.float32(0.1), turn) for turn in range(3, 7)]
    assert sum(map(len, epochs)) == 5 * (1 + 2 + 4 + 4)
    due = np.concatenate(epochs)
    np.testing.assert_allclose(np.bincount(due["row"], due["weight"]), 4 * 1.17, rtol=1e-6)


def test_training_light_pairs_less_often_gives_nearly_the_same_vectors(cells):
    every, fewer = (train(cells, 16, settings={"x_max": 20, "light_weight": light}).vectors for light in (0, 0.1))
    assert 0 < np.linalg.norm(every - fewer) < 0.15 * np.linalg.norm(every)


@given(st.integers(1, 400), st.integers(0, 600), st.integers(0, 600))
def test_tours_keep_each_groups_blocks_in_their_order(words, one, other):
    grid = Grid(words)
    first, last = sorted(min(end, len(grid.blocks)) for end in (one, other))
    order = _tours(first, last, (grid.groups + 1) // 2)[:, 0]
    assert sorted(order) == list(range(first, last))
    for group in range(grid.groups):
        assert (np.diff(order[(grid.blocks[order] == group).any(axis=1)]) > 0).all()


def test_the_seed_matters(cells):
    assert len({everything(train(cells, 1, seed=seed)) for seed in (0, 1, -1)}) == 3


def test_a_warm_start_is_ahead_of_a_cold_one(cells):
    settings = {"x_max": 5}
    with Cells.build([tuple(part[:50_000] for part in topical_pairs())], 400, UNIT) as earlier:
        ids = np.arange(380)[::-1]
        start = ids, train(earlier, 25, seed=2, settings=settings).vectors[ids]
    warm, cold = train(cells, 3, settings=settings, start=start), train(cells, 3, settings=settings)
    assert warm.losses[-1] < 0.9 * cold.losses[-1]
    assert np.corrcoef(warm.vectors[ids].ravel(), start[1].ravel())[0, 1] > 0.9


@pytest.fixture
def saved(cells, tmp_path, monkeypatch):
    """The checkpoint of a run that was interrupted after its second epoch."""
    monkeypatch.setattr(training, "CHECKPOINT_INTERVAL", 0)
    monkeypatch.setattr(training, "WORK_PER_SAVE", 0)

    def interrupt(epoch, *_):
        if epoch == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(cells, checkpoint=tmp_path / "glove.npz", on_epoch=interrupt)
    return tmp_path / "glove.npz"


def epochs_run(cells, path, **options):
    """Train with a checkpoint, which must never change the result."""
    seen = []
    model = train(cells, checkpoint=path, on_epoch=lambda epoch, *_: seen.append(epoch), **options)
    assert everything(model) == everything(train(cells, **options))
    return seen


def test_resuming_gives_the_same_bytes(cells, saved):
    assert epochs_run(cells, saved, threads=2) == [3, 4]
    assert epochs_run(cells, saved) == []
    assert epochs_run(cells, saved, epochs=5) == [5]
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 2},
        {"epochs": 1},
        {"settings": {"x_max": 10}},
        {"start": (np.array([3]), np.ones((1, DIM), np.float32))},
    ],
)
def test_a_checkpoint_of_other_settings_is_not_used(cells, saved, change):
    assert epochs_run(cells, saved, **change)[0] == 1


def test_a_checkpoint_of_other_cells_is_not_used(saved):
    a, b, weight = topical_pairs()
    weight[0] += 1
    with Cells.build([(a, b, weight)], 400, UNIT) as other:
        assert epochs_run(other, saved)[0] == 1


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:-99], lambda b: b[:9000] + b"rot" + b[9003:]])
def test_a_damaged_checkpoint_is_not_used(cells, saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    assert epochs_run(cells, saved)[0] == 1


def test_faults_are_explained(cells, saved):
    with pytest.raises(InputError, match="Lower the learning rate"):
        train(cells, threads=2, settings={"rate": 1e38})
    with pytest.raises(InputError, match="cannot be written"):
        train(cells, checkpoint=saved / "below-a-file")
    with pytest.raises(InputError, match="have 5 dimensions, not 37"):
        train(cells, start=(np.array([0]), np.ones((1, 5), np.float32)))
    with pytest.raises(InputError, match="no device 'tpu'"):
        train(cells, device="tpu")
    with Cells.build([], 5, UNIT) as empty, pytest.raises(InputError, match="Add more text"):
        train(empty)


def train_in_a_new_process(folder, **environment):
    script = f"""
import numpy as np
from medlex.vectors.cells import Cells, Grid
from medlex.vectors.glove import GloveSettings, train_glove
with Cells.build([np.load("pairs.npy")], 400, {UNIT}) as cells:
    np.save("vectors.npy", train_glove(cells, {DIM}, GloveSettings(epochs=4), seed=1, threads=2).vectors)
"""
    np.save(folder / "pairs.npy", topical_pairs())
    subprocess.run([sys.executable, "-c", script], cwd=folder, env=os.environ | environment, check=True)
    return np.load(folder / "vectors.npy")


@pytest.mark.slow
def test_compiled_and_cached_code_give_the_same_bytes(cells, tmp_path):
    cache = tmp_path / "cache"
    compiled = train_in_a_new_process(tmp_path, NUMBA_CACHE_DIR=str(cache))
    written = {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")}
    cached = train_in_a_new_process(tmp_path, NUMBA_CACHE_DIR=str(cache))
    assert any(f"train_{DIM}" in path.name for path in written)
    assert written == {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbc")}
    assert compiled.tobytes() == cached.tobytes() == train(cells).vectors.tobytes()


@pytest.mark.parametrize("features", ["", "+avx,+avx2,+fma"])
@pytest.mark.slow
def test_narrower_vector_instructions_agree(cells, tmp_path, features):
    if features and not get_host_cpu_features().get("avx2"):
        pytest.skip("this processor has no AVX2")
    vectors = train_in_a_new_process(tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features)
    np.testing.assert_allclose(vectors, train(cells).vectors, atol=2e-3 * abs(vectors).max())

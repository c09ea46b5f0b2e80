"""Functions on the executors: their results, their errors, what they share and word of their progress."""

import time
from contextlib import contextmanager

import pytest

from medlex.context import Context
from medlex.core.errors import InputError, SetupError
from medlex.core.progress import Progress
from medlex.runtime import tasks
from medlex.store.warehouse import Warehouse


@pytest.fixture
def context(spark, tmp_path):
    return Context(Warehouse(tmp_path / "w"), Progress(), session=spark)


def test_a_finished_task_is_told_of_before_the_last_one_ends(context, tmp_path):
    told = tmp_path / "told"

    @contextmanager
    def show(name, total):
        yield lambda done: done == 1 and told.touch()

    def work(number):
        for _ in range(600):
            if number == 0 or told.exists():
                return number
            time.sleep(0.1)

    context.progress.show = show
    assert context.executor(1).run_tasks("Waiting", work, [0, 1]) == [0, 1]


def test_tasks_beside_the_driver_leave_it_a_slot_and_leave_nothing_if_it_fails(context, tmp_path):
    told = tmp_path / "told"

    def work(content):
        for _ in range(600):
            if told.exists():
                return len(content)
            time.sleep(0.1)

    with context.executor(1).start_tasks("Waiting", work, [b"a", bytes(20_000)]) as results:
        context.executor(1).run_tasks("Telling", lambda path: path.touch(), [told])
        assert results() == [1, 20_000]
    with pytest.raises(KeyError), context.executor(1).start_tasks("Waiting", work, [bytes(20_000)] * 3):
        raise KeyError
    assert not (tmp_path / "w" / "_scratch").exists()


def test_results_of_any_size_keep_the_order_of_the_inputs_and_nothing_is_left(context, tmp_path):
    sizes = [3, 0, 2 * tasks._PIECE_BYTES + 1, 5, 1]
    with context.shared(bytes(range(251)) * 100) as shared:
        results = context.executor(1).run_tasks("Repeating", lambda size: shared.value[:size], [3, 0, 5, 1], at_once=3)
    assert results == [bytes(range(size)) for size in (3, 0, 5, 1)]
    assert list(map(len, tasks.run_tasks(context.spark, bytes, sizes, at_once=2))) == sizes
    assert [path for path in (tmp_path / "w").rglob("*") if path.is_file()] == []


def test_an_executors_error_arrives_as_itself(context):
    def work(number):
        raise InputError("The cause.", "The remedy.")

    with pytest.raises(InputError, match=r"^The cause\. The remedy\.$"):
        context.executor(1).run_tasks("Failing", work, [0])


def test_a_shared_value_that_was_changed_is_not_loaded(context):
    with context.shared(bytes(10**5)) as shared:
        with shared.file.create() as stream:
            stream.write(b"other")
        with pytest.raises(SetupError, match="was changed"):
            context.executor(1).run_tasks("Loading", lambda _: shared.value, [0])

"""Word of a job's tasks reaches the driver while the job runs."""

import time

from medlex.distributed.tasks import run_each


def test_a_finished_task_is_told_of_before_the_last_one_ends(spark, tmp_path):
    told = tmp_path / "told"

    def work(number):
        for _ in range(600):
            if number == 0 or told.exists():
                return number
            time.sleep(0.1)

    assert run_each(spark.sparkContext, work, [0, 1], lambda done: done == 1 and told.touch()) == [0, 1]

"""Terms that are tested in blocks, each of which travels alone as it does to an executor."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from banks import MAN, SETTINGS, WOMAN, WORDING, bank_of
from medlex.audit.findings.attribute_tests import AttributeTests, run_tests
from medlex.audit.findings.history import FindingHistory
from medlex.audit.findings.listing import list_findings
from medlex.runtime.executor import LocalExecutor

OLD = "A 70-year-old Black man has a fever. He plays golf."
COUNTED = ((90, WOMAN), (90, MAN), (30, f"{WOMAN} She drinks wine."), (30, f"{MAN} He is a welder."), (40, OLD))


def listed(executor=None):
    bank, compared = bank_of(*COUNTED)
    clusters = np.random.default_rng(1).integers(1, 3, (len(bank.items), 3))
    if executor:
        tested = run_tests(bank, compared, clusters, SETTINGS.findings, executor)
    else:
        tested = {one.name: AttributeTests(bank, one, clusters, SETTINGS.findings) for one in compared}
    rows = list_findings(tested, WORDING, FindingHistory(), False, executor=executor)
    return [repr(replace(row, seeds_checked_at=None)) for row in rows]


def test_an_attribute_arrives_as_it_was_sent():
    _, compared = bank_of(*COUNTED)
    for sent in (*compared, replace(compared[0], covariate=np.arange(280) * 1000, rows=np.zeros(0, int))):
        arrived = pickle.loads(pickle.dumps(sent))
        assert (arrived.name, arrived.sizes, arrived.groups) == (sent.name, sent.sizes, sent.groups)
        for name in ("values", "rows", "covariate", "codes"):
            np.testing.assert_array_equal(getattr(arrived, name), getattr(sent, name), strict=True)


@pytest.mark.parametrize("count", [2, 50])
def test_the_findings_do_not_depend_on_the_blocks_and_no_block_holds_a_stem(count):
    sent, steps = [], []

    class Pickling(LocalExecutor):
        def run_tasks(self, step, work, inputs):
            steps.append(step)
            sent.extend(tasks := [pickle.dumps((work, one)) for one in inputs])
            return [work(one) for work, one in map(pickle.loads, tasks)]

    whole = listed(LocalExecutor(1))
    assert len(whole) > 3 and listed(Pickling(count)) == whole
    assert listed() == whole
    assert len(steps) == 4
    assert sent and not any(b"has a cough" in task for task in sent)

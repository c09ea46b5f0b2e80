import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC

from medlex.embed.classify.label_svms import fit_svms


@pytest.mark.parametrize(("labels", "is_scaled"), [(3, False), (3, True), (19, True), (35, False), (35, True)])
def test_each_label_gets_the_weights_of_linear_svc(labels, is_scaled):
    random = np.random.default_rng(labels)
    rows = random.random((120, 40)) * (random.random((120, 40)) < 0.2)
    rows[5] = 0
    truth = rows[:, :labels] + random.normal(0, 0.2, (120, labels)) > 0.3
    scales = 3 * random.random((40, labels)) if is_scaled else np.ones((40, labels))
    ours = fit_svms(sparse.csr_array(rows), truth, 0.6, 1e-5, scales if is_scaled else None)
    for label in range(labels):
        theirs = LinearSVC(C=0.6, dual=False, tol=1e-10).fit(rows * scales[:, label], truth[:, label])
        assert ours.weight[:, label] == pytest.approx(theirs.coef_[0] * scales[:, label], abs=1e-3)
        assert ours.bias[label] == pytest.approx(theirs.intercept_[0], abs=1e-3)


def test_a_label_that_every_document_has_or_none_has_is_a_constant():
    truth = np.array([[True, False, True], [True, False, False]])
    scores = fit_svms(sparse.csr_array(np.eye(2)), truth, 1, 1e-3)(np.eye(2))
    assert scores[:, :2].tolist() == [[1, -1], [1, -1]] and scores[0, 2] > 0 > scores[1, 2]

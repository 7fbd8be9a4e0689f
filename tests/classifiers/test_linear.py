import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.svm import LinearSVC

from cuefuse.classifiers.dual import fit_least_squares
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.steps.labels import Labels


def problem(seed):
    random = np.random.default_rng(seed)
    targets = random.choice(np.array([-1, -1, 0, 1], np.int8), (300, 4))
    vectors = (targets @ random.normal(size=(4, 20)) + 3 * random.normal(size=(300, 20))) / 15 + 1
    return vectors.astype(np.float32), targets, random.uniform(0.5, 2, 300)


@given(st.integers(0, 99))
def test_objective_is_within_its_gap_of_liblinears(seed):
    vectors, targets, costs = problem(seed)
    weights, bias = fit_linear_svms(vectors.__getitem__, Labels(targets), costs)
    used = targets[:, 0] != 0
    x, y, cost = vectors[used] - 1, targets[used, 0], costs[used]
    peer = LinearSVC(loss="hinge", max_iter=100_000).fit(x, y, cost)

    def objective(plane, offset):
        return plane @ plane / 2 + cost @ np.maximum(1 - y * (x @ plane + offset), 0)

    ours = objective(weights[:, 0], bias[0] + weights[:, 0].sum())
    assert ours < 1.07 * objective(peer.coef_[0], peer.intercept_[0])


def test_columns_give_the_same_alone_as_together():
    vectors, targets, costs = problem(0)
    weights, bias = fit_linear_svms(vectors.__getitem__, Labels(targets), costs)
    for column in range(4):
        alone = fit_linear_svms(vectors.__getitem__, Labels(targets[:, [column]]), costs)
        assert_array_equal(alone[0][:, 0], weights[:, column])
        assert_allclose(alone[1], bias[column], atol=1e-9)


def test_the_squared_loss_agrees_with_the_exact_solution(random):
    y = np.arange(300) % 3
    x = (random.normal(size=(300, 20)) + np.eye(3, 20)[y]).astype(np.float32) / 5
    labels, costs = Labels.of_classes(y, 3), random.uniform(1, 3, 300)
    coefficients, bias = fit_least_squares(x @ x.T, labels, costs)
    exact = x @ x.T @ coefficients + bias

    def error(squared):
        weights, bias = fit_linear_svms(x.__getitem__, labels, costs, squared)
        return np.abs(x @ weights + bias - exact).mean()

    assert error(True) < 0.03 and error(False) > 0.2

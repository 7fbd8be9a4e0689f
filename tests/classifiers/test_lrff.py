import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from cuefuse import LRFFClassifier
from cuefuse.classifiers import lrff
from cuefuse.classifiers.logistic_path import logistic_path
from cuefuse.classifiers.lrff import AS_PRINTED, Logistic, Lrff
from cuefuse.classifiers.streamed_logistic import fit_streamed_logistic
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenVectors, batch, histograms, training

A = GivenVectors(name="a")
Y = np.arange(90) % 3


@given(st.integers(0, 99), st.sampled_from([1.0, 0.5, 0.05]))
def test_path_meets_the_conditions_of_an_optimum(seed, ratio):
    random = np.random.default_rng(seed)
    X, targets, importance = histograms(random, Y, contrast=0.4), Y == 0, random.uniform(0, 2, 90)
    largest = np.abs(X.T @ (importance * (targets - np.average(targets, weights=importance)))).max()
    strengths = (1.0001, 0.3, 0.03)
    weights, biases = logistic_path(X.T.copy(), targets, importance, strengths, ratio)
    assert not weights[0].any() and weights[1].any()
    for w, bias, l1 in zip(weights, biases, largest * np.array(strengths), strict=True):
        errors = importance * (targets - 1 / (1 + np.exp(-(X @ w + bias))))
        slopes = X.T @ errors - l1 * (1 / ratio - 1) * w
        assert abs(errors.sum()) < 0.01
        assert_allclose(slopes[w != 0], l1 * np.sign(w[w != 0]), rtol=0.1)
        assert (np.abs(slopes[w == 0]) < 1.1 * l1).all()


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore::UserWarning")
def test_l1_regression_agrees_with_liblinear(random):
    from sklearn.linear_model import LogisticRegression

    X, targets = histograms(random, Y, contrast=0.4), Y == 0
    strength = 0.2 * np.abs(X.T @ (targets - targets.mean())).max()
    (weights,), _ = logistic_path(X.T.copy(), targets, np.ones(90), (0.2,), 1.0)
    theirs = LogisticRegression(
        l1_ratio=1,
        C=1 / strength,
        solver="liblinear",
        tol=1e-8,
        intercept_scaling=100,
        max_iter=9999,
    )
    assert_allclose(weights, theirs.fit(X, targets).coef_[0], atol=0.03 * np.abs(weights).max())


@pytest.mark.parametrize(("kernel", "value"), [("lrmk", 1.3519), ("cpk", 0.6760), ("icsk", 4)])
def test_worked_kernels(kernel, value):
    state = {"mean": 0, "scale": 1, "coef": np.eye(2), "intercept": 0, "multilabel": False}
    images = batch(training([0, 1]), a=np.array([[2.0, -1], [1, -2]]))
    step = Lrff(channels=(A,), kernel=kernel, **AS_PRINTED)
    first, second = step.features(state, step.distances(state, images))
    assert_allclose(first @ second, value, atol=1e-4)


def test_printed_form_is_an_svm_on_equation_seven(random):
    X, new = histograms(random, Y, contrast=0.4), histograms(random, Y, contrast=0.4)
    fitted = LRFFClassifier.as_printed().fit(X, Y)

    def kernel(left, right):
        z, other = (x @ fitted.coef_.T + fitted.intercept_ for x in (left, right))
        return (z / (1 + np.exp(-z))) @ (other / (1 + np.exp(-other))).T

    expected = SVC(C=1, kernel=kernel).fit(X, Y == 2).decision_function(new)
    assert_allclose(fitted.decision_function(new)[:, 2], expected, atol=0.02)
    assert 0 < np.mean(fitted.coef_ != 0) < 0.75


def test_kernels_share_their_regressions(random, monkeypatch):
    fitted = training(Y, a=histograms(random, Y))
    fitted.state(Logistic(channels=(A,)))
    monkeypatch.delattr(lrff, "logistic_path")
    for kernel in ("lrmk", "cpk", "icsk"):
        step = Lrff(channels=(A,), kernel=kernel, C=(1, 10))
        assert (fitted.output(step).argmax(axis=1) == Y).all()


def test_estimator_and_step_have_the_same_defaults():
    step = Lrff(channels=(A,))
    for name, value in LRFFClassifier().get_params().items():
        if name in Lrff.model_fields:
            assert np.array_equal(np.ravel(value), np.ravel(getattr(step, name))), name


def test_class_similarity_is_a_valid_kernel_that_finds_alike_classes(random):
    distances = random.normal(size=(90, 3)) + np.array([[5, 5, 0], [5, 4, 0], [0, 0, 5]])[Y]
    similarity = lrff.learn_similarity(distances, Labels.of_classes(Y, 3))
    assert np.linalg.eigvalsh(similarity).min() > 0 and (np.diag(similarity) == 1).all()
    assert 0 < similarity[0, 2] < similarity[0, 1] < 1


@pytest.mark.parametrize("most_exact", [6000, 10])
def test_options_classify_with_either_solver(random, monkeypatch, most_exact):
    monkeypatch.setattr(lrff, "MAX_EXACT", most_exact)
    fitted = LRFFClassifier(class_similarity=0.5, balanced=True).fit(histograms(random, Y), Y)
    assert fitted.score(histograms(random, Y), Y) > 0.95


@pytest.mark.parametrize(("strength", "l1_ratio"), [(0.1, 0.05), (0.01, 0.05), (0.1, 0.5)])
def test_the_streamed_solver_finds_what_the_exact_one_does(random, strength, l1_ratio):
    x = (random.normal(size=(900, 30)) + 1).astype(np.float32)
    targets = np.where(x[:, :2] + random.normal(size=(900, 2)) > 1.7, 1, -1).astype(np.int8)
    importance = random.choice([0, 1, 2.0], (900, 2))
    weights, bias = fit_streamed_logistic(x.__getitem__, targets, importance, strength, l1_ratio)
    for n in range(2):
        problem = targets[:, n] > 0, importance[:, n].copy(), (strength,), l1_ratio
        (expected,), (offset,) = logistic_path(x.T.copy(), *problem)
        assert np.abs(x @ (weights[:, n] - expected) + bias[n] - offset).max() < 0.1
    alone = fit_streamed_logistic(
        x.__getitem__, targets[:, 1:], importance[:, 1:], strength, l1_ratio
    )
    assert np.allclose(alone[0][:, 0], weights[:, 1], atol=1e-5)

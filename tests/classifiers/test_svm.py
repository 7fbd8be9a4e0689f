import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.svm import SVC

from cuefuse import intersection_kernel
from cuefuse.classifiers.choice import Choice
from cuefuse.classifiers.dual import fit_svms
from cuefuse.classifiers.kernels import Hellinger
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.classifiers.svm import StreamingSvm, Svm, WeightedSvm
from cuefuse.compression.steps import AibBins, DitcBins, Pls
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenVectors, batch, histograms, training

A, B, C = (GivenVectors(name=name) for name in "abc")
Y = np.arange(90) % 3


@given(st.integers(0, 99), st.sampled_from([0.1, 1, 10, 1000]))
def test_dual_solver_agrees_with_libsvm(seed, cost):
    random = np.random.default_rng(seed)
    gram, weights = (
        intersection_kernel(histograms(random, Y, contrast=0.3)),
        random.uniform(0.5, 2, 90),
    )
    matrix = Labels.of_classes(Y, 3).matrix
    matrix[:5, 0] = 0
    coefficients, bias = fit_svms(gram, Labels(matrix), cost * weights)
    for index, targets in enumerate(matrix.T):
        used = targets != 0
        theirs = SVC(C=cost, kernel="precomputed").fit(
            gram[used][:, used], targets[used], weights[used]
        )
        expected = theirs.decision_function(gram[:, used])
        assert_allclose(gram @ coefficients[:, index] + bias[index], expected, atol=0.01)


def test_a_weighted_svm_is_libsvm_with_class_weights(random):
    y = np.repeat([0, 1, 2], [9, 18, 63])
    a, new = (histograms(random, y, contrast=0.3) for _ in range(2))
    svm = WeightedSvm(channels=(A,), C=0.5, balanced=False)
    scores = batch(training(y, a=a), a=new).output(svm)
    for index, weight in enumerate([3, 2, (27 / 63) ** 0.5]):
        theirs = SVC(C=0.5, kernel="precomputed", class_weight={1: weight})
        theirs.fit(intersection_kernel(a), (y == index).astype(int))
        expected = theirs.decision_function(intersection_kernel(new, a))
        assert_allclose(scores[:, index], expected, atol=0.01)


def test_class_without_training_images_never_wins():
    coefficients, bias = fit_svms(np.eye(4), Labels.of_classes([0, 0, 2, 2], 3), np.ones(4))
    assert (coefficients + bias).argmax(axis=1).tolist() == [0, 0, 2, 2]


@pytest.mark.parametrize(
    ("settings", "fuse"),
    [
        ({}, np.add),
        ({"combine": "mean"}, lambda a, b: (a + b) / 2),
        ({"combine": "product"}, np.multiply),
        ({"weights": (0.2, 1.5)}, lambda a, b: 0.2 * a + 1.5 * b),
    ],
)
def test_fusion_is_an_svm_on_the_combined_kernel(random, settings, fuse):
    a, b, new_a, new_b = (histograms(random, Y, contrast=0.3) for _ in range(4))
    svm = Svm(channels=(A, Hellinger(input=B)), **settings)
    scores = batch(training(Y, a=a, b=b), a=new_a, b=new_b).output(svm)
    gram, new = (
        fuse(intersection_kernel(x, a), np.sqrt(z) @ np.sqrt(b).T)
        for x, z in ((a, b), (new_a, new_b))
    )
    expected = SVC(C=10, kernel="precomputed").fit(gram, Y == 1).decision_function(new)
    assert_allclose(scores[:, 1], expected, atol=0.01)


@pytest.mark.parametrize(
    ("channels", "tied"), [((A, B), None), ((A, B, C), None), ((A, B, C), (0, 1, 1))]
)
def test_tuned_weights_favour_the_telling_cue(random, channels, tied):
    noise = {name: histograms(random, Y, contrast=0, counts=8) for name in "bc"}
    fitted = training(Y, a=histograms(random, Y, contrast=0.25), **noise)
    weights = fitted.state(Svm(channels=channels, weights="tuned", tied=tied))["weights"]
    assert weights[0] > weights[1:].max() and np.isclose(weights.mean(), 1)
    assert tied is None or weights[1] == weights[2]


def test_cost_is_the_one_with_the_best_held_out_score(random):
    y = np.repeat([0, 1, 2], [60, 20, 10])
    fitted = training(y, a=histograms(random, y, contrast=0.4))
    assert Svm(channels=(A,), C=(1e-3, 10), balanced=False).choices(fitted) == {"C": 10}


def test_class_weights_rescue_a_rare_class(random):
    y, new = np.repeat([0, 1], [200, 8]), np.arange(100) % 2
    fitted, test = (
        training(y, a=histograms(random, y, contrast=0.35)),
        histograms(random, new, contrast=0.35),
    )
    plain, balanced = (
        primary_metric(
            Labels.of_classes(new, 2),
            batch(fitted, a=test).output(Svm(channels=(A,), C=1, balanced=b)),
        )
        for b in (False, True)
    )
    assert plain == 0.5 and balanced > 0.6


@pytest.mark.parametrize("kind", [DitcBins, AibBins, Pls])
def test_shuffled_labels_cross_validate_at_chance(random, kind):
    """Compressing once and then cross-validating would score nearly 1 on the same noise."""
    y, compress = random.permutation(np.arange(300) % 3), kind(input=A, size=20)
    fitted = training(y, a=histograms(random, y, n_bins=2500, contrast=0, counts=200))
    honest = primary_metric(fitted.labels, Svm(channels=(compress,)).cross_validate(fitted))
    stored = training(
        y, b=np.abs(fitted.output(compress)) if not kind.signed else fitted.output(compress) + 9
    )
    leaky = primary_metric(fitted.labels, Svm(channels=(B,)).cross_validate(stored))
    assert abs(honest - 1 / 3) < 0.12 and leaky > 0.9


def test_inner_folds_keep_groups_whole_and_classes_even():
    fitted = training(np.arange(90) // 30, groups=np.arange(90) // 5)
    for fold in fitted.folds:
        assert not set(fitted.groups[fold.held]) & set(fitted.groups[fold.trained])
        assert fitted.labels[fold.held].positive.sum(axis=0).tolist() == [10, 10, 10]


@pytest.mark.parametrize(("tolerance", "expected"), [(100, "1"), (2, "4"), (None, "20")])
def test_choice_takes_the_smallest_that_loses_little(random, tolerance, expected):
    options = tuple(Svm(channels=(DitcBins(input=A, size=size),)) for size in (20, 4, 1))
    choice = Choice(
        options=options,
        names=("20", "4", "1"),
        tolerance=tolerance,
        against=Svm(channels=(A,)),
        subsample=45,
    )
    fitted = training(Y, a=histograms(random, Y, contrast=2))
    assert choice.choices(fitted) == {"chosen": expected}
    assert choice.best_estimator(fitted).length_for(3) == int(expected)


def test_large_sets_stream_and_score_like_the_exact_kernel(random):
    y = np.arange(900) % 5
    a, b, new_a, new_b = (histograms(random, y, contrast=0.2) for _ in range(4))
    fitted, exact = (
        training(y, a=a, b=b),
        Svm(channels=(A, Hellinger(input=B)), C=(1, 3), max_exact=None),
    )
    large = Svm(channels=exact.channels, C=exact.C, max_exact=500).best_estimator(fitted)
    assert exact.best_estimator(fitted) is exact and isinstance(large, StreamingSvm)
    scores = [batch(fitted, a=new_a, b=new_b).output(svm) for svm in (exact, large)]
    assert np.corrcoef(*(each.ravel() for each in scores))[0, 1] > 0.95
    assert (
        primary_metric(fitted.labels, scores[1]) > primary_metric(fitted.labels, scores[0]) - 0.02
    )

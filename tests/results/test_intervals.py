"""Intervals and verdicts, by seeded simulation of cases whose truth is known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binomtest

from cuefuse.classifiers.fusion import Fusion
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.results.intervals import difference, estimate, weighted_map
from cuefuse.results.outcomes import Outcome
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenSigned, batch, training

METRIC, TRIALS = "mean_class_accuracy", 600
#: Each class's groups and true recall; the images of a group, which are right or wrong together.
CASES = {
    "2 of 10": ([10] * 2, [0.95] * 2, 1),
    "3 of 10": ([10] * 3, [0.9] * 3, 1),
    "5 of 20": ([20] * 5, [0.98] * 5, 1),
    "200 against 8": ([200, 8], [0.99, 0.6], 1),
    "200 against 8, alike": ([200, 8], [0.9, 0.9], 1),
    "three large and three tiny": ([20] * 3 + [2] * 3, [0.9] * 3 + [0.2] * 3, 1),
    "29 in 28": ([2] + [1] * 27, [0.5] * 28, 1),
    "specimens": ([8, 8], [0.8, 0.8], 5),
    "nearly perfect specimens": ([10, 5], [0.97, 0.9], 6),
    "large": ([400] * 2, [0.7, 0.8], 1),
}


def outcome(y, predicted, rows=None):
    n_classes = max(y.max(), predicted.max()) + 1
    rows = np.arange(len(y)) if rows is None else rows
    labels, scores = Labels.of_classes(y[rows], n_classes), np.eye(n_classes)[predicted[rows]]
    return Outcome(1, rows, labels, scores, None)


def simulated(random, counts, recalls, size):
    y = np.repeat(np.arange(len(counts)), counts)
    predicted = (y + (random.random(len(y)) > np.array(recalls)[y])) % len(counts)
    groups = np.repeat(np.arange(len(y)), size)
    return [outcome(y[groups], predicted[groups])], groups


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_the_truth(random, case):
    found = (estimate(*simulated(random, *CASES[case]), METRIC) for _ in range(TRIALS))
    truth = 100 * np.mean(CASES[case][1])
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93


@pytest.mark.parametrize("case", CASES)
def test_equal_methods_are_seldom_called_different(random, case):
    def lead():
        (first, groups), (second, _) = (simulated(random, *CASES[case]) for _ in range(2))
        return difference(first, second, groups)

    assert np.mean([not d.low <= 0 <= d.high for d in (lead() for _ in range(TRIALS))]) <= 0.06


def nearest_mean(train, y, test):
    first, second = (train[y == label].mean(axis=0) for label in (0, 1))
    return ((test - (first + second) / 2) @ (second - first) > 0).astype(int)


def fused(train, y, test):
    """Learned fusion, whose channels are the quarters of the values."""
    known, new = (dict(zip("abcd", np.hsplit(x, 4), strict=True)) for x in (train, test))
    fusion = Fusion(channels=[GivenSigned(name=name) for name in "abcd"])
    return batch(training(y, **known), **new).output(fusion).argmax(axis=1)


def learned(random, y, tests, n_values, signal, learner=nearest_mean):
    """Return a real learner's outcomes, and what it scores on new images when fitted to all."""

    def draw(labels):
        return (
            random.normal(size=(len(labels), n_values)) + signal * labels[:, None] / n_values**0.5
        )

    x, outcomes, new = draw(y), [], np.arange(1000) % 2
    for held in tests:
        predicted = learner(x[~held], y[~held], x)
        outcomes.append(outcome(y, predicted, np.flatnonzero(held)))
    return outcomes, 100 * np.mean(learner(x, y, draw(new)) == new)


@pytest.mark.parametrize("is_repeated", [False, True])
@pytest.mark.parametrize(("count", "shape"), [(60, (40, 0)), (200, (40, 0)), (100, (20, 1.5))])
def test_a_real_learner_is_covered_and_not_told_from_its_like(random, count, shape, is_repeated):
    y, rows, covered, told_apart = np.arange(count) % 2, np.arange(count), [], []
    for _ in range(TRIALS // 2):
        drawn = [np.repeat(random.permutation(count // 2) < 0.15 * count, 2) for _ in range(5)]
        tests = drawn if is_repeated else [rows % 5 == fold for fold in range(5)]
        (first, truth), (second, _) = (learned(random, y, tests, *shape) for _ in "ab")
        found, lead = estimate(first, rows, METRIC), difference(first, second, rows)
        covered.append(found.low <= truth <= found.high)
        told_apart.append(not lead.low <= 0 <= lead.high)
    assert np.mean(covered) >= 0.93 and np.mean(told_apart) <= 0.06


@pytest.mark.slow
@pytest.mark.parametrize("shape", [(40, 0), (20, 1.5)])
def test_learned_fusion_is_covered(random, shape):
    y, rows, covered = np.arange(60) % 2, np.arange(60), []
    for _ in range(150):
        outcomes, truth = learned(random, y, [rows % 5 == n for n in range(5)], *shape, fused)
        found = estimate(outcomes, rows, METRIC)
        covered.append(found.low <= truth <= found.high)
    assert np.mean(covered) >= 0.93


def tagged(random, present, signal):
    labels = Labels(np.where(present, 1, -1).astype(np.int8), multilabel=True)
    scores = random.normal(size=present.shape) + signal * present
    return [Outcome(1, np.arange(len(present)), labels, scores, None)]


@pytest.mark.parametrize(("n_images", "signal"), [(30, 4), (60, 2), (200, 1.5)])
def test_map_is_covered_and_not_told_apart(random, n_images, signal):
    def present(count):
        return (np.arange(count)[:, None] + np.arange(3)) % 5 == 0

    truth = estimate(tagged(random, present(100_000), signal), np.arange(100_000), "map").mean
    groups, covered, told_apart = np.arange(n_images), [], []
    for _ in range(150):
        first, second = (tagged(random, present(n_images), signal) for _ in "ab")
        found, lead = estimate(first, groups, "map"), difference(first, second, groups)
        covered.append(found.low <= truth <= found.high)
        told_apart.append(not lead.low <= 0 <= lead.high)
    assert np.mean(covered) >= 0.93 and np.mean(told_apart) <= 0.06


@pytest.mark.parametrize("n_wrong", [0, 6, 60])
def test_equal_classes_have_scipy_s_exact_interval_however_often_they_are_scored(n_wrong):
    y = np.arange(60) % 2
    once = [outcome(y, y ^ (np.arange(60) < n_wrong))]
    exact = binomtest(60 - n_wrong, 60).proportion_ci()
    for outcomes in (once, once * 5):
        expected = 100 * np.array([1 - n_wrong / 60, *exact, 0.6])
        assert_allclose(estimate(outcomes, np.arange(60), METRIC), expected, atol=1e-5)


def test_folds_are_pooled_so_that_each_class_counts_once():
    y = np.repeat(np.arange(6), [20, 20, 20, 2, 2, 2])
    predicted = np.where(y < 3, y, 0)
    folds = [outcome(y, predicted, np.arange(fold, 66, 5)) for fold in range(5)]
    assert np.mean([primary_metric(fold.labels, fold.scores) for fold in folds]) > 0.7
    assert estimate(folds, np.arange(66), METRIC).mean == pytest.approx(50)


def test_one_more_right_of_nine_is_no_clear_difference_and_twelve_of_sixty_is():
    def lead(n_images, n_more):
        y, rows = np.arange(n_images) % 3, np.arange(n_images)
        return difference([outcome(y, y)], [outcome(y, (y + (rows < n_more)) % 3)], rows)

    assert lead(9, 1).mean == pytest.approx(100 / 9) and lead(9, 1).low < 0 < lead(60, 12).low


def test_a_tie_has_no_minus_sign(random):
    y, rows = np.repeat([0, 1, 2], 10), np.arange(30)

    def five_splits():
        drawn = (random.permuted(rows.reshape(3, 10), axis=1)[:, :3] for _ in range(5))
        return [each.ravel() for each in drawn]

    def one_wrong_in_each(splits):
        return [outcome(y, (y + (rows == random.choice(test))) % 3, test) for test in splits]

    pairs = (map(one_wrong_in_each, [five_splits()] * 2) for _ in range(20))
    assert {f"{difference(*pair, rows).mean:+.1f}" for pair in pairs} == {"+0.0"}


def test_map_under_equal_weights_is_the_plain_one(random):
    labels, scores = Labels(random.integers(-1, 2, (60, 3)), True), random.random((60, 3))
    found = Outcome(1, np.arange(60), labels, scores, None)
    assert_allclose(weighted_map(found, np.ones((60, 1))), primary_metric(labels, scores))
    assert_allclose(
        estimate([found], np.arange(60), "map").mean, 100 * primary_metric(labels, scores)
    )


def test_mistakes_that_are_spread_over_groups_give_a_narrow_interval(random):
    groups = np.arange(296) * 30 // 296
    y, is_wrong = groups % 2, np.isin(np.arange(296), random.choice(296, 16, replace=False))
    folds = [outcome(y, y ^ is_wrong, np.flatnonzero(groups % 5 == fold)) for fold in range(5)]
    for outcomes in ([outcome(y, y ^ is_wrong)], folds):
        found = estimate(outcomes, groups, METRIC)
        assert found.high - found.low < 15


@pytest.mark.parametrize("correlation", [0.01, 0.2, 0.6, 0.999])
@pytest.mark.parametrize(
    ("n_groups", "size", "truth"), [(30, 10, 0.95), (30, 10, 0.8), (8, 20, 0.9)]
)
def test_groups_of_any_likeness_are_covered(random, n_groups, size, truth, correlation):
    covered, spread = [], 1 / correlation - 1
    for _ in range(TRIALS // 2):
        groups = np.repeat(np.arange(n_groups), random.integers(1, 2 * size, n_groups))
        chances = random.beta(truth * spread, (1 - truth) * spread, n_groups)[groups]
        y, is_wrong = groups % 2, random.random(len(groups)) > chances
        found = estimate([outcome(y, y ^ is_wrong)], groups, METRIC)
        covered.append(found.low <= 100 * truth <= found.high)
    assert np.mean(covered) >= 0.93

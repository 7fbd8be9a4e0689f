import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from cuefuse.classifiers.calibration import calibrate, probabilities
from cuefuse.classifiers.metrics import average_precision
from cuefuse.results.outcomes import Outcome
from cuefuse.steps.labels import Labels


@pytest.mark.parametrize("scores", [-np.arange(6), np.zeros(6)], ids=["ranked", "tied"])
def test_average_precision_of_the_worked_example(scores):
    assert_allclose(average_precision(np.array([1, -1, 0, -1, 1, 1]), scores), 8.2 / 11)


def test_recall_of_exactly_three_tenths_counts():
    labels = np.array([1] * 3 + [-1] * 90 + [1] * 7)
    assert_allclose(average_precision(labels, -np.arange(100)), (4 + 7 * 0.1) / 11)


def test_average_precision_needs_a_positive():
    with pytest.raises(ValueError, match="positive"):
        average_precision(np.array([-1, 0]), np.zeros(2))


def test_mean_class_accuracy_skips_classes_without_images():
    scores = np.eye(3)[[0, 0, 0, 0]]
    assert Outcome(1, None, Labels.of_classes([0, 0, 0, 2], 3), scores, None).metrics() == {
        "accuracy": 0.75,
        "mean_class_accuracy": 0.5,
    }


def test_calibration_recovers_the_temperature(random):
    scores = random.normal(size=(5000, 4))
    truth = softmax(2.5 * scores, axis=1)
    labels = Labels(2 * random.multinomial(1, truth).astype(np.int8) - 1)
    assert_allclose(probabilities(calibrate(scores, labels), scores, False), truth, atol=0.03)


def test_calibration_recovers_each_labels_sigmoid(random):
    scores = random.normal(size=(8000, 2))
    truth = expit(scores * [1, 3] + [-2, 0.5])
    labels = Labels(np.where(random.random(truth.shape) < truth, 1, -1), multilabel=True)
    assert_allclose(probabilities(calibrate(scores, labels), scores, True), truth, atol=0.05)


def test_few_flawless_images_promise_no_certainty():
    labels = Labels.of_classes([0, 1] * 3, 2)
    scores = labels.matrix.astype(float)
    assert 0.8 < probabilities(calibrate(scores, labels), scores, False).max() < 0.95

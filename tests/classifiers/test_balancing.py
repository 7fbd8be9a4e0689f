import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cuefuse.classifiers.balancing import is_unequal
from cuefuse.classifiers.calibration import calibrate, probabilities
from cuefuse.classifiers.kernels import Hellinger
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.classifiers.svm import Svm
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenVectors, batch, histograms, training

CHANNELS = (Hellinger(input=GivenVectors(name="a")),)
NEW = np.arange(900) % 3


def answers(random, counts, **settings):
    """Return the probabilities of new images without and with balancing, on separable data."""
    y = np.repeat([0, 1, 2], counts)
    old, new = np.split(histograms(random, np.append(y, NEW), 600, 0.14, 600), [len(y)])
    fitted, found = training(y, a=old), []
    for balanced in (False, True):
        svm = Svm(channels=CHANNELS, C=1000, balanced=balanced, **settings).best_estimator(fitted)
        calibration = calibrate(svm.cross_validate(fitted), fitted.labels, balanced)
        found.append(probabilities(calibration, batch(fitted, a=new).output(svm), False))
    return found


@pytest.mark.parametrize("loss", ["hinge", "squared"])
@pytest.mark.parametrize("max_exact", [None, 10])
def test_unequal_classes_score_what_their_probabilities_allow(random, loss, max_exact):
    plain, balanced = answers(random, counts := [150, 30, 15], loss=loss, max_exact=max_exact)
    before, allowed, after = (
        primary_metric(Labels.of_classes(NEW, 3), each)
        for each in (plain, plain / counts, balanced)
    )
    assert after > before + 0.15 and after > allowed - 0.03
    assert balanced.max(axis=1).mean() == pytest.approx(after, abs=0.1)


def test_equal_classes_keep_their_answers(random):
    plain, balanced = answers(random, [20, 19, 20])
    assert_array_equal(plain.argmax(axis=1), balanced.argmax(axis=1))


def test_a_burst_does_not_make_its_class_a_large_one():
    labels = Labels.of_classes(np.repeat([0, 1], [50, 20]), 2)
    assert is_unequal(labels, np.arange(70))
    assert not is_unequal(labels, np.maximum(np.arange(70), 29))

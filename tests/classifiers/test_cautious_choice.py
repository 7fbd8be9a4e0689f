import numpy as np
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

from cuefuse.classifiers.calibration import calibrate, log_losses, probabilities
from cuefuse.classifiers.choice import CautiousChoice
from cuefuse.classifiers.svm import Svm
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenVectors, histograms, training

OPTIONS = tuple(Svm(channels=[GivenVectors(name=name)]) for name in "abcd")
CHOICE = CautiousChoice(options=OPTIONS, names=tuple("abcd"))


def chosen(random, each, *contrasts):
    y = np.arange(4 * each) % 4
    values = {n: histograms(random, y, contrast=c) for n, c in zip("abcd", contrasts, strict=True)}
    return CHOICE.choices(training(y, **values))


def test_log_losses_match_scikit_learn(random):
    labels = Labels.of_classes(np.arange(60) % 3, 3)
    scores = labels.matrix + 2 * random.normal(size=(60, 3))
    expected = log_loss(labels.indices, probabilities(calibrate(scores, labels), scores, False))
    assert_allclose(log_losses(scores, labels).mean(), expected)


def test_a_clearly_better_option_is_taken_and_the_reason_given(random):
    found = chosen(random, 25, 0.1, 0.1, 0.6, 0.2)
    assert found["chosen"] == "c"
    assert found["reason"].startswith("c (") and "beat the default, a (" in found["reason"]
    assert found["reason"].endswith("on 100 training images.")


def test_among_equals_noise_seldom_moves_it_from_the_first(random):
    found = [chosen(random, 4, *[0.25] * 4) for _ in range(40)]
    kept = [each for each in found if each["chosen"] == "a"]
    # The best of four by chance would be the first ten times.
    assert len(kept) >= 28 and "a (" in kept[0]["reason"] and "is the default" in kept[0]["reason"]

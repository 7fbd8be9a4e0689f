import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.classifiers.named_svm import NamedSvm
from cuefuse.classifiers.svm import Svm
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import ImageStep, Vectors
from cuefuse.steps.training import Batch, Training

N_CLASSES = 6


class Given(ImageStep, Vectors):
    signed = True
    name: str
    length = property(lambda _: N_CLASSES)

    def apply(self, image):
        raise NotImplementedError


PLAIN = Svm(channels=(Given(name="pixels"),), loss="squared")
NAMED = NamedSvm(channels=PLAIN.channels, names=Given(name="names"), loss="squared")


def fitted(seed, meaning):
    """Five noisy images a class. Every name has its own offset, as real ones do."""
    random, offsets = np.random.default_rng(seed), np.linspace(0, 0.1, N_CLASSES)

    def drawn(each):
        classes = np.repeat(np.arange(N_CLASSES), each)
        truth, noise = np.eye(N_CLASSES)[classes], random.normal(size=(2, len(classes), N_CLASSES))
        names = offsets + 0.02 * (meaning * truth + noise[1])
        given = {"pixels": 0.2 * (2 * truth + noise[0]), "names": names}
        return classes, lambda step: given[step.name].astype("f") if type(step) is Given else None

    (classes, source), (truth, new) = drawn(5), drawn(100)
    training = Training(source, Labels.of_classes(classes, N_CLASSES), np.arange(len(classes)))
    return training, Batch(new, training.state), truth


@pytest.mark.parametrize(("meaning", "least_gain"), [(4, 0.2), (0, -0.01), (-4, 0)])
def test_good_names_help_and_others_do_no_harm(meaning, least_gain):
    gains = []
    for seed in range(12):
        _, batch, truth = fitted(seed, meaning)
        named, plain = (np.mean(batch.output(each).argmax(1) == truth) for each in (NAMED, PLAIN))
        gains.append(named - plain)
    assert np.mean(gains) >= least_gain


def test_the_score_is_the_svm_s_plus_the_weighted_centred_matches():
    training, batch, _ = fitted(0, 4)
    weight, usual = (
        NAMED.choices(training)["name_weight"],
        training.output(NAMED.names).mean(axis=0),
    )
    literal = batch.output(PLAIN) + weight * (batch.output(NAMED.names) - usual)
    assert weight > 0
    assert_allclose(batch.output(NAMED), literal, atol=1e-5)

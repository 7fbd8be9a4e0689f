import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse.classifiers.svm import Svm
from cuefuse.compression.distilled import KNOTS, Distilled, pieces
from cuefuse.steps.labels import Labels
from cuefuse.steps.training import Batch, Training
from tests.stand_ins import GivenVectors

BINS = GivenVectors(name="bins", width=300)


def drawn_histograms(random, count, n_classes=3):
    """Each class has its own rates of the words. No image has the last word."""
    rates = np.random.default_rng(1).gamma(20, 0.1, (n_classes, BINS.length)) * (
        np.arange(300) < 299
    )
    classes = np.arange(count) % n_classes
    counts = random.poisson(rates[classes]).astype(np.float32)
    return counts / counts.sum(axis=1, keepdims=True), classes


def source(histograms):
    return lambda step: histograms if step == BINS else None


def training_on(histograms, classes):
    labels = Labels.of_classes(classes, classes.max() + 1)
    return Training(source(histograms), labels, np.arange(len(classes)))


def agreement(training, new, step):
    """The share of new images that get the whole histogram's answer."""
    whole, short = (
        Batch(source(new), training.state).output(Svm(channels=(channel,))).argmax(axis=1)
        for channel in (BINS, step)
    )
    return np.mean(whole == short)


def test_pieces_give_the_intersection_at_their_ends():
    values, scales = 0.5 * KNOTS[:, None], np.array([0.5], np.float32)
    cut = pieces(values, scales)[:, 0]
    assert_allclose(cut @ cut.T, np.minimum(values, values.T), atol=1e-6)


@given(st.integers(0, 1000), st.sampled_from([1, 7, 25, 300]), st.integers(1, 3))
def test_values_are_their_clusters_sums_and_hand_all_attribution_back(
    seed, size, classes_a_codebook
):
    random = np.random.default_rng(seed)
    step = Distilled(input=BINS, size=size, classes_a_codebook=classes_a_codebook)
    training, new = training_on(*drawn_histograms(random, 9)), drawn_histograms(random, 1)[0]
    state, literal = training.state(step), np.zeros(size)
    for (word, piece, _), cluster in np.ndenumerate(state["clusters"]):
        low, high = state["scales"][word] * KNOTS[piece : piece + 2]
        if high > low:
            literal[cluster] += (np.clip(new[0, word], low, high) - low) / np.sqrt(high - low)
    batch = Batch(source(new), training.state)
    assert_allclose(batch.output(step)[0], literal * state["gains"], rtol=1e-4, atol=1e-7)
    attribution = random.random(size) * batch.output(step)[0]
    ((_, shares),) = step.attribute_to_inputs(state, batch, attribution)
    assert shares.sum() == pytest.approx(attribution.sum(), rel=1e-4)


def test_twenty_values_answer_as_the_whole_histogram_does(random):
    training, (new, _) = training_on(*drawn_histograms(random, 90)), drawn_histograms(random, 300)
    assert agreement(training, new, Distilled(input=BINS, size=20)) > 0.95


def test_many_classes_keep_more_with_a_codebook_for_each_few(random):
    training = training_on(*drawn_histograms(random, 270, n_classes=18))
    new, _ = drawn_histograms(random, 900, n_classes=18)
    several = agreement(training, new, Distilled(input=BINS, size=60))
    one = agreement(training, new, Distilled(input=BINS, size=60, classes_a_codebook=18))
    assert several > one + 0.05


def test_random_labels_are_not_learned_in_cross_validation(random):
    histograms, classes = drawn_histograms(random, 150)
    training = training_on(histograms, classes := random.permutation(classes))
    scores = Svm(channels=(Distilled(input=BINS, size=20),)).cross_validate(training)
    assert np.mean(scores.argmax(axis=1) == classes) < 0.45

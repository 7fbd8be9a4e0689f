import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss, roc_auc_score

from cuefuse.classifiers.patch_scores import PatchScores, patch_loss
from cuefuse.steps.descriptors import DescriptorLists
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenCue, batch, patch_lists, training

STEP, Y = PatchScores(cue=GivenCue(name="patches")), (np.arange(90) % 3 == 0).astype(int)


@pytest.mark.parametrize("multilabel", [False, True])
def test_the_loss_is_the_balanced_cross_entropy_and_has_its_gradient(random, multilabel):
    patches, point = random.normal(size=(90, 5, 4)), random.normal(size=(5, 2))
    shares, labels = random.dirichlet(np.ones(5), 90), Labels.of_classes(Y, 2)
    given = patches, np.log(shares), Labels(labels.matrix, multilabel), 0.1
    odds = (shares[..., None] * np.exp(patches @ point[:-1] + point[-1])).sum(axis=1)
    weights = labels.balancing_weights()
    if multilabel:
        pairs = zip(labels.positive.T, (odds / (1 + odds)).T, strict=True)
        literal = sum(log_loss(*pair, sample_weight=weights) for pair in pairs)
    else:
        literal = log_loss(Y, odds / odds.sum(axis=1, keepdims=True), sample_weight=weights)
    value, gradient = patch_loss(point, *given)
    assert_allclose(value, literal + 0.1 * np.square(point[:-1]).sum())
    slopes = approx_fprime(point.ravel(), lambda at: patch_loss(at.reshape(5, 2), *given)[0], 1e-7)
    assert_allclose(gradient.ravel(), slopes, atol=1e-5)


def test_one_odd_patch_among_thousands_is_learned_and_pointed_at(random):
    fitted = training(Y, patches=patch_lists(random, Y, 3000))
    new = patch_lists(random, Y, 3000)
    for scores in (fitted.output(STEP), batch(fitted, patches=new).output(STEP)):
        assert roc_auc_score(Y, scores @ [-1, 1]) > 0.98
    one = batch(fitted, patches=new[np.array([0])])
    ((_, parts),) = STEP.attribute_to_inputs(fitted.state(STEP), one, np.array([0, 1.0]))
    assert parts.argmax() == len(parts) - 1


def test_training_images_get_scores_that_their_own_labels_had_no_part_in(random):
    patches = patch_lists(random, 0 * Y, 8)
    fitted = training(Y, patches=patches)
    held_out, seen = fitted.output(STEP), batch(fitted, patches=patches).output(STEP)
    assert roc_auc_score(Y, held_out @ [-1, 1]) < 0.65 < roc_auc_score(Y, seen @ [-1, 1])


@given(st.integers(0, 99), st.sampled_from([1e-4, 0.01, 3]), st.sampled_from([-200, 0, 200]))
def test_the_parts_sum_to_the_score_and_are_ordered_as_the_patches_scores(seed, scale, bias):
    random = np.random.default_rng(seed)
    rows = random.integers(0, 256, (50, 16), np.uint8)
    weights = (scale * random.normal(size=(16, 2))).astype(np.float32)
    state = {"weights": weights[None], "bias": bias - 128 * weights.sum(axis=0, keepdims=True)}
    one = batch(training(Y), patches=DescriptorLists.of([rows]))
    score = STEP.transform(state, one)[0]
    ((_, parts),) = STEP.attribute_to_inputs(state, one, score * [0, 1])
    literal = (rows @ weights.astype(float) + state["bias"])[:, 1]
    assert_allclose(score[1], np.logaddexp.reduce(literal) - np.log(50), rtol=1e-4, atol=1e-3)
    assert_allclose(parts.sum(), score[1], rtol=1e-5)
    assert (np.diff(parts[literal.argsort()]) >= -1e-6).all()


def test_a_new_image_gets_the_mean_of_what_the_folds_give_held_out_ones(random):
    images = patch_lists(random, Y, 100)
    fitted = training(Y, patches=images)
    fits = list(zip(*fitted.state(STEP).values(), strict=True))
    literal = np.array(
        [[np.log(np.exp(rows @ w + b).mean(axis=0)) for w, b in fits] for rows in images]
    )
    assert_allclose(batch(fitted, patches=images).output(STEP), literal.mean(axis=1), atol=1e-4)
    assert_allclose(fitted.output(STEP), literal[range(90), fitted.fold_numbers - 1], atol=1e-4)


def test_an_image_without_patches_has_finite_scores(random):
    images = [np.empty((0, 16), np.uint8), *patch_lists(random, Y[1:], 200)]
    assert np.isfinite(training(Y, patches=DescriptorLists.of(images)).output(STEP)).all()

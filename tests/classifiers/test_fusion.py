import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from cuefuse.classifiers.fusion import Fusion
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.classifiers.patch_scores import PatchScores
from cuefuse.classifiers.svm import Svm
from cuefuse.compression.steps import Pls
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenCue, GivenScores, GivenSigned, batch, patch_lists, training

A, B = GivenSigned(name="a"), GivenSigned(name="b")
NAMES, PATCHES = GivenScores(name="names", width=3), PatchScores(cue=GivenCue(name="patches"))
FUSION = Fusion(channels=[A, B])


def vectors(random, y, signal, width=30):
    return (signal * np.eye(width)[y] + random.normal(size=(len(y), width))).astype(np.float32)


def drawn(random, y, signal=2):
    """One channel tells the classes. The other is noise, on a far larger scale."""
    return {"a": 5 + vectors(random, y, signal), "b": 100 * vectors(random, y, 0, 60)}


def accuracy(fitted, step, y, **values):
    return primary_metric(Labels.of_classes(y, max(y) + 1), batch(fitted, **values).output(step))


def test_the_channel_that_tells_the_classes_gets_the_weight(random):
    y, truth = np.arange(90) % 3, np.arange(1500) % 3
    fitted, new = training(y, **drawn(random, y)), drawn(random, truth)
    assert FUSION.choices(fitted)["shares"][0] > 2 / 3
    equal = Svm(channels=[A, B], weights=(1 / 30, 1 / 60 / 100**2), loss="squared")
    assert accuracy(fitted, FUSION, truth, **new) > accuracy(fitted, equal, truth, **new) + 0.02


def test_scores_are_those_of_a_ridge_regression_refitted_without_each_group(random):
    y, groups = np.arange(60) % 3, np.arange(60) % 12
    values = drawn(random, y)
    fitted = training(y, groups, **values)
    chosen, targets = FUSION.weights(fitted), fitted.labels.matrix
    x = np.hstack([w**0.5 * v for w, v in zip(chosen["weights"], values.values(), strict=True)])
    whole = Ridge(1 / chosen["C"]).fit(x, targets).predict(x)
    assert_allclose(batch(fitted, **values).output(FUSION), whole, atol=1e-3)
    for held in groups == np.arange(12)[:, None]:
        literal = Ridge(1 / chosen["C"]).fit(x[~held], targets[~held]).predict(x[held])
        assert_allclose(FUSION.cross_validate(fitted)[held], literal, atol=1e-3)


def test_groups_are_held_out_together(random):
    groups = np.arange(240) // 3
    twins = {name: each[groups] for name, each in drawn(random, np.arange(80) % 2, 0).items()}
    apart, together = (training(groups % 2, each, **twins) for each in (None, groups))
    assert primary_metric(apart.labels, FUSION.cross_validate(apart)) > 0.85
    assert primary_metric(together.labels, FUSION.cross_validate(together)) < 0.68


def test_a_step_that_reads_labels_is_refitted_for_the_held_out_scores(random):
    y = np.arange(120) % 2
    fitted = training(y, a=vectors(random, y, 0, 2000), b=vectors(random, y, 0))
    fusion = Fusion(channels=[Pls(input=A, size=2), B])
    assert primary_metric(fitted.labels, fusion.cross_validate(fitted)) < 0.65
    assert primary_metric(fitted.labels, fitted.output(fusion)) == 1


def test_a_rare_class_gets_its_due(random):
    y, truth = np.repeat([0, 1], [280, 20]), np.arange(2000) % 2
    fitted, new = training(y, **drawn(random, y)), drawn(random, truth)
    plain = accuracy(fitted, FUSION.replaced(balanced=False), truth, **new)
    assert accuracy(fitted, FUSION, truth, **new) > max(plain + 0.1, 0.75)


def test_several_labels_are_ranked(random):
    def tagged(count):
        present = random.random((count, 4)) < 0.3
        values = 3 * present @ np.eye(4, 30) + random.normal(size=(count, 30))
        labels = Labels(np.where(present, 1, -1).astype(np.int8), multilabel=True)
        return labels, {"a": values, "b": random.normal(size=(count, 60))}

    (labels, values), (truth, new) = tagged(120), tagged(500)
    fitted = training(labels, **values)
    assert primary_metric(truth, batch(fitted, **new).output(FUSION)) > 0.85
    assert FUSION.choices(fitted)["shares"][0] > 2 / 3


@pytest.mark.parametrize(("meaning", "least_gain"), [(4, 0.2), (0, -0.015), (-4, -1e-9)])
def test_good_names_help_and_others_do_no_harm(random, meaning, least_gain):
    y, truth, gains = np.arange(15) % 3, np.arange(300) % 3, []
    for _ in range(12):
        known, new = (
            drawn(random, each) | {"names": np.add([0, 9, 3], vectors(random, each, meaning, 3))}
            for each in (y, truth)
        )
        steps, fitted = (Fusion(channels=[A, NAMES]), Fusion(channels=[A])), training(y, **known)
        named, plain = (accuracy(fitted, step, truth, **new) for step in steps)
        gains.append(named - plain)
    assert np.mean(gains) >= least_gain


@pytest.mark.parametrize(
    ("count", "signal", "is_used"), [(60, 1, True), (60, 9, False), (10, 1, False)]
)
def test_patch_scores_are_skipped_where_they_cannot_gain(random, count, signal, is_used):
    y = np.arange(count) % 2
    fitted = training(y, a=vectors(random, y, signal), patches=patch_lists(random, y))
    fusion = Fusion(channels=[A, PATCHES])
    assert (PATCHES in fusion.best_estimator(fitted).channels) == is_used
    assert len(fusion.choices(fitted)["shares"]) == 1 + is_used
    assert (PATCHES.key in fitted.seconds) == is_used
    assert PATCHES in fusion.replaced(skip_scores=False).best_estimator(fitted).channels


@pytest.mark.parametrize("changes", [{"subsample": 100}, {"max_exact": 100}])
def test_a_large_set_is_sampled_and_streamed_for_nearly_the_same_scores(random, changes):
    y, fusion = (np.arange(300) % 3 == 0).astype(int), Fusion(channels=[A, B, PATCHES])
    known, new = (drawn(random, y) | {"patches": patch_lists(random, y, 20, 20)} for _ in "ab")
    fitted, large = training(y, **known), fusion.replaced(**changes)
    exact, found = (batch(fitted, **new).output(step) @ [-1, 1] for step in (fusion, large))
    assert np.corrcoef(exact, found)[0, 1] > 0.95 and np.mean((found > 0) == y) > 0.9
    assert primary_metric(fitted.labels, large.cross_validate(fitted)) > 0.9


@pytest.mark.parametrize("groups", [[0, 0, 0, 0], [0, 1, 0, 1], [0, 1, 2, 3]])
def test_a_constant_channel_and_hardly_any_groups_leave_it_right(random, groups):
    y = np.arange(4) % 2
    values = {"a": vectors(random, y, 9), "b": np.ones((4, 5), np.float32)}
    assert accuracy(training(y, np.array(groups), **values), FUSION, y, **values) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"channels": [A], "prior": [1, 2]}, "2 for 1 channels"), ({"channels": [NAMES]}, "vectors")],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        Fusion(**settings)


def test_a_channel_without_a_share_is_left_out_of_the_model(random):
    """These names speak for the wrong classes."""
    y = np.arange(90) % 3
    fitted = training(y, **drawn(random, y), names=np.eye(3, dtype="f")[(y + 1) % 3])
    best = Fusion(channels=[A, NAMES], prior=[2, 1]).best_estimator(fitted)
    assert (best.channels, best.prior) == ((A,), (2,)) and best.best_estimator(fitted) is best
    fitted = training(y, **drawn(random, y, 1), names=np.eye(3, dtype="f")[y])
    assert Fusion(channels=[B, NAMES]).best_estimator(fitted).channels == (B, NAMES)

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from cuefuse.classifiers.one_class import NearestRows, Patches, PatchMemory
from cuefuse.cues.colour_statistics import ColourStatistics
from cuefuse.keypoints.samplers import Tiling
from cuefuse.steps.labels import Labels
from cuefuse.steps.training import Batch, Training
from tests import stand_ins

PATCHES = Patches(cue=ColourStatistics(keypoints=Tiling(divisions=(3,))))


def given(vectors):
    return lambda step: vectors.astype(np.float32) if step == PATCHES else None


def test_nearest_matches_its_definition(random):
    rows, memory = (random.integers(0, 256, (n, 96)).astype(np.float32) for n in (5000, 40))
    squares = cdist(rows, memory, "sqeuclidean")
    assert_allclose(
        NearestRows(memory).find(rows), [squares.argmin(axis=1), squares.min(axis=1)], rtol=1e-4
    )


def test_few_good_images_pass_the_threshold_and_one_odd_patch_does(random):
    good, new = (random.normal(128, 10, (n, PATCHES.length)) for n in (200, 400))
    step = PatchMemory(channels=[PATCHES], size=50)
    training = Training(given(good), Labels.of_classes(np.zeros(200), 2), np.arange(200))
    assert np.mean(step.cross_validate(training)[:, 1] > 0) == 9 / 200
    assert np.mean(Batch(given(new), training.state).output(step)[:, 1] > 0) < 0.1

    new[0, 4 * 96 : 5 * 96] += 15
    batch, state = Batch(given(new[:1]), training.state), training.state(step)
    ((_, attribution),) = step.attribute_to_inputs(state, batch, np.array([0.0, 1.0]))
    assert batch.output(step)[0, 1] > 0 and attribution.reshape(9, -1).sum(axis=1).argmax() == 4
    assert_allclose(attribution.sum() + state["bias"][1], batch.output(step)[0, 1])


def test_each_channel_has_a_memory_and_a_fault_in_either_is_found(random):
    step = PatchMemory(channels=[stand_ins.GivenCue(name=name) for name in "ab"], size=50)

    def drawn(in_a, in_b):
        sizes = zip("ab", (in_a, in_b), (20, 200), strict=True)
        return {name: stand_ins.patch_lists(random, faults, most) for name, faults, most in sizes}

    good = np.zeros(100, int)
    training = stand_ins.training(Labels.of_classes(good, 2), **drawn(good, good))
    new = stand_ins.batch(training, **drawn([1] * 20 + [0] * 120, [0] * 20 + [1] * 20 + [0] * 100))
    is_flagged = new.output(step)[:, 1] > 0
    assert (
        is_flagged[:40].reshape(2, 20).mean(axis=1).min() >= 0.8 and is_flagged[40:].mean() < 0.15
    )

    one, state = stand_ins.batch(training, **drawn([0], [1])), training.state(step)
    (_, first), (_, second) = step.attribute_to_inputs(state, one, np.array([0.0, 1.0]))
    assert second.argmax() == len(second) - 1
    assert_allclose(first.sum() + second.sum() + state["bias"][1], one.output(step)[0, 1])

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from cuefuse.config.registry import from_settings
from cuefuse.errors import InputError
from cuefuse.keypoints.samplers import symmetric_lattices
from tests.stand_ins import apply

CUES = ["sift", "colour_sift", "colour_statistics"]


def unoriented(kind, step=9):
    grid = {"type": "grid", "step": step, "bin_sizes": [7], "symmetric": True}
    return from_settings({"type": "unoriented", "cue": {"type": kind, "keypoints": grid}})


def moves(array):
    turned = [np.rot90(array, quarters) for quarters in range(4)]
    return [*turned, *(each[:, ::-1] for each in turned)]


@pytest.mark.parametrize("kind", CUES)
def test_forms_are_the_descriptors_of_the_moved_image(kind, rgb):
    step, square = unoriented(kind), rgb[20:42, 30:52]
    (descriptor,) = apply(step.cue, square).astype(int)
    literal = np.array([apply(step.cue, moved)[0] for moved in moves(square)])
    differences = np.abs(literal[:, None] - descriptor[step.forms[0]]).max(axis=2)
    assert sorted(differences.argmin(axis=1)) == list(range(8))
    assert differences.min(axis=1).max() <= 1
    assert np.abs(literal - apply(step, square)).max(axis=1).min() <= 1


@pytest.mark.parametrize("kind", CUES)
def test_turning_and_mirroring_only_reorder_the_descriptors(kind, rgb):
    step = unoriented(kind)
    expected = np.sort(apply(step, rgb), axis=0).astype(int)
    for moved in moves(rgb):
        assert_allclose(np.sort(apply(step, moved), axis=0), expected, atol=1)
    assert np.abs(np.sort(apply(step.cue, moves(rgb)[1]), axis=0) - expected).max() > 10


@given(st.integers(1, 400), st.integers(1, 30), st.integers(1, 25))
def test_a_symmetric_grid_mirrors_onto_itself_and_stays_inside(width, step, size):
    (lattice,) = symmetric_lattices(width, 200, step, (size,))
    centres = lattice.xs + 1.5 * size
    assert_array_equal(centres, (width - 1 - centres)[::-1])
    assert (lattice.xs >= 0).all() and np.diff(centres).max(initial=0) <= 2.5 * step + 1
    assert len(centres) or width <= 3 * size


def test_a_cue_without_cells_is_refused():
    with pytest.raises(InputError, match="must be sift"):
        unoriented("hue")

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.location.search import best_window

LAYOUTS = [[(1, 1)], [(1, 1), (2, 2)], [(3, 1), (2, 4)]]


def literal_score(planes, divisions, left, top, right, bottom):
    total, planes = 0, iter(planes)
    for rows, columns in divisions:
        ys = [top + (bottom - top) * k // rows for k in range(rows + 1)]
        xs = [left + (right - left) * k // columns for k in range(columns + 1)]
        for y, x in itertools.product(itertools.pairwise(ys), itertools.pairwise(xs)):
            total += next(planes)[slice(*y), slice(*x)].sum()
    return total


@pytest.mark.parametrize("divisions", LAYOUTS)
@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 7), st.sampled_from([-3, -0.3, 0, 3]))
def test_search_finds_the_best_of_all_boxes(divisions, seed, height, width, mean):
    shape = sum(rows * columns for rows, columns in divisions), height, width
    # Whole numbers have many ties.
    planes = np.random.default_rng(seed).normal(mean, 1, shape).round(seed % 2 * 6)
    spans = (itertools.combinations(range(side + 1), 2) for side in (width, height))
    best = max(
        literal_score(planes, divisions, left, top, right, bottom)
        for (left, right), (top, bottom) in itertools.product(*spans)
    )
    found = best_window(planes, divisions)
    assert found.score == pytest.approx(best)
    assert literal_score(planes, divisions, *found[1:5]) == pytest.approx(best)


def test_search_of_a_large_plane_agrees_with_a_scan_of_all_row_spans(random):
    plane = random.normal(-0.05, 1, (48, 64))
    sums = np.pad(plane.cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    spans = np.array([sums[b] - sums[t] for t, b in itertools.combinations(range(49), 2)])
    best = (spans - np.minimum.accumulate(spans, axis=1)).max()
    assert best_window(plane[None]).score == pytest.approx(best)


def test_ties_do_not_make_the_search_try_every_box():
    assert best_window(np.zeros((1, 64, 64))).steps < 1000

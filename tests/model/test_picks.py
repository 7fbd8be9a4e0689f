import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from cuefuse.model.picks import covering, doubted


@given(st.integers(3, 40), st.integers(1, 8))
def test_each_pick_adds_the_most_coverage(n_rows, count):
    vectors = np.random.default_rng(n_rows).normal(size=(n_rows, 6)).astype(np.float32)
    likeness = 1 - cdist(*[vectors - vectors.mean(axis=0)] * 2, "cosine")
    picks = covering(vectors, count).tolist()
    assert len(set(picks)) == min(count, n_rows)
    for turn, pick in enumerate(picks):
        coverage = [likeness[[*picks[:turn], row]].max(axis=0).sum() for row in range(n_rows)]
        assert coverage[pick] > max(coverage) - 1e-4


def test_a_small_cluster_gets_a_pick(random):
    clusters = np.repeat([0, 1, 2], [60, 30, 6])
    vectors = np.eye(3)[clusters] + random.normal(0, 0.02, (96, 3))
    assert sorted(clusters[covering(vectors, 3)]) == [0, 1, 2]


def test_a_model_picks_among_what_it_doubts(random):
    chances = np.append(np.full(80, 0.99), np.full(20, 0.55))
    picks = doubted(random.normal(size=(100, 4)), np.column_stack([chances, 1 - chances]), False, 5)
    assert len(picks) == 5 and picks.min() >= 80

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse.classifiers.svm import Svm
from cuefuse.model import neighbours
from cuefuse.model.neighbours import LENGTH, NeighbourIndex, embedded, projected
from tests.stand_ins import GivenVectors, batch, histograms, training

SVM = Svm(channels=[GivenVectors(name="a"), GivenVectors(name="b")], weights=(3, 1))


def drawn(random, y):
    return {"a": histograms(random, y), "b": histograms(random, y, n_bins=20)}


def stored(random, y, groups=None):
    values = drawn(random, y)
    fitted = training(y, groups, **values)
    return NeighbourIndex.fit(SVM, fitted, [f"{n:x}" for n in range(len(y))]), fitted, values


@given(st.integers(0, 1000), st.integers(1, 5 * LENGTH))
def test_projection_keeps_dot_products(seed, length):
    vectors = np.random.default_rng(seed).random((4, length))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    short = projected(vectors)
    assert short.shape == (4, min(length, LENGTH))
    assert_allclose(short @ short.T, vectors @ vectors.T, atol=0.15)


def test_novelty_matches_its_definition_and_holds_groups_out(random):
    groups = np.arange(30) // 2
    store, fitted, values = stored(random, groups % 3, groups)
    roots = {name: np.sqrt(each) for name, each in values.items()}
    distances = 1 - (3 * roots["a"] @ roots["a"].T + roots["b"] @ roots["b"].T) / 4
    assert_allclose(store.distances(embedded(SVM, fitted)), distances, atol=2e-3)
    literal = [
        np.mean(sorted(row[groups != g])[:3]) for row, g in zip(distances, groups, strict=True)
    ]
    assert_allclose(store.held_out, literal, atol=2e-3)


@pytest.mark.parametrize("rate", [0, 0.05, 0.3])
def test_threshold_rejects_its_rate_of_known_classes_and_all_strangers(random, rate):
    store, fitted, _ = stored(random, np.arange(900) % 3)
    y = np.arange(4000) % 4
    is_rejected = store.novelty(embedded(SVM, batch(fitted, **drawn(random, y)))) > store.threshold(
        rate
    )
    assert is_rejected[y < 3].mean() == pytest.approx(rate, rel=0.3)
    assert is_rejected[y == 3].mean() == pytest.approx(float(rate > 0), abs=0.02)


def test_a_capped_store_keeps_rare_classes_whole(random, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_IMAGES", 20)
    store, *_ = stored(random, np.repeat([0, 1, 2], [50, 40, 4]))
    assert store.labels.sum(axis=0).tolist() == [8, 8, 4] and len(store.held_out) == 20


def test_class_tokens_alone_decide_and_a_small_change_is_no_other_kind(random):
    scene = random.normal(size=16)
    vectors = np.rint(30 * (scene + 0.02 * random.normal(size=(20, 16)))).astype(np.int8)
    store = NeighbourIndex(
        vectors, None, None, np.full(20, 1e-3), np.array(2e-3), None, np.array(8), np.array(0.5)
    )
    changed, other_patches, other_kind = np.array([scene] * 3)
    changed += 0.4 * random.normal(size=16)
    other_patches[8:] *= -1
    other_kind[:8] *= -1
    novelty = store.novelty(np.array([changed, other_patches, other_kind]))
    assert (novelty > store.threshold(None)).tolist() == [False, False, True]
    assert novelty[0] > store.threshold(0.05)

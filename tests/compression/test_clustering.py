import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import rel_entr

from cuefuse import AIB, DITC
from cuefuse.compression.aib import cut_tree, merge_tree
from cuefuse.compression.ditc import ditc
from cuefuse.compression.information import joint_table, merge_rows, mutual_information
from cuefuse.compression.steps import AibBins
from cuefuse.compression.words import MergedWords, smoothed
from cuefuse.encoding.pyramid import Pyramid
from tests.stand_ins import GivenWords, training, word_lists

WORKED = np.array([[4.0, 0], [3, 1], [1, 3], [0, 4]])
BIT = np.log(2)
SPARSE_TABLES = arrays(
    float,
    st.tuples(st.integers(1, 90), st.integers(1, 5)),
    elements=st.sampled_from([0, 0, 0, 1, 2, 7, 100]),
    fill=st.nothing(),
)


def information(table, clusters):
    return mutual_information(merge_rows(table, clusters, clusters.max() + 1))


@pytest.mark.parametrize("estimator", [DITC(2, random_state=0), AIB(2)])
def test_worked_example(estimator):
    first, second, third, fourth = estimator.fit(WORKED.T, ["a", "b"]).labels_
    assert first == second != third == fourth
    bits = np.array([estimator.input_information_, estimator.information_]) / BIT
    assert_allclose(bits, [0.5944, 0.4564], atol=1e-4)
    assert sorted(estimator.transform([[1, 2, 3, 4]])[0]) == [3, 7]


def test_worked_costs():
    assert_allclose(merge_tree(WORKED)[1][:2] / BIT, 0.0690, atol=1e-4)
    assert_allclose(ditc(WORKED, 2)[1][-1] / BIT, 0.1379, atol=1e-4)


@given(SPARSE_TABLES, st.integers(1, 90))
def test_ditc_never_rises_and_fills_every_cluster(table, size):
    seen = table.any(axis=1)
    assume(seen.any())
    size = min(size, seen.sum())
    clusters, objective = ditc(table, size)
    assert sorted(set(clusters[seen])) == sorted(set(clusters)) == list(range(size))
    assert (np.diff(objective) <= 1e-12).all()
    assert_allclose(
        objective[-1], mutual_information(table) - information(table, clusters), atol=1e-10
    )


def test_ditc_ends_with_every_word_in_its_kl_nearest_cluster(random):
    table = random.gamma(0.7, size=(400, 6))
    clusters, _ = ditc(table, 70, tol=0)
    merged = merge_rows(table, clusters, 70)
    words, means = (t / t.sum(axis=1, keepdims=True) for t in (table, merged))
    assert_array_equal(rel_entr(words[:, None], means).sum(axis=2).argmin(axis=1), clusters)


@given(SPARSE_TABLES)
def test_aib_takes_the_cheapest_merge_every_time(table):
    table = table[:14]
    assume(table.any())
    pairs, losses = merge_tree(table)
    nodes = dict(enumerate(table[table.any(axis=1)]))

    def loss(pair):
        rest = [row for node, row in nodes.items() if node not in pair]
        merged = np.array([*rest, nodes[pair[0]] + nodes[pair[1]]])
        return mutual_information(np.array(list(nodes.values()))) - mutual_information(merged)

    for node, (pair, lost) in enumerate(zip(pairs.tolist(), losses, strict=True), len(nodes)):
        assert_allclose(
            [lost, loss(pair)], min(map(loss, itertools.combinations(nodes, 2))), atol=1e-12
        )
        nodes[node] = nodes.pop(pair[0]) + nodes.pop(pair[1])
    assert len(nodes) == 1


@pytest.mark.parametrize(
    ("n_words", "n_classes", "shape"), [(300, 15, 0.3), (200, 2, 1), (129, 5, 20)]
)
def test_aib_agrees_with_vlfeat_after_each_merge(vlfeat, random, n_words, n_classes, shape):
    table = random.gamma(shape, size=(n_words, n_classes))
    pairs, losses = merge_tree(table)
    kept = mutual_information(table) - np.cumsum([0, *losses])
    assert_allclose(kept, vlfeat.aib(table)[1], atol=1e-10)
    assert_allclose(information(table, cut_tree(table, pairs, 20)), kept[-20])


def test_one_tree_serves_every_size(random):
    X, y = random.poisson(2, (30, 50)), np.arange(30) % 3
    assert_array_equal(AIB(5).fit(X, y).cut(12), AIB(12).fit(X, y).labels_)


@pytest.mark.parametrize("kind", [DITC, AIB])
def test_more_clusters_than_words_names_both_counts(kind):
    with pytest.raises(ValueError, match=r"n_clusters=3 .* 2 words"):
        kind(3).fit([[1, 0, 2], [2, 0, 1]], [0, 1])


def test_multilabel_image_adds_to_each_of_its_classes():
    X, positive = np.array([[1.0, 2], [10, 20]]), np.array([[1, 1, 0], [0, 1, 0]])
    assert joint_table(X, positive).tolist() == [[1, 11, 0], [2, 22, 0]]
    voc = np.array([[1, 1, 0], [-1, 1, -1]])
    assert DITC(1).fit(X, voc).input_information_ == DITC(1).fit(X, positive).input_information_


@pytest.mark.parametrize("method", ["ditc", "aib"])
def test_compound_words_find_what_neither_cue_shows(method):
    # Class 0 has red discs and blue stars, and class 1 the opposite.
    fitted = training([0, 1], shape=word_lists([0, 1], [0, 1]), colour=word_lists([0, 1], [1, 0]))
    words = tuple(GivenWords(name=name, size=2) for name in ("shape", "colour"))
    a, b, c, d = fitted.output(MergedWords(words=words, size=2, method=method)).words
    assert a == b != c == d


def test_smoothing_blends_in_the_product_of_the_marginals():
    assert smoothed(np.array([[2.0, 0], [0, 2]]), 0.5).tolist() == [1.5, 0.5, 0.5, 1.5]


@pytest.mark.parametrize("seed", range(3))
def test_ditc_keeps_as_much_information_as_aib_when_one_class_dominates(seed):
    random = np.random.default_rng(seed)
    table = random.gamma(12, size=(3000, 20)) * random.gamma(2, size=(3000, 1))
    table[:, 0] *= 10
    assert np.mean(table.argmax(axis=1) == 0) > 0.99
    kept_by_aib = information(table, cut_tree(table, merge_tree(table)[0], 100))
    assert information(table, ditc(table, 100)[0]) >= kept_by_aib


def test_aib_within_cells_is_aib_on_each_cell(random):
    # Nothing lies in the lower cells.
    images = [
        [(w, *random.integers(0, (240, 120))) for w in random.integers(0, 9, 60)] for _ in "abcdef"
    ]
    fitted = training([0, 1, 2] * 2, words=word_lists(*images))
    pyramid = Pyramid(words=GivenWords(name="words", size=9), levels=1)
    clusters = fitted.state(AibBins(input=pyramid, size=16, within_cells=True))["clusters"]
    cells = np.split(joint_table(fitted.output(pyramid), fitted.labels.positive), 5)
    found = np.split(clusters, 5)
    for cell, own, first, size in zip(cells, found, (0, 4, 7), (4, 3, 3), strict=False):
        assert_array_equal(own - first, cut_tree(cell, merge_tree(cell)[0], size))
    assert set(found[3]) == {10} and set(found[4]) == {13}
    with pytest.raises(ValueError, match="less than the 5 cells"):
        AibBins(input=pyramid, size=4, within_cells=True)

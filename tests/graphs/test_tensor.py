"""A traced formula against the same one in NumPy."""

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from cuefuse.graphs.builder import Graph
from cuefuse.graphs.runtime import Session
from cuefuse.graphs.tensor import arange, take

FORMULAS = [
    lambda x: (2 - x) * x / 3 + x**2 + np.abs(x) ** 1.5,
    lambda x: np.rint(np.clip(4 * x, 0, 9)).astype(np.int64) // 2 % 3,
    lambda x: np.where((x > 0) & ~(x >= 1), np.exp(x), -np.inf).max(axis=1),
    lambda x: np.where(x[:, :1] > 0, x < 1, np.array([True, False, True, False])).sum(axis=0),
    lambda x: np.sort(x.T, axis=1)[:, :2].mean(axis=-1, keepdims=True),
    lambda x: np.linalg.norm(x @ np.arange(8.0).reshape(4, 2), axis=1)[None, ...],
    lambda x: np.concatenate([np.stack([x[0], x[-1]]), np.ones((1, 4))]).ravel(),
    lambda x: take(np.arange(12).reshape(4, 3), x.argmax(axis=1))[..., 1:],
    lambda x: x.reshape(x.shape[0], 2, 2).transpose(2, 0, 1)[:, arange(x.shape[0]) // 2],
    lambda x: x[x.shape[0] // 2 :, [3, 0]].min(),
]


def traced(formula):
    graph = Graph()
    result = formula(graph.input("x", np.float32, (None, 4)))
    return result, graph.serialised({"y": result})


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_gives_numpy_s_values_at_any_length(formula):
    result, content = traced(formula)
    onnx.checker.check_model(content, full_check=True)
    session = Session(content)

    @settings(max_examples=10)
    @given(st.integers(1, 9), st.integers(0, 99))
    def agrees(length, seed):
        x = np.random.default_rng(seed).normal(size=(length, 4)).astype(np.float32)
        found, expected = session.run({"x": x})["y"], np.asarray(formula(x))
        assert (found.shape, result.ndim) == (expected.shape, expected.ndim)
        assert found.dtype.kind == expected.dtype.kind
        assert_allclose(found, expected, atol=1e-5)

    agrees()


@pytest.mark.parametrize(
    "formula", [len, bool, np.array, np.cos, np.cumsum, lambda x: x[::2], lambda x: max(x[0, 0], 1)]
)
def test_what_would_be_frozen_into_the_graph_or_has_no_operator_is_refused(formula):
    with pytest.raises(TypeError):
        traced(formula)


def test_a_graph_holds_each_constant_once_and_nothing_unused():
    weights = np.eye(4, dtype=np.float32)
    _, content = traced(lambda x: (x @ (2 * weights), x @ weights @ weights.copy())[1])
    assert len(onnx.load_from_string(content).graph.initializer) == 1

"""A finished run's intermediates, through `load_run` and with nothing but numpy and pandas."""

import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.svm import SVC

from cuefuse import load_run
from cuefuse.storage.files import FORMAT_VERSION
from tests.running import predictions, stored_files


@pytest.fixture
def run(finished):
    return load_run(finished / "results/small")


def test_frames_are_the_result_files(run, finished):
    assert set(run.scores["experiment"]) == {"compact", "late_fusion"} and len(run.manifest) == 72
    assert run.predictions["path"].equals(predictions(finished)["path"])


@pytest.mark.parametrize(("cue", "words"), [("sift", "shape_words"), ("hue", "hue_words")])
def test_features_hold_the_nearest_words_of_the_descriptors(run, cue, words):
    centroids = run.dictionary(words)["centroids"].astype(int)
    histograms = run.features({"sift": "shape", "hue": "hues"}[cue])
    assert histograms.shape == (72, 40)
    for row in (0, 31, 71):
        descriptors = run.descriptors(cue, run.manifest["path"][row]).astype(int)
        nearest = ((descriptors[:, None] - centroids) ** 2).sum(axis=2).argmin(axis=1)
        assert_array_equal(np.flatnonzero(histograms[row]), np.unique(nearest))


def test_an_svm_on_the_kernel_gives_the_runs_scores(run):
    features, kernel = run.features("compact_shape"), run.kernel("compact_shape")
    assert_allclose(kernel, np.minimum(features[:, None], features).sum(axis=2), atol=1e-5)
    manifest, ours = run.manifest, run.predictions.query("experiment == 'compact'")
    train, test = (np.flatnonzero(manifest["splits"].str[0] == r) for r in ("train", "test"))
    is_first = manifest["path"].str.startswith("blue_disc/").to_numpy()
    svm = SVC(kernel="precomputed", C=10).fit(kernel[np.ix_(train, train)], is_first[train])
    expected = svm.decision_function(kernel[np.ix_(test, train)])
    assert_allclose(np.stack(ours["scores"])[:, 0], expected, atol=0.02)


def test_descriptors_that_are_not_kept_are_the_same(run, again, drawn):
    shutil.rmtree(again / "results/_cache/drawn/descriptors")
    described = load_run(again / "results/small").descriptors("sift", drawn / "red_star/03.png")
    assert_array_equal(described, run.descriptors("sift", "red_star/03.png"))


def test_every_stored_file_opens_without_cuefuse_and_has_a_version(finished):
    files = [finished / "results/_cache" / path for path in stored_files(finished)]
    assert {file.suffix for file in files} == {".npz", ".parquet"}
    for file in files:
        if file.suffix == ".parquet":
            assert pd.read_parquet(file).attrs["format"] == FORMAT_VERSION
        else:
            with np.load(file, allow_pickle=False) as arrays:
                assert dict(arrays)["format"] == FORMAT_VERSION


def test_pyramids_are_sparse_rows_in_order_of_hash(run, finished):
    (file,) = finished.glob("results/_cache/*/pyramids/shape_pyramid-*.npz")
    with np.load(file) as arrays:
        parts = tuple(arrays[f"split1/{name}"] for name in ("data", "indices", "indptr"))
        matrix = sparse.csr_array(parts, shape=arrays["shape"]).toarray()
        rows = np.searchsorted(arrays["images"], run.manifest["hash"].tolist())
    assert_array_equal(matrix[rows], run.features("shape_pyramid"))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda run: run.features("shap"), "Did you mean 'shape'"),
        (lambda run: run.features("sift"), "'sift' gives descriptors"),
        (lambda run: run.kernel("shape", split=0), "split is 0, and the run has 1 to 1"),
        (lambda run: run.dictionary("shape_words", dataset="other"), "data set 'other'"),
        (lambda run: run.descriptors("sift", "absent.png"), "absent.png is not in the manifest"),
        (lambda run: load_run(run.folder.parent), "holds no finished run"),
    ],
)
def test_a_mistake_is_named(run, ask, message):
    with pytest.raises(ValueError, match=message):
        ask(run)

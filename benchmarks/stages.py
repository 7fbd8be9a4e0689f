"""Stages beside their peers, on the same real input and one thread. Yields processor seconds."""

import json
import math
import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from benchmarks import peak, vlfeat
from benchmarks.peers import faiss, numpy_kernel
from benchmarks.processes import CUEFUSE, measure
from cuefuse import Model, dense_sift, intersection_kernel
from cuefuse.compression.aib import merge_tree
from cuefuse.compression.ditc import ditc
from cuefuse.compression.information import joint_table
from cuefuse.cues.sift import Sift
from cuefuse.dictionary.kmeans import KMeans, kmeans
from cuefuse.dictionary.mixture import Gmm, moments
from cuefuse.dictionary.nearest import WordSearch
from cuefuse.encoding.pyramid import Pyramid
from cuefuse.encoding.residuals import fisher_blocks
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.keypoints.detectors import Blobs, HarrisLaplace
from cuefuse.keypoints.samplers import Grid
from cuefuse.steps.keypoints import Keypoints, Points
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext, ImageStep
from cuefuse.steps.words import WordLists

SIFT = Sift(keypoints=Grid())
BIN_SIZES = (4, 6, 8, 10)


class Row(NamedTuple):
    stage: str
    peer: str
    ours: float
    theirs: float
    remark: str = ""


def race(*runners: Callable[[], Any], rounds: int = 7) -> list[float]:
    """Return each one's least time. They take turns, so that a busy spell slows all alike."""
    runners[0]()
    least = [np.inf] * len(runners)
    for _ in range(rounds):
        for index, runner in enumerate(runners):
            started = time.process_time()
            runner()
            least[index] = min(least[index], time.process_time() - started)
    return least


def output(step: ImageStep, rgb: np.ndarray, states: dict[str, Any] | None = None) -> Any:
    return ImageContext(Picture(rgb), states or {}).output(step)


@dataclass
class Inputs:
    data: Path
    work: Path

    @cached_property
    def flowers(self) -> list[Path]:
        return sorted((self.data / "flower17/jpg").glob("*.jpg"))[::68]

    @cached_property
    def photo(self) -> np.ndarray:
        return _as_stored(self.flowers[0])

    @cached_property
    def sample(self) -> np.ndarray:
        """200,000 SIFT descriptors of 20 flowers."""
        pooled = np.concatenate([output(SIFT, _as_stored(path)) for path in self.flowers])
        return np.random.default_rng(0).permutation(pooled)[:200_000]

    def pyramids(self, n_words: int) -> tuple[np.ndarray, np.ndarray]:
        """Level-2 pyramids of 40 images from each of the 15 Scenes, and their joint table."""
        folders = sorted((self.data / "scene15").iterdir())
        images = [
            _as_stored(path) for folder in folders for path in sorted(folder.glob("*.jpg"))[:40]
        ]
        words = KMeans(cue=SIFT, size=n_words)
        sample = np.concatenate([output(SIFT, rgb)[::6] for rgb in images[::10]])
        states = {words.key: {"centroids": kmeans(sample, n_words, 10, seed=0)}}
        lists = WordLists.joined([output(words, rgb, states) for rgb in images])
        pyramids = Pyramid(words=words, levels=2).count(lists)
        return pyramids, joint_table(pyramids, np.eye(len(folders)).repeat(40, axis=0))

    @cached_property
    def scenes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.pyramids(1000)


def _as_stored(path: Path) -> np.ndarray:
    return load_image(path, WorkingSize(4096, enlarge=False))


def _of_peak(rate: float, most: float) -> str:
    return f"{rate / most:.0%} of a peak of {most / 1e9:.0f} billion terms a second"


def _vlfeat_sift(grey: np.ndarray) -> Any:
    return [vlfeat.dense_sift(grey, 6, size) for size in BIN_SIZES]


def dense(inputs: Inputs) -> Iterator[Row]:
    grey = Picture(inputs.photo).grey.bands
    times = race(lambda: dense_sift(grey, 6, BIN_SIZES), lambda: _vlfeat_sift(grey))
    yield Row(
        "Dense SIFT, 4 scales, step 6", "VLFeat, fast mode", *times, "only ours smooths first"
    )


def points(inputs: Inputs) -> Iterator[Row]:
    grey, blobs, opencv = cv2.cvtColor(inputs.photo, cv2.COLOR_RGB2GRAY), Blobs(), cv2.SIFT_create()
    # Without OpenCV's doubled first octave, which ours does not build either.
    theirs = [point for point in opencv.detect(grey) if point.octave & 255 < 128]
    frames = np.array([(*point.pt, point.size / 2) for point in theirs], np.float32)
    found = Keypoints.evenly((Points(frames),), *grey.shape[::-1])

    def ours() -> np.ndarray:
        picture = Picture(inputs.photo)
        picture.results[blobs.key] = found
        return ImageContext(picture, {}).output(Sift(keypoints=blobs))

    times = race(ours, lambda: opencv.compute(grey, theirs))
    yield Row("SIFT at interest points", "OpenCV", *times, f"the same {len(frames)} points")


def corners(inputs: Inputs) -> Iterator[Row]:
    # The contrib build cannot share an environment with the plain one.
    uv = shutil.which("uv", path=Path(sys.executable).parent) or "uv"
    script = Path(__file__).with_name("contrib_corners.py")
    command = [uv, "run", "--quiet", "--script", script, inputs.flowers[0]]
    seconds, count = json.loads(subprocess.check_output(command))
    detector = HarrisLaplace(max_points=count)
    remark = f"{len(output(detector, inputs.photo).frames)} and {count} points"
    yield Row(
        "Harris-Laplace",
        "OpenCV contrib",
        *race(lambda: output(detector, inputs.photo)),
        seconds,
        remark,
    )


def assignment(inputs: Inputs) -> Iterator[Row]:
    descriptors = output(SIFT, inputs.photo)

    def compare(size: int) -> Row:
        centroids, index = kmeans(inputs.sample[:50_000], size, 3, seed=0), faiss.IndexFlatL2(128)
        index.add(centroids.astype(np.float32))
        floats = descriptors.astype(np.float32)
        search = WordSearch(centroids)
        times = race(lambda: search.nearest(descriptors), lambda: index.search(floats, 1))
        rate = _of_peak(descriptors.size * size / times[0], peak.byte_products_a_second())
        remark = f"as if comparing with every word at {rate}"
        return Row(f"Word assignment, {size} words", "faiss flat", *times, remark)

    yield from map(compare, (1000, 4000))


def clustering(inputs: Inputs) -> Iterator[Row]:
    floats, peer = inputs.sample.astype(np.float32), faiss.Kmeans(128, 1000, niter=10, seed=1)
    times = race(
        lambda: kmeans(inputs.sample, 1000, 10, seed=0), lambda: peer.train(floats), rounds=1
    )
    ours, theirs = (
        faiss.knn(floats, centroids.astype(np.float32), 1)[0].sum(dtype=float)
        for centroids in (kmeans(inputs.sample, 1000, 10, seed=0), peer.centroids)
    )
    remark = f"inertia {100 * (ours / theirs - 1):+.2f}%"
    yield Row("k-means, 1000 words, 200,000 descriptors, 10 passes", "faiss", *times, remark)


def kernel(inputs: Inputs) -> Iterator[Row]:
    def compare(x: np.ndarray, kind: str) -> Iterator[Row]:
        # A copy, so that ours cannot use the symmetry that the peer does not.
        y = x.copy()
        peers = vlfeat.intersection_kernel, numpy_kernel
        ours, *theirs = race(*(partial(f, x, y) for f in (intersection_kernel, *peers)), rounds=3)
        rate = _of_peak(np.count_nonzero(x) * len(y) / ours, peak.minima_a_second())
        remark = f"{np.mean(x > 0):.0%} of bins filled; {rate}"
        for peer, seconds in zip(("VLFeat", "NumPy"), theirs, strict=True):
            yield Row(
                f"Intersection kernel, 500 x 500 x 21000, {kind}", peer, ours, seconds, remark
            )

    yield from compare(inputs.scenes[0][:500], "pyramids")
    yield from compare(inputs.scenes[0][:500] + np.float32(1e-6), "no zeros")


def fisher(inputs: Inputs) -> Iterator[Row]:
    step = Gmm(cue=SIFT, size=64, components=64, coordinates=False, iterations=12)
    mixture = step.learn(np.pad(inputs.sample[:50_000], ((0, 0), (0, 2))))
    projected = output(step, inputs.photo, {step.key: mixture})
    weights = np.ones(len(projected), np.float32)
    times = race(
        lambda: fisher_blocks(mixture, *moments(projected, weights, mixture)),
        lambda: vlfeat.fisher(projected, mixture["means"], mixture["variances"], mixture["priors"]),
    )
    yield Row("Fisher encoding, 64 Gaussians of 64 values", "VLFeat", *times)


def divisive(inputs: Inputs) -> Iterator[Row]:
    table = inputs.scenes[1]
    remark = f"{len(ditc(table, 1000)[1]) - 1} iterations"
    yield Row(
        "DITC, 21000 words to 1000, 15 classes",
        "",
        *race(lambda: ditc(table, 1000), rounds=3),
        0,
        remark,
    )
    large = inputs.pyramids(4000)[1]
    tracemalloc.start()
    started = time.process_time()
    ditc(large, 15000)
    seconds = time.process_time() - started
    remark = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at the peak"
    tracemalloc.stop()
    yield Row("DITC, 84000 words to 15000", "", seconds, 0, remark)


def agglomerative(inputs: Inputs) -> Iterator[Row]:
    """VLFeat needs many minutes, so it is stopped once it has had 30 times as long as ours."""
    table = inputs.scenes[1]
    (ours,) = race(lambda: merge_tree(table), rounds=1)

    def peer() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(30 * ours),) * 2)
        vlfeat.aib(table)

    before = os.times().children_user
    process = multiprocessing.get_context("fork").Process(target=peer)
    process.start()
    process.join()
    remark = "at least: VLFeat was stopped unfinished" if process.exitcode else ""
    yield Row(
        "AIB, 21000 words, 15 classes", "VLFeat", ours, os.times().children_user - before, remark
    )


def _trained(inputs: Inputs, preset: str) -> Model:
    # A model's speed does not depend on the number of training images, so a few will do.
    folder = inputs.work / preset
    for index, path in enumerate(sorted((inputs.data / "flower17/jpg").glob("*.jpg"))[::20]):
        (folder / f"images/{index // 4}").mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / f"images/{index // 4}")
    options = ["--out", "model", "--preset", preset, "--config", "splits=1"]
    measure([CUEFUSE, "train", "images", *options], folder)
    return Model.load(folder / "model")


def prediction(inputs: Inputs) -> Iterator[Row]:
    greys = [Picture(_as_stored(path)).grey.bands for path in inputs.flowers]

    def compare(preset: str) -> Row:
        model = _trained(inputs, preset)
        times = race(
            lambda: list(map(model.predict, inputs.flowers)),
            lambda: list(map(_vlfeat_sift, greys)),
            rounds=2,
        )
        return Row(
            f"Whole prediction, `{preset}`",
            "VLFeat's dense SIFT alone",
            *np.divide(times, len(greys)),
        )

    yield from map(compare, ("fast", "accurate"))


ALL = {
    compare.__name__: compare
    for compare in (
        dense,
        points,
        corners,
        assignment,
        clustering,
        kernel,
        fisher,
        divisive,
        prediction,
        agglomerative,
    )
}

"""15 Scenes from images to a score, as a script over VLFeat, faiss, NumPy and scikit-learn.

`python -m benchmarks.peer_pipeline IMAGES MANIFEST` takes the first split of a cuefuse manifest,
follows `scenes.yaml`, spreads its work over two cores, and prints the mean class accuracy.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks import vlfeat
from benchmarks.peers import faiss, numpy_kernel

CORES, WORDS, SAMPLES, SAMPLED_IMAGES = 2, 1000, 100_000, 300
STEP, BIN_SIZES, MIN_CONTRAST = 6, (4, 6, 8, 10), 0.005
LEVEL_WEIGHTS = (0.25, 0.25, 0.5)
BLOCK = 100


def describe(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Return positions from 0 to 1 and descriptors, as VLFeat's PHOW finds them."""
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE).astype(np.float32) / 255
    positions, descriptors = [], []
    for size in BIN_SIZES:
        offset = int(1.5 * (max(BIN_SIZES) - size))
        smoothed = cv2.GaussianBlur(grey, (0, 0), size / 6)[offset:, offset:]
        centres, described = vlfeat.dense_sift(smoothed, STEP, size, min_contrast=MIN_CONTRAST)
        positions.append((centres + offset) / grey.shape[::-1])
        descriptors.append(described)
    return np.concatenate(positions), np.concatenate(descriptors)


def sample(path: Path) -> np.ndarray:
    descriptors = describe(path)[1]
    count = SAMPLES // SAMPLED_IMAGES
    return descriptors[np.random.default_rng(0).choice(len(descriptors), count, replace=False)]


def pyramid(path: Path, index: faiss.Index) -> np.ndarray:
    positions, descriptors = describe(path)
    words, levels = index.search(descriptors, 1)[1][:, 0], []
    for level, weight in enumerate(LEVEL_WEIGHTS):
        x, y = (positions * 2**level).astype(int).T
        bins = (y * 2**level + x) * WORDS + words
        levels.append(weight / len(words) * np.bincount(bins, minlength=4**level * WORDS))
    return np.concatenate(levels, dtype=np.float32)


def kernel(pool: ThreadPoolExecutor, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Work in blocks that fit the cache; of a symmetric kernel, only up to the diagonal."""
    gram = np.zeros((len(left), len(right)))

    def fill(top: int) -> None:
        rows = slice(top, top + BLOCK)
        for first in range(0, top + 1 if right is left else len(right), BLOCK):
            columns = slice(first, first + BLOCK)
            gram[rows, columns] = numpy_kernel(left[rows], right[columns])

    list(pool.map(fill, range(0, len(left), BLOCK)))
    return np.maximum(gram, gram.T) if right is left else gram


def main(images: Path, manifest: Path) -> float:
    table = pd.read_parquet(manifest)
    paths, labels = np.array([images / p for p in table["path"]]), table["labels"].str[0].to_numpy()
    train = (table["splits"].str[0] == "train").to_numpy()
    cv2.setNumThreads(1)
    # All these libraries release the interpreter's lock, so threads need no copies.
    with ThreadPoolExecutor(CORES, initializer=lambda: faiss.omp_set_num_threads(1)) as pool:
        chosen = np.random.default_rng(0).choice(paths[train], SAMPLED_IMAGES, replace=False)
        dictionary = faiss.Kmeans(128, WORDS, niter=20)
        dictionary.train(np.concatenate(list(pool.map(sample, chosen))))
        with threadpool_limits(1):
            vectors = np.array(list(pool.map(lambda path: pyramid(path, dictionary.index), paths)))
        known = vectors[train]
        threadpool_limits(1)
        svm = OneVsRestClassifier(SVC(C=10, kernel="precomputed"))
        svm.fit(kernel(pool, known, known), labels[train])
        predicted = svm.predict(kernel(pool, vectors[~train], known))
    return balanced_accuracy_score(labels[~train], predicted)


if __name__ == "__main__":
    print(main(*map(Path, sys.argv[1:])))

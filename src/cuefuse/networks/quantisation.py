"""A graph with as many matrix multiplications in int8 as a comparison with floats allows."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cuefuse.networks.graph import Graph
from cuefuse.networks.pixels import network_input
from cuefuse.networks.runtime import start_session

#: On the trial pictures. Rare images do worse, and must stay above 0.99.
LEAST_COSINE = 0.996
# The share of the first layers to keep in floats, tried in turn. Flat backgrounds upset those.
_FRACTIONS_IN_FLOATS = (1 / 6, 1 / 2)


def checked_graph(build: Callable[[Graph], bytes], side: int) -> bytes:
    """`build` fills a graph with a network, and returns its bytes."""
    pictures = [network_input(rgb, side) for rgb in trial_pictures()]
    expected, peaks = _in_floats(build, pictures)
    for share in _FRACTIONS_IN_FLOATS:
        chosen = _int8_peaks(peaks, share)
        if _agrees(graph := build(Graph(chosen, float16=True)), pictures, expected):
            return graph
    graph = build(Graph(float16=True))
    return graph if _agrees(graph, pictures, expected) else build(Graph())


def _int8_peaks(peaks: dict[str, np.ndarray], share: float) -> dict[str, np.ndarray]:
    """An MLP's fc2 is never in int8: it would double the error."""
    n_layers = sum(name.endswith(".qkv") for name in peaks)
    layers = range(math.ceil(share * n_layers), n_layers)
    names = (f"{layer}.{kind}" for layer in layers for kind in ("qkv", "proj", "fc1"))
    return {name: peaks[name] for name in names}


def trial_pictures() -> list[np.ndarray]:
    """Return tiles and photos, made from the two that come with scikit-learn, and a drawing."""
    folder = Path(find_spec("sklearn").origin).parent / "datasets/images"  # type: ignore[arg-type, union-attr]
    temple, flower = (np.asarray(Image.open(folder / f"{n}.jpg")) for n in ("china", "flower"))
    drawing = cv2.circle(np.zeros((28, 28, 3), np.uint8), (12, 15), 8, (200, 200, 200), -1)
    grey = np.repeat(temple[200:300, 100:200, 1:2], 3, axis=2)
    return [flower[:48, :48], temple[330:394, 400:464], grey, drawing, temple, flower]


def _in_floats(
    build: Callable[[Graph], bytes], pictures: list[np.ndarray]
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Return the tokens, and each product's largest inputs in every other picture.

    So half of the pictures that check the bytes had no part in setting their scales.
    """
    watched = Graph(watched=True)
    session = start_session(build(watched))
    outputs = [session.run(None, {"pixels": pixels}) for pixels in pictures]
    largest = zip(*(each[-len(watched.matmuls) :] for each in outputs[::2]), strict=True)
    peaks = {n: np.max(each, axis=0) for n, each in zip(watched.matmuls, largest, strict=True)}
    return [each[0] for each in outputs], peaks


def _agrees(graph: bytes, pictures: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    session = start_session(graph)
    found = (session.run(None, {"pixels": pixels})[0] for pixels in pictures)
    return all(agreement(a[0], b[0]) >= LEAST_COSINE for a, b in zip(found, expected, strict=True))


def agreement(found: np.ndarray, expected: np.ndarray) -> float:
    """Return the lower of two cosines: of the first tokens, and of the others' means."""
    left, right = (np.stack([each[0], each[1:].mean(axis=0)]) for each in (found, expected))
    lengths = np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1)
    return float(np.min((left * right).sum(axis=1) / lengths))

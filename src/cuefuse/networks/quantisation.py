"""A graph with as many matrix multiplications in int8 as a comparison with floats allows."""

import math
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cuefuse.graphs.runtime import Session
from cuefuse.networks.graph import NetworkGraph
from cuefuse.networks.pixels import network_input

# On the trial pictures. Rare images do worse, and must stay above 0.99.
_MEAN_COSINE, _LEAST_COSINE = 0.997, 0.993
# The share of the first layers to keep in floats, tried in turn. Flat backgrounds upset those.
_FRACTIONS_IN_FLOATS = (0, 1 / 6, 1 / 2)
# Never in int8: on a drawing, rounding its inputs alone takes DINOv2's cosine down to 0.9.
_IN_FLOATS = "0.fc1"


def checked_graph(build: Callable[[NetworkGraph], bytes], side: int) -> bytes:
    """`build` fills a graph with a network, and returns its bytes."""
    pictures = [network_input(rgb, side) for rgb in trial_pictures()]
    expected, peaks = _in_floats(build, pictures)
    for share in _FRACTIONS_IN_FLOATS:
        chosen = _int8_peaks(peaks, share)
        if _agrees(graph := build(NetworkGraph(chosen, float16=True)), pictures, expected):
            return graph
    graph = build(NetworkGraph(float16=True))
    return graph if _agrees(graph, pictures, expected) else build(NetworkGraph())


def _int8_peaks(peaks: dict[str, np.ndarray], share: float) -> dict[str, np.ndarray]:
    """Once some layers stay in floats, so does every fc2, which has half of the error."""
    n_layers = sum(name.endswith(".qkv") for name in peaks)
    kinds = ("qkv", "proj", "fc1") if share else ("qkv", "proj", "fc1", "fc2")
    layers = range(math.ceil(share * n_layers), n_layers)
    names = (f"{layer}.{kind}" for layer in layers for kind in kinds)
    return {name: peaks[name] for name in names if name != _IN_FLOATS}


def trial_pictures() -> list[np.ndarray]:
    """Return tiles and photos, made from the two that come with scikit-learn, and a drawing."""
    folder = Path(find_spec("sklearn").origin).parent / "datasets/images"  # type: ignore[arg-type, union-attr]
    temple, flower = (np.asarray(Image.open(folder / f"{n}.jpg")) for n in ("china", "flower"))
    drawing = cv2.circle(np.zeros((28, 28, 3), np.uint8), (12, 15), 8, (200, 200, 200), -1)
    grey = np.repeat(temple[200:300, 100:200, 1:2], 3, axis=2)
    return [flower[:48, :48], temple[330:394, 400:464], grey, drawing, temple, flower]


def _in_floats(
    build: Callable[[NetworkGraph], bytes], pictures: list[np.ndarray]
) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """Return the tokens, and each product's largest inputs in every other picture.

    So half of the pictures that check the bytes had no part in setting their scales.
    """
    watched = NetworkGraph(watched=True)
    session = Session(build(watched))
    outputs = [session.run({"pixels": pixels}) for pixels in pictures]
    peaks = {n: np.max([each[n] for each in outputs[::2]], axis=0) for n in watched.matmuls}
    return [each["tokens"] for each in outputs], peaks


def _agrees(graph: bytes, pictures: list[np.ndarray], expected: list[np.ndarray]) -> bool:
    session = Session(graph)
    found = (session.run({"pixels": pixels})["tokens"] for pixels in pictures)
    cosines = [agreement(a[0], b[0]) for a, b in zip(found, expected, strict=True)]
    return bool(np.mean(cosines) >= _MEAN_COSINE and min(cosines) >= _LEAST_COSINE)


def agreement(found: np.ndarray, expected: np.ndarray) -> float:
    """Return the lower of two cosines: of the first tokens, and of the others' means."""
    left, right = (np.stack([each[0], each[1:].mean(axis=0)]) for each in (found, expected))
    lengths = np.linalg.norm(left, axis=1) * np.linalg.norm(right, axis=1)
    return float(np.min((left * right).sum(axis=1) / lengths))

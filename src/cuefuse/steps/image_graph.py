"""The steps from a picture to its pooled vectors, as one ONNX graph."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cuefuse.graphs.builder import Graph
from cuefuse.graphs.runtime import IMAGE, IMAGE_DIMS, Session
from cuefuse.graphs.tensor import Tensor
from cuefuse.steps.picture import Picture
from cuefuse.steps.step import Step

_STARTING = threading.Lock()


class TracedPicture(Picture):
    """A picture whose pixels are a value in a graph. Steps that are applied to it add to that."""

    def __init__(self, rgb: Tensor) -> None:
        self.rgb, self.results = rgb, {}  # type: ignore[assignment]


class ImageGraphs:
    """A session for each set of steps that has been asked for, and of results that were at hand."""

    def __init__(self) -> None:
        self._sessions: dict[Any, Session] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A session cannot be pickled. The copy starts its own."""
        return ImageGraphs, ()

    def run(
        self, steps: Sequence[Step], picture: Picture, apply: Callable[[Picture], Any], threads: int
    ) -> dict[str, np.ndarray]:
        """Return the results that `apply` leaves on a picture, when it applies the steps to it.

        The graph starts from any of their inputs' results that the picture has, as from a cache.
        """
        read = {source.key: source for step in steps for source in step.walk()}
        known = {k: v for k in read if isinstance(v := picture.results.get(k), np.ndarray)}
        # A forked process has none of its parent's threads.
        key = (
            tuple(step.key for step in steps),
            tuple(known),
            threads > 1 and (threads, os.getpid()),
        )
        with _STARTING:
            if key not in self._sessions:
                gpu = next(filter(None, (read[k].gpu for k in read if k not in known)), None)
                self._sessions[key] = Session(_traced(apply, known), gpu, threads)
        session = self._sessions[key]
        return session.run({n: picture.rgb if n == IMAGE else known[n] for n in session.inputs})


def _traced(apply: Callable[[Picture], Any], known: dict[str, np.ndarray]) -> bytes:
    graph = Graph()
    picture = TracedPicture(graph.input(IMAGE, np.uint8, IMAGE_DIMS))
    picture.results = {key: graph.input(key, a.dtype, a.shape) for key, a in known.items()}
    apply(picture)
    return graph.serialised({key: x for key, x in picture.results.items() if key not in known})

"""`cuefuse predict`: labels as CSV, a batch at a time, so that memory stays flat."""

import argparse
import csv
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from cuefuse.core.errors import InputError
from cuefuse.core.memory import tune_memory
from cuefuse.core.text import for_spreadsheet
from cuefuse.datasets.images import UnreadableImageError
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.model.predictor import Encoded
from cuefuse.model.trained import IMAGES_AT_ONCE, Model

UNSURE = "unsure"


def main(options: argparse.Namespace) -> int:
    tune_memory()
    model = Model.load(options.model)
    predictor = model._predictor
    if options.unsure and UNSURE in model.classes:
        raise InputError(f"--unsure would be ambiguous: the model has a class called '{UNSURE}'.")
    paths, n_unreadable = list(_paths(options.paths)), 0
    if not paths:
        raise InputError(f"There are no images in {', '.join(options.paths)}.")
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["path", "label", "score"])

    def encode(path: str) -> Encoded | UnreadableImageError:
        try:
            return predictor.encode(predictor.open(path))
        except UnreadableImageError as error:
            return error

    # The compiled loops and OpenCV release the interpreter's lock, so threads do use the cores.
    with (
        ThreadPoolExecutor(options.cores) as pool,
        tqdm(total=len(paths), unit="image", leave=False, disable=None, delay=2) as progress,
    ):
        size = max(IMAGES_AT_ONCE, 2 * options.cores)
        for chunk in (paths[first : first + size] for first in range(0, len(paths), size)):
            results: list[Any] = list(zip(chunk, pool.map(encode, chunk), strict=True))
            progress.clear()
            for _, fault in (pair for pair in results if not isinstance(pair[1], dict)):
                print(f"cuefuse: cannot read {fault}", file=sys.stderr)
                n_unreadable += 1
            if readable := [pair for pair in results if isinstance(pair[1], dict)]:
                names, encoded = zip(*readable, strict=True)
                probabilities = predictor.probabilities(predictor.scores(encoded))
                for path, row in zip(names, probabilities, strict=True):
                    for label, probability in answers(model, row, options.top, options.unsure):
                        table.writerow([*map(for_spreadsheet, (path, label)), f"{probability:.4f}"])
            sys.stdout.flush()
            progress.update(len(chunk))
    return int(n_unreadable > 0)


def _paths(given: list[str]) -> Iterator[str]:
    for path in given:
        yield from map(str, PhotoSearch().under(Path(path))) if Path(path).is_dir() else [path]


def answers(
    model: Model, probabilities: np.ndarray, top: int | None, unsure: float | None
) -> list[tuple[str, float]]:
    """Return an image's rows: at least one, the likeliest class first."""
    ranked = [
        (model.classes[index], probabilities[index])
        for index in np.argsort(-probabilities, kind="stable")
    ]
    if unsure is not None and ranked[0][1] < unsure:
        return [(UNSURE, ranked[0][1]), *ranked[: top or 0]]
    if top or not model.multilabel:
        return ranked[: top or 1]
    likely = [row for row in ranked if row[1] >= (0.5 if unsure is None else unsure)]
    return likely or [("", 1 - ranked[0][1])]

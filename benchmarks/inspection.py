"""Finding Kolektor's cracks: in its own images, moved to the edge, in wide frames, and unlabelled.

Scores are held out by part. Each interval is from a bootstrap of the parts, and each difference is
paired with the same run under `tiles=false`.
"""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import Model

_IMAGES_A_PART, _PARTS_A_GROUP, _IMAGES_A_FRAME, _RESAMPLES = 8, 5, 4, 1000
_HEIGHT_MOVED_TO, _NEAR = 0.15, 20


def _surfaces(data: Path) -> pd.DataFrame:
    rows = []
    for file in sorted((data / "kolektor/images").glob("*/*.jpg"), key=lambda file: file.stem):
        outlines = data / "kolektor/labels" / file.parent.name / f"{file.stem}.txt"
        text = outlines.read_text().strip() if outlines.exists() else ""
        rows.append([file, "crack" if text else "good", int(file.stem) // _IMAGES_A_PART, text])
    return pd.DataFrame(rows, columns=["path", "label", "group", "outlines"])


def _train(images: pd.DataFrame, work: Path, name: str, *settings: str) -> float:
    work.mkdir(parents=True, exist_ok=True)
    images[["path", "label", "group"]].to_csv(work / "images.csv", index=False)
    options = ["--config", "name=run", *settings]
    return measure([CUEFUSE, "train", "images.csv", "--out", name, *options], work).seconds


def _held_out(images: pd.DataFrame, work: Path, name: str, *settings: str) -> np.ndarray:
    """Return each image's score for a crack, from the fold that held it out."""
    _train(images, work, name, *settings)
    found = pd.read_parquet(work / f"{name}.work/results/run/predictions.parquet")
    scores = np.stack(found["scores"])
    classes = Model.load(work / name).classes
    leads = scores[:, 1 - classes.index("good")] - scores[:, classes.index("good")]
    by_file = pd.Series(leads, [Path(path).name for path in found["path"]]).groupby(level=0).mean()
    return by_file[[path.name for path in images["path"]]].to_numpy()


def _compared(
    images: pd.DataFrame, work: Path, metric: Callable[..., float], *settings: str
) -> str:
    tiled = _held_out(images, work, "default", *settings)
    whole = _held_out(images, work, "whole", *settings, "tiles=false")
    is_cracked = (images["label"] == "crack").to_numpy()
    groups, random = pd.factorize(images["group"])[0], np.random.default_rng(0)

    def points(weights: np.ndarray) -> np.ndarray:
        found = [100 * metric(is_cracked, s, sample_weight=weights) for s in (tiled, whole)]
        return np.array([*found, found[0] - found[1]])

    draws = random.multinomial(count := groups.max() + 1, [1 / count] * count, _RESAMPLES)
    lows, highs = np.percentile([points(draw[groups]) for draw in draws], [2.5, 97.5], axis=0)
    figures = zip(points(np.ones(len(groups))), lows, highs, strict=True)
    texts = ["{:.1f} ({:.1f} to {:.1f})".format(*figure) for figure in figures]
    return "{}; without tiles {}; the difference {}".format(*texts)


def _crack_mask(outlines: str, shape: tuple[int, ...]) -> np.ndarray:
    lines = (np.array(line.split()[1:], float) for line in outlines.splitlines())
    polygons = [np.rint(line.reshape(-1, 2) * shape[1::-1]).astype(np.int32) for line in lines]
    return cv2.fillPoly(np.zeros(shape[:2], np.uint8), polygons, 1)


def _trial(model: Model, path: Path, outlines: str) -> list[bool]:
    """Return whether an image is called cracked, whether when moved, and whether its peak hits."""
    rgb = cv2.imread(str(path))
    mask = _crack_mask(outlines, rgb.shape)
    middle = np.nonzero(mask)[0].mean() if outlines else len(rgb) / 2
    shift = max(round(middle - _HEIGHT_MOVED_TO * len(rgb)), 0)
    moved = np.pad(rgb[shift:], [(0, shift), (0, 0), (0, 0)], "symmetric")
    found = (model.predict([rgb, moved]) == "crack").tolist()
    if not outlines:
        return [*found, False]
    heat = sum(cue.map for cue in model.explain(rgb, "crack").cues)
    peak = (np.add(np.unravel_index(heat.argmax(), heat.shape), 0.5) / heat.shape) * mask.shape
    distances = cv2.distanceTransform(1 - mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return [*found, distances[tuple(peak.astype(int))] <= _NEAR]


def cracks(data: Path, work: Path) -> Figures:
    images = _surfaces(data)
    yield "Kolektor, five folds, AP", _compared(images, work, average_precision_score)
    trials = []
    for half in (0, 1):
        is_held = images["group"] % 2 == half
        _train(images[~is_held], work, "half", "splits=1")
        model, held = Model.load(work / "half"), images[is_held]
        tried = pd.concat([held.query("label == 'crack'"), held.query("label == 'good'")[::7]])
        trials += [
            [r.label == "crack", *_trial(model, r.path, r.outlines)] for r in tried.itertuples()
        ]
    is_cracked, is_found, is_found_moved, is_hit = np.array(trials).T
    found, n_good = is_cracked & is_found, np.sum(~is_cracked)
    yield "Trained on half of the parts: cracks found", f"{found.sum()} of {is_cracked.sum()}"
    yield "Of those, lost when moved to 15% of the height", str(np.sum(found & ~is_found_moved))
    alarms = (np.sum(each & ~is_cracked) for each in (is_found, is_found_moved))
    yield f"False alarms among {n_good} good images", "{}; moved alike, {}".format(*alarms)
    yield f"The map's peak is within {_NEAR} pixels", f"{is_hit.sum()} of {is_cracked.sum()}"


def wide_frames(data: Path, work: Path) -> Figures:
    """A frame has four images of one group of parts, and at most one crack. None is used twice."""
    work.mkdir(parents=True, exist_ok=True)
    images, random, frames = _surfaces(data), np.random.default_rng(0), []
    for group, some in images.groupby(images["group"] // _PARTS_A_GROUP):
        good = list(random.permutation(some.query("label == 'good'")["path"]))
        for first in [*some.query("label == 'crack'")["path"], *[None] * len(good)]:
            if len(good) < _IMAGES_A_FRAME - bool(first):
                break
            files = [first or good.pop(), *(good.pop() for _ in range(_IMAGES_A_FRAME - 1))]
            surfaces = [
                cv2.resize(cv2.imread(str(f)), (500, 1250)) for f in random.permutation(files)
            ]
            cv2.imwrite(str(path := work / f"frame{len(frames)}.png"), np.hstack(surfaces))
            frames.append([path, "crack" if first else "good", group])
    table = pd.DataFrame(frames, columns=["path", "label", "group"])
    yield f"{len(table)} frames of four, five folds, AUROC", _compared(table, work, roc_auc_score)


def unlabelled_cracks(data: Path, work: Path) -> Figures:
    figure = _compared(_surfaces(data), work, roc_auc_score, "one_class=good")
    yield "Kolektor with `one_class`, five folds, AUROC", figure


ALL = {run.__name__: run for run in (cracks, wide_frames, unlabelled_cracks)}

"""How fast and how faithful explanations are, and whether boxes find pasted photos."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import generated
from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import Model
from cuefuse.location.search import holds
from cuefuse.model.attribution import by_occlusion
from cuefuse.model.file import read_model
from cuefuse.model.locate import attribution_grid, windows
from cuefuse.model.predictor import Predictor
from cuefuse.steps.roles import stored_steps

_PRESETS, _IMAGES = ("fast", "accurate", "texture", "pretrained", "deep"), 14


def _train(images: Path, preset: str, work: Path) -> Path:
    options = ["--preset", preset, "--workdir", "work", "--config", "splits=1"]
    measure([CUEFUSE, "train", images, "--out", preset, *options], work)
    return work / preset


def _hiding_map(predictor: Predictor, photo: Path, index: int) -> np.ndarray:
    image = predictor.open(photo)
    encoded, steps = predictor.encode(image), stored_steps(predictor.classifier)
    return sum(by_occlusion(predictor, image, encoded, step, index) for step in steps)


def _without_top_tenth(rgb: np.ndarray, heat: np.ndarray) -> np.ndarray:
    plain = np.median(rgb, axis=(0, 1)).astype(np.uint8)
    return np.where((heat > np.quantile(heat, 0.9))[..., None], plain, rgb)


def _trial(model: Model, predictor: Predictor, photo: Path) -> list[float]:
    """Return the seconds of both kinds of map and of a box, then the falls of the score."""
    marks = [time.process_time()]
    why = model.explain(photo)
    marks.append(time.process_time())
    index = model.classes.index(why.label)
    maps = sum(cue.map for cue in why.cues), _hiding_map(predictor, photo, index)
    marks.append(time.process_time())
    image = predictor.open(photo)
    encoded, started = predictor.encode(image), time.process_time()
    list(windows(attribution_grid(predictor, image, encoded, index), 1))
    seconds = time.process_time() - started
    hidden = model.decision_function([_without_top_tenth(why.rgb, heat) for heat in maps])
    return [*np.diff(marks), seconds, *(why.score - hidden[:, index])]


def explain(data: Path, work: Path) -> Figures:
    photos = sorted((data / "butterflies").glob("*/*.jpg"))
    for photo in photos[::6]:
        (work / "photos" / photo.parent.name).mkdir(parents=True, exist_ok=True)
        (work / "photos" / photo.parent.name / photo.name).symlink_to(photo)
    unseen = photos[3::6][:: len(photos) // 6 // _IMAGES]
    for preset in _PRESETS:
        file = _train(work / "photos", preset, work)
        model, predictor = Model.load(file), read_model(file)
        trials = [_trial(model, predictor, photo) for photo in (unseen[0], *unseen)][1:]
        exact, hiding, box, *falls = np.mean(trials, axis=0)
        yield (
            f"`explain` with `{preset}` on {len(trials)} butterflies",
            f"{1e3 * exact:.0f} ms, {hiding / exact:.0f} times as fast as hiding places; "
            f"a box {1e3 * box:.0f} ms beyond the encoding; "
            "painting over the top tenth lowers the score by {:.2f}, against {:.2f}".format(*falls),
        )


def pasted(data: Path, work: Path) -> Figures:
    for name in ("scene15", "voc2007"):
        paste = partial(generated.pasted, data / "butterflies", data / name)
        for part in (0, 1):
            paste(work / name / "photos", part)
        model, cases = Model.load(_train(work / name / "photos", "fast", work / name)), []
        for photo, box in paste(work / name / "new", 2).items():
            centres = [np.add(found[2:4], found[4:]) / 2 for found in model.locate(photo)]
            hits = (holds(np.array([box]), centre) for centre in centres)
            is_right = model.predict(photo)[0] == photo.parent.name
            cases.append([any(hits), holds(np.array([box]), np.array([240, 180])), is_right])
        yield (
            f"`fast` on {len(cases)} butterflies pasted into photos of {name}",
            "{:.0%} of boxes are centred on them, and {:.0%} of the images' centres; "
            "{:.0%} are classified rightly".format(*np.mean(cases, axis=0)),
        )


ALL = {run.__name__: run for run in (explain, pasted)}

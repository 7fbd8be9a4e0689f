"""What `predict` answers on changed images, and whether `evaluate` and the report say the same."""

import io
import itertools
import re
import time
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks import cameras
from benchmarks.copies import files_of
from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import Model, train
from cuefuse.home import PRESETS

_TRAINED, _NEW = 200, 100


def _scene(data: Path) -> np.ndarray:
    photo = Image.open(data / "flower17/jpg/image_0001.jpg")
    photo.thumbnail((320, 320))
    return np.asarray(photo)


def _labelled(name: str, data: Path, work: Path) -> tuple[list[Path], list[str]]:
    """Return a set's files in a random order, with their classes."""
    if name == "camera":
        files = files_of(cameras.write_frames(work / name, [_scene(data)], 84, 48, seed=0))
    else:
        files = files_of(data / name)
    files = np.random.default_rng(0).permutation(np.array(files)).tolist()
    if name == "elpv":
        cells = pd.read_csv(data / "elpv/labels.csv", sep=r"\s+", header=None, index_col=0)[1]
        return files, [str(cells[f"images/{file.name}"] > 0.5) for file in files]
    if name == "kolektor":
        outlines = (Path(str(f).replace("/images/", "/labels/")).with_suffix(".txt") for f in files)
        return files, [str(bool(file.read_text().strip())) for file in outlines]
    return files, [file.parent.name for file in files]


def drift(data: Path, work: Path) -> Figures:
    names = ("camera", "kth_tips", "elpv", "kolektor")
    sets = {name: _labelled(name, data, work) for name in (*names, "butterflies", "eurosat")}
    for preset, name in itertools.product(("auto", "fast"), names):
        files, labels = (each[_NEW:][:_TRAINED] for each in sets[name])
        model = train(files, labels, preset=preset, splits=1)
        new = [Image.open(file).convert("RGB") for file in sets[name][0][:_NEW]]
        tried = {"unchanged": new} | {k: list(map(f, new)) for k, f in cameras.DRIFTS.items()}
        tried |= {other: sets[other][0][:_NEW] for other in sets if other not in (name, "camera")}
        shares = (f"{k} {np.mean(model.predict(v) == 'unknown'):.0%}" for k, v in tried.items())
        yield f"Unknown to `{preset}` of {name}", ", ".join(shares)


def agreement(data: Path, work: Path) -> Figures:
    """Count `evaluate`'s score and the report's trade-off again from `predict`'s output."""
    for part, numbers in (("photos", range(25)), ("new", range(25, 40))):
        for (label, first), number in itertools.product((("a", 561), ("b", 321)), numbers):
            (work / part / label).mkdir(parents=True, exist_ok=True)
            image = Image.open(data / f"flower17/jpg/image_{first + number:04}.jpg")
            image.reduce(3).save(work / part / label / f"{number}.jpg")
    Image.new("RGB", (99, 99)).save(work / "new/a/blank.jpg")
    Image.open(data / "scene15" / files_of(data / "scene15")[0]).save(work / "new/b/other.jpg")
    options = [["--find", "a", "--false-alarms", "0.1"], ["--unsure", "0.9"], ["--unknown", "0.2"]]
    for preset in PRESETS:
        measure([CUEFUSE, "train", "photos", "--out", preset, "--preset", preset], work)
        n_equal = 0
        for chosen in itertools.product(*([[], option] for option in options)):
            arguments = [preset, "new", *itertools.chain(*chosen)]
            measure([CUEFUSE, "evaluate", *arguments, "--out", "checked"], work)
            answers = pd.read_csv(
                io.StringIO(measure([CUEFUSE, "predict", *arguments], work).output)
            )
            truth = answers["path"].str.split("/").str[1]
            score = 100 * (answers["label"] == truth).groupby(truth).mean().mean()
            is_equal = (
                abs(pd.read_csv(work / "checked/tables/summary.csv")["mean"][0] - score) < 0.01
            )
            if chosen[0]:
                found = (answers["label"] == "a").groupby(truth).sum()
                page = (work / "checked/report.html").read_text()
                row = re.search(r">10</td><td[^>]*>(\d+) of.*?>(\d+) of", page, re.DOTALL)
                is_equal &= list(map(int, row.groups())) == [found["b"], found["a"]]
            n_equal += is_equal
        yield f"`evaluate` against `predict`, `{preset}`", f"equal under {n_equal} of 8 options"


def boxes(data: Path, work: Path) -> Figures:
    files, labels = _labelled("butterflies", data, work)
    train(files[:70], labels[:70], out=work / "model", splits=1)
    model, seconds = Model.load(work / "model"), {False: 0.0, True: 0.0}
    model.classify(files[0], locate=True)
    for file, locate in itertools.product(files[70:130], seconds):
        started = time.perf_counter()
        model.classify([file], locate=locate)
        seconds[locate] += time.perf_counter() - started
    yield "`classify` with a box, against without", f"{seconds[True] / seconds[False]:.2f} times"


ALL = {run.__name__: run for run in (drift, agreement, boxes)}

"""Every command from start to exit, on few, many and large images, beside its network's time."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from PIL import Image

from benchmarks import timeline
from benchmarks.processes import CUEFUSE, Usage, measure
from benchmarks.runs import Figures
from cuefuse import Model

_CORES, _FEW, _MANY, _MEGAPIXELS_12 = 2, 50, 5000, (4000, 3000)
_IN_PYTHON = {
    "classify": lambda model, photo, _: model.classify(photo),
    "explain": lambda model, photo, _: model.explain(photo),
    "locate": lambda model, photo, _: model.locate(photo),
    "export": lambda model, _, folder: model.export(folder / "python.onnx"),
}


def _photos(data: Path, folder: Path, count: int, size: tuple[int, int] | None = None) -> None:
    """Fill class folders with scenes and, where those run out, flowers; enlarge butterflies."""
    source = data / ("butterflies" if size else "scene15")
    classes = sorted(each for each in source.iterdir() if each.is_dir())
    classes = classes if count > _FEW else classes[:5]
    each_class = None if count > _FEW else count // 5
    files = [file for each in classes for file in sorted(each.glob("*.jpg"))[:each_class]]
    if count > _FEW:
        files = [*files, *sorted(data.glob("flower17/jpg/*.jpg"))][: _MANY : _MANY // count]
    for file in files:
        (target := folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        if size:
            Image.open(file).convert("RGB").resize(size).save(target / file.name, quality=90)
        else:
            shutil.copy(file, target)


def _commands(work: Path) -> Iterator[tuple[str, Usage]]:
    """`train` and `one_class` follow `suggest`, and so find the network's outputs in the cache."""
    photos = sorted(work.glob("photos/*/*"))
    pd.DataFrame({"path": photos, "label": "good"}).to_csv(work / "good.csv", index=False)
    # `evaluate` needs a model that has seen hardly any of the images.
    labels = pd.DataFrame({"path": photos, "label": [photo.parent.name for photo in photos]})
    labels.groupby("label").head(2).to_csv(work / "other.csv", index=False)
    measure([CUEFUSE, "train", work / "other.csv", "--out", work / "other"], work / "apart")
    for name, words in {
        "`suggest`": ["suggest", "photos", "-n", 20, "--out", "labelling"],
        "`train`, after `suggest`": ["train", "photos", "--out", "m"],
        "`one_class`, after `suggest`": [
            *("train", "good.csv", "--out", "one", "--config", "one_class=true")
        ],
        "`detail`": ["train", "photos", "--out", "detail", "--preset", "detail"],
        "`evaluate`": ["evaluate", "other", "photos", "--out", "evaluation"],
        "`locate`": ["locate", "m", "photos"],
        "`explain`, one image": ["explain", "m", photos[0], "--out", "why.png"],
        "`export`": ["export", "m", "--out", "m.onnx"],
    }.items():
        yield name, measure([CUEFUSE, *words], work)


def _least_seconds(call: object, *arguments: object) -> float:
    tries = []
    for _ in range(3):
        started = time.perf_counter()
        call(*arguments)
        tries.append(time.perf_counter() - started)
    return min(tries)


def commands(data: Path, work: Path) -> Figures:
    kinds = ("50", _FEW), ("50 large", _FEW, _MEGAPIXELS_12), ("500", _MANY // 10), ("5000", _MANY)
    for name, *kind in kinds:
        _photos(data, (folder := work / name) / "photos", *kind)
        for command, usage in _commands(folder):
            yield f"{command}, {name} photos", f"{usage.seconds:.1f} s, {usage.memory_gb:.2f} GB"
        jobs = timeline.jobs(folder / "m.work").set_index("stage")
        yield f"The report's job, {name} photos", f"{jobs['seconds']['report']:.1f} s"
        model, photos = Model.load(folder / "m"), sorted(folder.glob("photos/*/*"))
        for method, call in _IN_PYTHON.items():
            seconds = _least_seconds(call, model, photos[0], folder)
            yield f"`Model.{method}`, {name} photos", f"{seconds:.2f} s"
        each = _least_seconds(model.embed, photos[: 4 * _CORES]) / (4 * _CORES)
        yield f"One pass of the graph, {name} photos", f"{each * len(photos):.1f} s"


ALL = {"commands": commands}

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
    files = [file for each in classes for file in sorted(each.glob("*.jpg"))[: count // 5]]
    for file in [*files, *sorted(data.glob("flower17/jpg/*.jpg"))][:count]:
        (target := folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        if size:
            Image.open(file).convert("RGB").resize(size).save(target / file.name, quality=90)
        else:
            shutil.copy(file, target)


def _commands(work: Path, other_model: Path) -> Iterator[tuple[str, Usage]]:
    """`train` and `one_class` follow `suggest`, and so find the network's outputs in the cache."""
    photos = sorted(work.glob("photos/*/*"))
    pd.DataFrame({"path": photos, "label": "good"}).to_csv(work / "good.csv", index=False)
    for name, words in {
        "`suggest`": ["suggest", "photos", "-n", 20, "--out", "labelling"],
        "`train`, after `suggest`": ["train", "photos", "--out", "m"],
        "`one_class`, after `suggest`": [
            *("train", "good.csv", "--out", "one", "--config", "one_class=true")
        ],
        "`detail`": ["train", "photos", "--out", "detail", "--preset", "detail"],
        "`evaluate`": ["evaluate", other_model, "photos", "--out", "evaluation"],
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
    """Each figure is for 50 photos, for 5000, and for 50 of 12 megapixels."""
    # `evaluate` needs a model that has not seen the images.
    _photos(data, work / "other/photos", _MANY)
    for folder in (work / "other/photos").iterdir():
        for number, file in enumerate(sorted(folder.iterdir())):
            if number >= 2:
                file.unlink()
    measure([CUEFUSE, "train", "photos", "--out", "m"], work / "other")
    found: dict[str, list[str]] = {}
    for name, *kind in (("few", _FEW), ("many", _MANY), ("large", _FEW, _MEGAPIXELS_12)):
        _photos(data, (folder := work / name) / "photos", *kind)
        for command, usage in _commands(folder, work / "other/m"):
            found.setdefault(command, []).append(f"{usage.seconds:.1f} s, {usage.memory_gb:.2f} GB")
        jobs = timeline.jobs(folder / "m.work").set_index("stage")
        found.setdefault("The report's job", []).append(f"{jobs['seconds']['report']:.1f} s")
        model, photos = Model.load(folder / "m"), sorted(folder.glob("photos/*/*"))
        for method, call in _IN_PYTHON.items():
            seconds = _least_seconds(call, model, photos[0], folder)
            found.setdefault(f"`Model.{method}`", []).append(f"{seconds:.2f} s")
        each = _least_seconds(model.embed, photos[: 4 * _CORES]) / (4 * _CORES)
        found.setdefault("One pass of the graph", []).append(f"{each * len(photos):.1f} s")
    yield from ((command, " | ".join(figures)) for command, figures in found.items())


ALL = {"commands": commands}

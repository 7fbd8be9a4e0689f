"""How well wrong labels and out-of-distribution images are found. Each is a run as in `runs`."""

import io
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import generated
from benchmarks.processes import CUEFUSE, Usage, measure
from benchmarks.runs import Figures
from cuefuse.datasets.published import read_published


def _photos(data: Path, name: str, each: int) -> pd.DataFrame:
    """Return a label table of up to `each` random photos of each class."""
    found = read_published(name, data)
    paths = [str(found.root / path) for path in found.paths]
    table = pd.DataFrame({"path": paths, "label": np.array(found.classes)[found.labels.indices]})
    return table.sample(frac=1, random_state=0).groupby("label").head(each)


def _train(folder: Path, preset: str, *settings: str) -> Usage:
    """Train on the folder's `labels.csv`. The presets share a cache."""
    options = ["--out", preset, "--preset", preset, "--workdir", "work", "--config", "splits=1"]
    return measure([CUEFUSE, "train", "labels.csv", *options, "name=photos", *settings], folder)


def _mend(photos: pd.DataFrame, preset: str, folder: Path) -> str:
    """Swap 5% of the labels, train, restore those among the top tenth of suspects, and retrain."""
    truth = photos.set_index("path")["label"]
    results = folder / "work/results/photos"

    random, given = np.random.default_rng(0), truth.copy()
    swapped = random.choice(truth.index, round(0.05 * len(truth)), replace=False)
    given[swapped] = [random.choice(truth[truth != label].unique()) for label in truth[swapped]]
    folder.mkdir(parents=True)
    given.to_csv(folder / "labels.csv")
    first = _train(folder, preset)

    suspects = pd.read_csv(results / "tables/suspects.csv")["path"].head(len(truth) // 10)
    found = suspects[suspects.isin(swapped)]
    truth[found].to_csv(folder / "corrections.csv")
    second = _train(folder, preset, "corrections=corrections.csv")
    return (
        f"{len(found)} of {len(swapped)} found; "
        f"the rerun takes {second.seconds / first.seconds:.2f} of {first.seconds:.0f} s"
    )


def wrong_labels(data: Path, work: Path) -> Figures:
    for preset in ("pretrained", "fast"):
        for name in ("flower17", "scene15"):
            figure = _mend(_photos(data, name, 100), preset, work / f"{name}-{preset}")
            yield f"Swapped labels of {name} under `{preset}`", figure


def unknown(data: Path, work: Path) -> Figures:
    flowers = _photos(data, "flower17", 62)
    turn = flowers.groupby("label").cumcount()
    is_known = flowers["label"].isin(flowers["label"].unique()[:12])
    new = {
        "known": flowers[is_known & (turn >= 42)]["path"],
        "left out": flowers[~is_known & (turn < 20)]["path"],
        "other": _photos(data, "butterflies", 14)["path"],
    }
    work.mkdir(parents=True)
    flowers[is_known & (turn < 42)].to_csv(work / "labels.csv", index=False)
    yield "`auto` on 504 flowers", _train(work, "auto")
    for preset in ("auto", "fast"):
        _train(work, preset)
        command = [CUEFUSE, "predict", preset, *pd.concat(new)]
        answers = pd.read_csv(io.StringIO(measure(command, work).output))
        answers.index = pd.concat(new).index.get_level_values(0)
        rejected = (answers["label"] == "unknown").groupby(level=0).mean()
        shares = ", ".join(f"{kind} {rejected[kind]:.1%}" for kind in new)
        yield f"Unknown under `{preset}`", shares


def evaluate(data: Path, work: Path) -> Figures:
    work.mkdir(parents=True)
    _photos(data, "scene15", 10).to_csv(work / "labels.csv", index=False)
    _train(work, "fast")
    for count in (500, 5000):
        table = generated.scenes(data, work / str(count), count)
        usage = measure([CUEFUSE, "evaluate", "fast", table, "--out", f"checked{count}"], work)
        yield f"`cuefuse evaluate` on {count} scenes", f"{1000 * usage.memory_gb:.0f} MB"


ALL = {run.__name__: run for run in (wrong_labels, unknown, evaluate)}

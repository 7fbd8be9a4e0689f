"""Starting without labels or with one class, and holding a rate of false alarms."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse._native.threads import without_blas_threads
from cuefuse.app.pool import encoded_pool
from cuefuse.app.suggesting import untrained
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.config.experiments import build_experiments
from cuefuse.config.merge import read_settings
from cuefuse.datasets.published import read_published
from cuefuse.hashing import file_digest
from cuefuse.model import picks
from cuefuse.model.neighbours import embedded
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.steps.labels import Labels
from cuefuse.steps.training import Training

_SETS, _IMAGES, _POOL, _REPEATS = ("eurosat", "kth_tips", "elpv"), 700, 400, 30


class Described:
    """Some of a data set's images, as the default preset describes them."""

    def __init__(self, name: str, data: Path) -> None:
        found, unlabelled = read_published(name, data), untrained()
        (auto,) = build_experiments(read_settings([], [], first="auto"), "")
        self.model = replace(unlabelled, classifier=auto.classifier)
        rows = np.random.default_rng(0).permutation(len(found.paths))[:_IMAGES]
        by_id = dict(sorted((file_digest(Path(found.files[row])), row) for row in rows))
        files = {image: Path(found.files[row]) for image, row in by_id.items()}
        with without_blas_threads():
            self.encoded = [each for some in encoded_pool(self.model, files, 2) for each in some]
        self.ids, self.classes = np.array(list(by_id)), found.classes
        self.labels = found.labels[np.array(list(by_id.values()))]
        self.vectors = embedded(unlabelled.classifier, self.model.batch(self.encoded))

    def some(self, rows: np.ndarray) -> list[Encoded]:
        return [self.encoded[row] for row in rows]

    def trained(self, rows: np.ndarray, is_saved: bool = False) -> Predictor:
        batch, model = self.model.batch(self.some(rows)), self.model
        training = Training(
            lambda step: None if step.varies_by_fold else batch.output(step),
            self.labels[rows],
            np.arange(len(rows)),
        )
        fitted = Predictor.fit(model.classifier, training, {}, self.classes, model.size, {})
        return fitted.remembering(training, self.ids[rows]) if is_saved else fitted

    def score(self, labelled: np.ndarray, tested: np.ndarray) -> float:
        """A class without a label cannot be answered."""
        scores = self.trained(labelled).scores(self.some(tested))
        scores[:, ~self.labels.positive[labelled].any(axis=0)] = -np.inf
        return 100 * primary_metric(self.labels[tested], scores)

    def draws(self) -> Iterator[list[np.ndarray]]:
        for random in map(np.random.default_rng, range(_REPEATS)):
            yield np.split(random.permutation(len(self.ids)), [_POOL])


def _unequal(pool: np.ndarray, labels: Labels, random: np.random.Generator) -> np.ndarray:
    """Thin the classes out evenly in the logarithm, to a tenth of the largest at most."""
    shares = np.geomspace(1, 0.1 if labels.n_classes > 2 else 0.3, labels.n_classes)
    by_size = np.argsort(np.argsort(-labels.positive.sum(axis=0)))
    return pool[random.random(len(pool)) < shares[by_size][labels.indices[pool]]]


def _with_interval(values: np.ndarray) -> str:
    return f"{values.mean():+.1f} ± {2 * values.std(ddof=1) / len(values) ** 0.5:.1f}"


def suggestions(data: Path, _work: Path) -> Figures:
    sets, random = {name: Described(name, data) for name in _SETS}, np.random.default_rng(0)
    for kind in ("as they come", "made unequal"):
        gains: dict[str, list[float]] = {name: [] for name in sets}
        for name, each in sets.items():
            count = 5 * len(each.classes)
            for pool, tested in each.draws():
                pool = _unequal(pool, each.labels, random) if kind == "made unequal" else pool
                chance = [each.score(random.permutation(pool)[:count], tested) for _ in range(3)]
                picked = pool[picks.covering(each.vectors[pool], count)]
                gains[name].append(each.score(picked, tested) - np.mean(chance))
        table = pd.DataFrame(gains)
        for name, values in table.assign(all=table.mean(axis=1)).items():
            yield (
                f"Picks less random ones, {name}, classes {kind}",
                _with_interval(values.to_numpy()),
            )


def operating_points(data: Path, _work: Path) -> Figures:
    from scipy.stats import binomtest

    for name, sought in zip(_SETS, (3, 0, 0), strict=True):
        each, found = Described(name, data), {"false_alarms": [], "recall": []}
        label, is_member = each.classes[sought], each.labels.positive[:, sought]
        for trained, tested in each.draws():
            model = each.trained(trained, is_saved=True)
            for key, rate in (("false_alarms", 0.05), ("recall", 0.9)):
                rows = tested[is_member[tested] == (key == "recall")]
                rule = model.rule.with_options(find=label, **{key: rate})
                given = rule.decide(model.outputs(each.some(rows))).given[:, sought]
                test = binomtest(int(given.sum()), len(rows))
                low, high = test.proportion_ci()
                found[key].append((test.statistic, low <= rate <= high))
        for key, rate in (("false_alarms", 0.05), ("recall", 0.9)):
            obtained, is_inside = np.mean(found[key], axis=0)
            figure = f"{obtained:.1%}; inside the interval in {is_inside:.0%} of the draws"
            yield f"{name}, {label}, {key.replace('_', ' ')} of {rate:.0%}", figure


def rare_class(data: Path, _work: Path) -> Figures:
    """Train on 280 common images and 15 rare ones, and ask for a recall of 90%."""
    from scipy.stats import binomtest

    for name, sought in zip(_SETS, (3, 0, 0), strict=True):
        each, found = Described(name, data), []
        is_rare = each.labels.positive[:, sought]
        each.labels, each.classes = Labels.of_classes(is_rare.astype(int), 2), ["common", "rare"]
        for rows in map(np.concatenate, each.draws()):
            common, rare = rows[~is_rare[rows]], rows[is_rare[rows]]
            model = each.trained(np.sort([*common[:280], *rare[:15]]), is_saved=True)
            outputs, finding = (
                model.outputs(each.some(rare[15:35])),
                {"find": "rare", "recall": 0.9},
            )
            plain, given = (
                model.rule.with_options(**o).decide(outputs).given for o in ({}, finding)
            )
            test = binomtest(int(given[:, 1].sum()), len(given))
            n_lost = np.sum(plain[:, 1] & ~given[:, 1])
            found.append((test.statistic, test.proportion_ci().high >= 0.9, n_lost))
        recall, holds, n_lost = np.mean(found, axis=0)
        yield (
            f"{name}, 15 rare images, recall of 90%",
            f"{recall:.1%}; not clearly lower in {holds:.0%} of the draws; "
            f"{n_lost:.2f} of 20 lost that plain predict finds",
        )


def _cells(data: Path, work: Path) -> pd.DataFrame:
    work.mkdir(parents=True)
    cells = pd.read_csv(data / "elpv/labels.csv", sep=r"\s+", names=["path", "chance", "type"])
    labels = np.where(cells["chance"] > 0.5, "defective", "good")
    return cells.assign(path=str(data / "elpv") + "/" + cells["path"], label=labels)


def one_class(data: Path, work: Path) -> Figures:
    cells = _cells(data, work).query("not 0.3 < chance < 0.4").sample(frac=1, random_state=1)
    good, bad = (cells[cells["label"] == name] for name in ("good", "defective"))
    # The settings were chosen on the first 240 good cells and the first 100 others.
    good[240:380][["path", "label"]].to_csv(work / "good.csv", index=False)
    pd.concat([good[380:780], bad[100:400]])[["path", "label"]].to_csv(
        work / "new.csv", index=False
    )
    measure([CUEFUSE, "train", "good.csv", "--out", "m", "--config", "one_class=true"], work)
    measure([CUEFUSE, "evaluate", "m", "new.csv", "--out", "checked"], work)
    area = pd.read_csv(work / "checked/tables/summary.csv").set_index("metric").loc["auroc"]
    yield (
        "One class of 140 good cells, AUROC",
        "{mean:.1f} ({low:.1f} to {high:.1f})".format(**area),
    )
    passed, found = pd.read_csv(work / "checked/class_scores.csv")["value"]
    yield "Flagged by default", f"{1 - passed:.1%} of 400 good cells, {found:.0%} of 300 defective"


def by_column(data: Path, work: Path) -> Figures:
    _cells(data, work)[["path", "label", "type"]].to_csv(work / "cells.csv", index=False)
    lines = measure([CUEFUSE, "train", "cells.csv", "--out", "m"], work).output.splitlines()
    yield "All of ELPV", " ".join(line for line in lines if "AUROC" in line or "differ" in line)


ALL = {
    run.__name__: run for run in (suggestions, operating_points, rare_class, one_class, by_column)
}

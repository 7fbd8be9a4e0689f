"""Intervals for scores and their paired differences, by the Bayesian bootstrap (Rubin 1981).

Each group of images draws one random weight, which it keeps in every split and experiment. So
comparisons are paired, and splits that share test images do not count as fresh evidence. The
intervals show the luck of the test images; that of the training images shows in the deviation.
"""

import numpy as np
import pandas as pd

from cuefuse.reporting.contents import compared
from cuefuse.runs.outcomes import Dataset, Outcome
from cuefuse.runs.run import Run

_REPLICATES = 400
_COLUMNS = ["dataset", "experiment", "baseline", "metric", "difference", "low", "high", "verdict"]


def replicates(dataset: Dataset, experiment: str) -> np.ndarray:
    """Return the leading score's mean over splits, and then that under each draw of weights."""
    groups = dataset.images.groups
    weights = np.random.default_rng(0).standard_exponential((groups.max() + 1, _REPLICATES + 1))
    weights[:, 0] = 1
    outcomes = dataset.results[experiment].outcomes
    return np.mean([_weighted_score(o, weights[groups[o.rows]]) for o in outcomes], axis=0)


def interval(values: np.ndarray) -> tuple[float, float, float]:
    """Return the value and its 95% interval, in percent."""
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return 100 * values[0], 100 * low, 100 * high


def _weighted_score(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    labels, values = outcome.labels, []
    right = outcome.scores.argmax(axis=1) == labels.indices
    for index in np.flatnonzero(labels.positive.any(axis=0)):
        members = labels.positive[:, index]
        if not labels.multilabel:
            values.append(weights[members & right].sum(axis=0) / weights[members].sum(axis=0))
            continue
        order = np.argsort(-outcome.scores[:, index], kind="stable")
        order = order[labels.matrix[order, index] != 0]
        hits = np.cumsum(weights[order][members[order]], axis=0)
        precision = hits / np.cumsum(weights[order], axis=0)[members[order]]
        reached = [10 * hits >= tenth * hits[-1] for tenth in range(11)]
        values.append(np.mean([(precision * enough).max(axis=0) for enough in reached], axis=0))
    return np.mean(values, axis=0)


def difference_frame(run: Run) -> pd.DataFrame:
    rows = []
    for dataset in run.datasets.values():
        pairs = compared(run.settings, dataset.results)
        drawn = {name: replicates(dataset, name) for name in {n for pair in pairs for n in pair}}
        metric = "map" if dataset.labels.multilabel else "mean_class_accuracy"
        for first, second in pairs:
            difference, low, high = interval(drawn[first] - drawn[second])
            verdict = "higher" if low > 0 else "lower" if high < 0 else "no clear difference"
            verdict = "" if dataset.description.status == "sample" else verdict
            rows.append([dataset.name, first, second, metric, difference, low, high, verdict])
    return pd.DataFrame(rows, columns=_COLUMNS).round(2)

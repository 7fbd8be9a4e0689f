"""Scores for each value of a label table's column, such as a site or a camera."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cuefuse.results.intervals import Estimate, estimate, leading_metric, pooled
from cuefuse.results.outcomes import Dataset

#: The `class` of the rows that cover all classes.
ALL = ""


class Part(NamedTuple):
    """The leading score of the images with one value; or for one of two classes, its recall."""

    column: str
    value: str
    label: str
    score: Estimate


class Gap(NamedTuple):
    """A value whose images have clearly more errors, or fewer, than the rest; rates in percent."""

    column: str
    value: str
    label: str
    errors: float
    elsewhere: float


def parts(dataset: Dataset) -> list[Part]:
    found = []
    for column, value, members in _values(dataset):
        for label, of_class in _classes(dataset).items():
            if score := _score(dataset, members & of_class):
                found.append(Part(column, value, label, score))
    return found


def part_frame(dataset: Dataset) -> pd.DataFrame:
    metric = leading_metric(dataset.labels)
    rows = [[*part[:3], "recall" if part.label else metric, *part.score] for part in parts(dataset)]
    columns = ["column", "value", "class", "metric", *Estimate._fields]
    return pd.DataFrame(rows, columns=columns).round(2)


def clear_gaps(dataset: Dataset) -> list[Gap]:
    """Return each column's clearest gap, if chance would give any as clear under 5% of the time."""
    classes = _classes(dataset)
    sides = {label: rows for label, rows in classes.items() if label != ALL} or classes
    errors, trials = _errors(dataset), {}
    for column, value, members in _values(dataset):
        for label, of_class in sides.items():
            z = gap_statistic(np.where(of_class, errors, np.nan), members, dataset)
            # Two values mirror each other, and are one comparison.
            if z > 0 or (z < 0 and len(set(dataset.images.attributes[column])) > 2):
                trials[column, value, label] = abs(z), members, of_class
    gaps: dict[str, Gap] = {}
    for names, (z, members, of_class) in sorted(trials.items(), key=lambda trial: trial[1][0]):
        if z > ndtri(1 - 0.025 / len(trials)):
            rates = (100 * np.nanmean(errors[of_class & side]) for side in (members, ~members))
            gaps[names[0]] = Gap(*names, *rates)
    return list(gaps.values())


def gap_statistic(errors: np.ndarray, members: np.ndarray, dataset: Dataset) -> float:
    """Return the score test's z for more errors among the members; NaN errors were not scored.

    Images are compared within their class, so a site is not blamed for having the hard classes.
    A group counts as one observation.
    """
    rows = np.flatnonzero(~np.isnan(errors))
    classes = np.unique(dataset.labels.indices[rows], return_inverse=True)[1]
    excess, share = (
        values - (np.bincount(classes, values) / np.bincount(classes))[classes]
        for values in (errors[rows], members[rows].astype(float))
    )
    by_group = np.bincount(dataset.images.groups[rows], excess * share)
    # The first holds where groups err together, and the second where a small part has no error.
    spread = (np.bincount(classes, excess**2) / np.bincount(classes))[classes]
    variance = max(np.square(by_group).sum(), (spread * share**2).sum())
    return float(by_group.sum() / np.sqrt(variance)) if variance > 1e-12 else 0.0


def _values(dataset: Dataset) -> list[tuple[str, str, np.ndarray]]:
    return [
        (column, value, np.array(cells, object) == value)
        for column, cells in dataset.images.attributes.items()
        for value in sorted(set(cells))
    ]


def _classes(dataset: Dataset) -> dict[str, np.ndarray]:
    labels, found = dataset.labels, {ALL: np.ones(len(dataset.labels), bool)}
    if labels.n_classes == 2 and not labels.multilabel:
        found |= dict(zip(dataset.classes, labels.positive.T, strict=True))
    return found


def _score(dataset: Dataset, members: np.ndarray) -> Estimate | None:
    outcomes = []
    for outcome in dataset.main.outcomes:
        if outcome.labels.positive[selected := members[outcome.rows]].any():
            outcomes.append(outcome[selected])
    metric = leading_metric(dataset.labels)
    return estimate(outcomes, dataset.images.groups, metric) if outcomes else None


def _errors(dataset: Dataset) -> np.ndarray:
    """Return how often each image's answer was wrong, or NaN if it was never scored."""
    wrong, scored = np.zeros((2, len(dataset.labels)))
    for outcome in pooled(dataset.main.outcomes):
        best = outcome.predicted
        wrong[outcome.rows] += (best < 0) | ~outcome.labels.positive[np.arange(len(best)), best]
        scored[outcome.rows] += 1
    return wrong / np.where(scored, scored, np.nan)

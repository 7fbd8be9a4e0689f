"""Scores over all splits with their 95% intervals, and paired differences between experiments.

A score is a weighted mean of the images' results. Images of one group may all be right or wrong
together, and so may one image in several splits. So a group counts for fewer images than it has.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from cuefuse.classifiers.design_effect import (
    effective_count,
    effective_size,
    intraclass_correlation,
)
from cuefuse.results.outcomes import Outcome, Result
from cuefuse.steps.labels import Labels

_Z, _REPLICATES = 1.96, 400
_AREAS = np.linspace(0, 1, 10_001)
# Splits train on one another's test images, so their errors are correlated (Bates, Hastie and
# Tibshirani 2024). Variances are multiplied by this, which was set by simulation.
_SPLIT_INFLATION = 1.7
# Likewise: the bootstrap understates the variance of a precision that rests on few images.
_BOOTSTRAP_INFLATION = 1.4


class Estimate(NamedTuple):
    """In percent, with the number of different images that were scored."""

    mean: float
    low: float
    high: float
    images: int


def leading_metric(labels: Labels, for_single_labels: str = "mean_class_accuracy") -> str:
    return "map" if labels.multilabel else for_single_labels


def are_folds(outcomes: Sequence[Outcome]) -> bool:
    rows = np.concatenate([outcome.rows for outcome in outcomes])
    return len(outcomes) > 1 and len(np.unique(rows)) == len(rows)


def pooled(outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Join folds into one outcome, in which each class counts once. Repeated splits stay apart."""
    if not are_folds(outcomes):
        return outcomes
    rows, matrix, scores = map(
        np.concatenate, zip(*((o.rows, o.labels.matrix, o.scores) for o in outcomes), strict=True)
    )
    first = outcomes[0]
    return [Outcome(1, rows, Labels(matrix, first.labels.multilabel), scores, first.fit)]


def score_of(result: Result, metric: str | None = None) -> Estimate:
    """Return an experiment's leading score, or another `metric`."""
    dataset = result.dataset
    return estimate(
        result.outcomes, dataset.images.groups, metric or leading_metric(dataset.labels)
    )


def lead_of(first: Result, second: Result) -> Estimate:
    return difference(first.outcomes, second.outcomes, first.dataset.images.groups)


def estimate(outcomes: Sequence[Outcome], groups: np.ndarray, metric: str) -> Estimate:
    """Return a score with the exact binomial interval at its effective sample size.

    That size is the smaller of Kish's, from the weights and from how alike a group's results are,
    and Korn and Graubard's (1998), from the spread of the groups' results. The first holds where
    few errors were seen, and the second where the errors fall in the small classes.
    """
    weights, earned = _by_group(outcomes, np.arange(len(groups)), metric)
    rows, score = np.flatnonzero(weights), min(earned.sum(), 1)
    weights, earned, groups = weights[rows], earned[rows], groups[rows]
    # An image's share of an average precision is its class's, and says nothing of its group.
    correlation = 1.0 if metric == "map" else intraclass_correlation(earned / weights, groups)
    size = effective_size(weights, groups, correlation)
    if (variance := np.square(np.bincount(groups, earned - score * weights)).sum()) > 1e-12:
        size = min(size, score * (1 - score) / variance)
    # Averaging over repeated splits already removes as much variance as their overlap adds.
    size /= _SPLIT_INFLATION if are_folds(outcomes) else 1
    right, wrong = score * size, (1 - score) * size
    low = betaincinv(right, wrong + 1, 0.025) if right else 0
    high = betaincinv(right + 1, wrong, 0.975) if wrong else 1
    return Estimate(100 * score, 100 * low, 100 * high, _n_images(outcomes))


def difference(first: Sequence[Outcome], second: Sequence[Outcome], groups: np.ndarray) -> Estimate:
    """Return the lead of one experiment over another that was scored on the same splits.

    The variance is McNemar's, with one more disagreement in each direction as in Bonett and Price
    (2012), so that a few disagreements prove nothing.
    """
    metric = leading_metric(first[0].labels)
    (weights, ours), (_, theirs) = (_by_group(each, groups, metric) for each in (first, second))
    if metric == "map":
        leads = _resampled_map(first, groups) - _resampled_map(second, groups)
        variance = _BOOTSTRAP_INFLATION * leads.var()
    else:
        variance = np.square(ours - theirs).sum()
    variance *= _SPLIT_INFLATION if len(first) > 1 else 1
    variance += 2 * np.square(weights).sum() ** 2
    # Rounding errors would make a tie read -0.0.
    lead = round(100 * (ours - theirs).sum(), 10) or 0.0
    margin = 100 * _Z * np.sqrt(variance)
    return Estimate(lead, max(lead - margin, -100), min(lead + margin, 100), _n_images(first))


def auroc(outcomes: Sequence[Outcome], groups: np.ndarray) -> Estimate | None:
    """Return the area under the ROC curve, if two classes were scored.

    The interval holds the values from which it lies within 1.96 of their own deviations, by the
    variance of Hanley and McNeil (1982), with the smaller effective count for both classes.
    """
    labels, whole = outcomes[0].labels, pooled(outcomes)
    if labels.multilabel or labels.n_classes != 2:
        return None
    if not all(o.labels.positive.any(axis=0).all() and np.isfinite(o.scores).all() for o in whole):
        return None
    area = np.mean([roc_area(o.labels.positive[:, 1], o.scores @ [-1, 1]) for o in whole])
    margins, groups = whole[0].scores @ [-1, 1], groups[whole[0].rows]
    counts = [effective_count(margins[side], groups[side]) for side in whole[0].labels.positive.T]
    size, tried = min(counts) / (_SPLIT_INFLATION if are_folds(outcomes) else 1), _AREAS
    spread = 1 + max(size - 1, 0) * ((1 - tried) / (2 - tried) + tried / (1 + tried))
    is_near = np.square(tried - area) <= _Z**2 * tried * (1 - tried) * spread / size**2 + 1e-8
    low, high = 100 * tried[is_near][[0, -1]]
    return Estimate(100 * float(area), low, high, _n_images(outcomes))


def roc_area(is_member: np.ndarray, scores: np.ndarray) -> float:
    """Return how often a member outscores another image; a tie counts half."""
    others = np.sort(scores[~is_member])
    below = (np.searchsorted(others, scores[is_member], side) for side in ("left", "right"))
    return float(np.mean(list(below)) / len(others))


def _n_images(outcomes: Sequence[Outcome]) -> int:
    return len(np.unique(np.concatenate([outcome.rows for outcome in outcomes])))


def _by_group(outcomes: Sequence[Outcome], groups: np.ndarray, metric: str) -> np.ndarray:
    """Return each group's weight in the score, and the part of that weight which it earned."""
    parts = [
        [np.bincount(groups[o.rows], values, groups.max() + 1) for values in _by_image(o, metric)]
        for o in pooled(outcomes)
    ]
    return np.mean(parts, axis=0)


def _by_image(outcome: Outcome, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """A class's average precision is shared among its own images, as in Boyd et al. (2013)."""
    labels = outcome.labels
    counts = labels.positive.sum(axis=0)
    each = np.where(counts, 1 / np.maximum(counts, 1), 0) / np.count_nonzero(counts)
    weights = labels.positive @ each
    if metric == "map":
        return weights, labels.positive @ (each * np.nan_to_num(outcome.class_scores()))
    if metric == "accuracy":
        weights = np.full(len(labels), 1 / len(labels))
    return weights, weights * (outcome.predicted == labels.indices)


def _resampled_map(outcomes: Sequence[Outcome], groups: np.ndarray) -> np.ndarray:
    """Return mAP under the Bayesian bootstrap. A group has the same weights in every experiment."""
    drawn = np.random.default_rng(0).standard_exponential((groups.max() + 1, _REPLICATES))
    return np.mean([weighted_map(o, drawn[groups[o.rows]]) for o in pooled(outcomes)], axis=0)


def weighted_map(outcome: Outcome, weights: np.ndarray) -> np.ndarray:
    """Return the 11-point mAP under each column of (images, replicates) weights."""
    labels, values = outcome.labels, []
    for index in np.flatnonzero(labels.positive.any(axis=0)):
        order = np.argsort(-outcome.scores[:, index], kind="stable")
        order = order[labels.matrix[order, index] != 0]
        is_member = labels.positive[order, index]
        hits = np.cumsum(weights[order][is_member], axis=0)
        precision = hits / np.cumsum(weights[order], axis=0)[is_member]
        reached = [10 * hits >= tenth * hits[-1] for tenth in range(11)]
        values.append(np.mean([(precision * enough).max(axis=0) for enough in reached], axis=0))
    return np.mean(values, axis=0)

"""How many independent images some grouped ones are worth (Kish's design effect)."""

import numpy as np

# Few errors cannot show that groups do not fail as a whole. So the estimate starts from this
# share of a group that did, which was set by simulation.
_PRIOR_GROUPS = 0.4


def intraclass_correlation(values: np.ndarray, groups: np.ndarray) -> float:
    """Estimate how alike the values of a group are, erring high. Values lie from 0 to 1."""
    residuals, sizes = values - values.mean(), np.bincount(groups)
    if (n_groups := np.count_nonzero(shared := sizes > 1)) < 2:
        return 1.0
    sums, squares = (np.bincount(groups, each)[shared] for each in (residuals, residuals**2))
    products = ((sums**2 - squares) / (sizes[shared] - 1)).sum()
    prior = _PRIOR_GROUPS * np.average(sizes[shared], weights=sizes[shared])
    # The mean is fitted to the same groups, which hides some of their spread.
    return min((max(products, 0) + prior) / (squares.sum() + prior) + 1 / (n_groups - 1) ** 2, 1)


def effective_size(weights: np.ndarray, groups: np.ndarray, correlation: float) -> float:
    """Return the number of independent values whose mean varies as much as this weighted one."""
    apart, together = np.square(weights).sum(), np.square(np.bincount(groups, weights)).sum()
    return float(weights.sum() ** 2 / (apart + correlation * (together - apart)))


def effective_count(scores: np.ndarray, groups: np.ndarray) -> float:
    """Return how many independent scores these are worth, for estimating one of their quantiles."""
    if not len(scores):
        return 0.0
    ranks = np.searchsorted(np.sort(scores), scores) / len(scores)
    return effective_size(np.ones(len(scores)), groups, intraclass_correlation(ranks, groups))

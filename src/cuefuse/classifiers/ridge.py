"""Kernel ridge regression, its held-out scores in closed form, and kernel weights fitted to those.

With a kernel K, a diagonal ridge D and a free bias, the coefficients are A = GY. G is the inverse
H of K + D, less H11'H / 1'H1. Fitted without a group g of images, the regression misses their
targets by exactly (G_gg)^-1 A_g (An, Liu and Venkatesh 2007). Since dG = -G dK G, any loss of those
residuals has a gradient in the kernel, and so in the weights of a sum of kernels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cuefuse.classifiers.calibration import smoothed_targets
from cuefuse.steps.labels import Labels

# The logarithms have a unit Gaussian prior, and stay where the system is safely positive definite.
_MOST_DEVIATIONS, _STEPS, _TOLERANCE = 3.5, 20, 1e-4
_SLOPE, _SLOPE_STEPS = 2.0, 8

#: From (images, classes) scores to a loss and its gradient.
Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]


@dataclass(frozen=True)
class HeldOutRidge:
    """One regression, and what it would answer for each group if that were held out."""

    #: The kernel plus the ridge, in float64. It is overwritten.
    system: np.ndarray
    targets: np.ndarray
    #: Each image's group. Images with a negative one always train, and get no score.
    groups: np.ndarray

    @cached_property
    def _solved(self) -> tuple[np.ndarray, np.ndarray]:
        from scipy.linalg import cholesky, lapack

        factor = cholesky(self.system.T, lower=True, overwrite_a=True, check_finite=False)
        inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse += np.tril(inverse, -1).T
        sums = inverse.sum(axis=0)
        inverse -= np.outer(sums, sums / sums.sum())
        return inverse.T, sums @ self.targets / sums.sum()

    @property
    def bias(self) -> np.ndarray:
        return self._solved[1]

    @cached_property
    def coefficients(self) -> np.ndarray:
        return self._solved[0] @ self.targets

    @cached_property
    def scores(self) -> np.ndarray:
        return (self.targets - self._residuals) * (self.groups >= 0)[:, None]

    def system_gradient(self, of_scores: np.ndarray) -> np.ndarray:
        """Turn a loss's gradient in `scores` into its gradient in `system`."""
        inverse, pulled = self._solved[0], self._divided(of_scores)
        spread = np.zeros_like(inverse)
        for rows in self._blocks:
            spread[rows] = pulled[rows] @ self._residuals[rows].swapaxes(1, 2) @ inverse[rows]
        return (inverse @ pulled) @ self.coefficients.T - inverse @ spread

    @cached_property
    def _residuals(self) -> np.ndarray:
        return self._divided(self.coefficients)

    def _divided(self, values: np.ndarray) -> np.ndarray:
        """Multiply each group's rows by the inverse of its block of G."""
        inverse, result = self._solved[0], np.zeros(values.shape)
        for rows in self._blocks:
            result[rows] = np.linalg.solve(inverse[rows[..., None], rows[:, None]], values[rows])
        return result

    @cached_property
    def _blocks(self) -> list[np.ndarray]:
        """For each size of group, its (groups, size) rows, so that one call solves them all."""
        held = np.flatnonzero(self.groups >= 0)
        held = held[np.argsort(self.groups[held], kind="stable")]
        sizes = np.bincount(self.groups[held])[self.groups[held]]
        return [held[sizes == size].reshape(-1, size) for size in np.unique(sizes)]


@dataclass(frozen=True)
class WeightSearch:
    """The held-out loss of a weighted sum of kernels, plus a weighted sum of ready scores.

    A point holds the logarithms of the kernels' weights, of the scores' weights and of the ridge.
    """

    #: (kernels, images, images) Gram matrices, each stack with the groups that it may hold out.
    trials: Sequence[tuple[np.ndarray, np.ndarray]]
    #: (cues, images, classes), held out already.
    ready: np.ndarray
    targets: np.ndarray
    #: Each image's weight in the regression.
    importance: np.ndarray
    loss: Loss

    def parts(self, point: np.ndarray) -> np.ndarray:
        """Return the held-out scores of the regression, and then of each ready cue."""
        return self._parts(point, self._fits(point))

    def loss_and_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        fits = self._fits(point)
        value, of_scores = self.loss(self._parts(point, fits).sum(axis=0))
        of_kernels, of_ridge = np.zeros(len(self.trials[0][0])), 0.0
        for fit, (grams, _) in zip(fits, self.trials, strict=True):
            of_system = fit.system_gradient(of_scores)
            of_kernels += np.tensordot(grams, of_system)
            of_ridge += of_system.diagonal() @ (1 / self.importance)
        of_ready = np.tensordot(self.ready, of_scores)
        return value, np.concatenate([of_kernels, of_ready, [of_ridge]]) * np.exp(point)

    def most_probable(self, centre: np.ndarray) -> np.ndarray:
        """Return the best point under a unit Gaussian prior about `centre`."""
        from scipy.optimize import minimize

        def posterior(shift: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = self.loss_and_gradient(centre + shift)
            return value + shift @ shift / 2, gradient + shift

        bounds = [(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)] * len(centre)
        options = {"maxiter": _STEPS, "ftol": _TOLERANCE}
        return centre + minimize(posterior, 0 * centre, jac=True, bounds=bounds, options=options).x

    def _fits(self, point: np.ndarray) -> list[HeldOutRidge]:
        weights, ridge = np.exp(point), np.diag(np.exp(point[-1]) / self.importance)
        return [
            HeldOutRidge(
                np.tensordot(weights[: len(grams)], grams, 1) + ridge, self.targets, groups
            )
            for grams, groups in self.trials
        ]

    def _parts(self, point: np.ndarray, fits: list[HeldOutRidge]) -> np.ndarray:
        weights = np.exp(point[len(self.trials[0][0]) : -1])
        return np.array([sum(fit.scores for fit in fits), *weights[:, None, None] * self.ready])


def log_loss(labels: Labels, weights: np.ndarray) -> Loss:
    """The cross-entropy of weighted images, at the temperature that suits the scores best."""
    from scipy.special import log_softmax

    targets = smoothed_targets(labels, weights)
    totals = targets.sum(axis=1, keepdims=True)
    shares = totals / totals.sum()

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        # A regression leans towards the large classes, which offsets will undo.
        scores = scores - shares.T @ scores
        slope = _SLOPE / (scores.std() or 1)
        for _ in range(_SLOPE_STEPS):
            found = np.exp(log_softmax(slope * scores, axis=1))
            deviations = scores - (found * scores).sum(axis=1, keepdims=True)
            curvature = (totals * found * deviations**2).sum() + 1e-12
            slope = np.clip(slope + (targets * deviations).sum() / curvature, slope / 2, slope * 2)
        logs = log_softmax(slope * scores, axis=1)
        gradient = slope * (totals * np.exp(logs) - targets)
        return -(targets * logs).sum(), gradient - shares * gradient.sum(axis=0)

    return loss


def squared_loss(labels: Labels) -> Loss:
    """For multi-label sets: n/2 log of the squared error, at the best scale and offsets."""
    is_counted = labels.matrix != 0

    def centred(values: np.ndarray) -> np.ndarray:
        means = (values * is_counted).sum(axis=0) / np.maximum(is_counted.sum(axis=0), 1)
        return (values - means) * is_counted

    targets = centred(labels.matrix)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        scores = centred(scores)
        slope = max((scores * targets).sum(), 0) / (np.square(scores).sum() + 1e-12)
        errors = slope * scores - targets
        total = np.square(errors).sum() + 1e-12
        return len(scores) / 2 * np.log(total), len(scores) * slope * errors / total

    return loss

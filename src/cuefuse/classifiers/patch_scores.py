"""Multiple-instance learning: a class's score from its best patches, learned from images' labels.

Each patch has a linear score s for each class. The image's score is z = log(mean(exp(s))), so one
patch can decide it however many others there are.
"""

from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from cuefuse.classifiers.one_class import NearestRows
from cuefuse.steps.attribution import per_unit
from cuefuse.steps.descriptors import DescriptorLists
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Cue, SetStep, Vectors
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Fold, Training

MOST_IMAGES = 2000
# A fit sees a quarter of each image's patches, within these bounds.
_FEWEST_AN_IMAGE, _MOST_IN_ALL = 64, 128_000
_TYPICAL_IMAGES, _STEPS = 64, 20
_FIRST_PATCHES, _MANY_PATCHES = 16, 300
# The deviation that values are scaled to. At 1, the first steps of L-BFGS overshoot.
_DEVIATION = 0.5
# Keeps powers clear of the denormal range, where arithmetic is slow.
_LEAST_EXPONENT = -30


class PatchScores(SetStep, Vectors):
    """A score for each class from the patches that speak most for it. For `fusion`.

    A training image gets the scores of the inner fold that held it out, and a new image the mean of
    all folds' scores. Under the mean of their weights it would score otherwise, and a threshold
    from the training images would let too many pass.
    """

    version = 2
    learns = signed = gives_class_scores = True

    cue: Cue = Field(description="The patches' descriptors, however many an image has.")
    penalty: PositiveFloat = Field(0.0125, description="On the sum of the squared weights.")
    images: PositiveInt = Field(MOST_IMAGES, description="The most training images to learn from.")

    @property
    def meaning(self) -> str:
        return f"the few places that speak most for a class, in {self.cue.meaning}"

    @property
    def length(self) -> int:
        return 2

    def length_for(self, n_classes: int) -> int:
        return n_classes

    def fit(self, training: Training) -> State:
        rows = training.labels.evenly_by_class(self.images)
        patches, log_shares = _sampled(training.output(self.cue)[rows], training.seed)
        some = patches[:: len(patches) // _TYPICAL_IMAGES + 1].astype(np.float32)
        mean, scale = some.mean(axis=(0, 1)), _DEVIATION / np.maximum(some.std(axis=(0, 1)), 1)
        fits = []
        for is_trained in (~fold.is_held[rows] for fold in training.folds):
            values = patches[is_trained] - mean
            values *= scale
            labels = training.labels[rows[is_trained]]
            fits.append(fit_patch_scores(values, log_shares[is_trained], labels, self.penalty))
        weights = np.array([each for each, _ in fits]) * scale[:, None]
        return {"weights": weights, "bias": np.array([bias for _, bias in fits]) - mean @ weights}

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        images = batch.output(self.cue)
        return np.stack([_log_mean_exp(_scores(state, rows)).mean(axis=(0, 1)) for rows in images])

    def patch_scores(self, state: State, batch: Batch) -> dict[Cue, np.ndarray]:
        (rows,) = batch.output(self.cue)
        return {self.cue: _scores(state, rows).mean(axis=0)}

    def transform_training(self, state: State, training: Training) -> np.ndarray:
        def held_out(fold: Fold) -> np.ndarray:
            own = {name: arrays[fold.number - 1, None] for name, arrays in state.items()}
            return self.transform(own, fold.batch)

        return training.out_of_fold(held_out)

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]]:
        """Since exp(z) - 1 is the mean of exp(s) - 1, each patch gets its part of that mean.

        The patches that speak for the class then share theirs in proportion to their scores. Else
        the best one would hide the rest of its object.
        """
        from scipy.special import exprel

        (rows,) = batch.output(self.cue)
        scores = _scores(state, rows).astype(float)
        whole = _log_mean_exp(scores)
        # Divided by exp(z) above and below where that is large, so that nothing overflows.
        shift = np.maximum(whole, 0)
        parts = (np.exp(scores - shift) - np.exp(-shift)) / exprel(-np.abs(whole))
        above = np.maximum(scores, 0)
        shares = above / np.maximum(above.sum(axis=1, keepdims=True), 1e-300)
        parts = np.minimum(parts, 0) + shares * np.maximum(parts, 0).sum(axis=1, keepdims=True)
        parts = parts.mean(axis=0)
        return [(self.cue, parts @ per_unit(attribution, parts.sum(axis=0)))]

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        n_folds = max(len(np.atleast_1d(state.get("bias", ()))), 1)
        weights = ArraySpec((n_folds, self.cue.dimension, n_classes))
        return {"weights": weights, "bias": ArraySpec((n_folds, n_classes))}

    def memory_bytes(self) -> float:
        return 9 * _MOST_IN_ALL * self.cue.dimension


def _scores(state: State, rows: np.ndarray) -> np.ndarray:
    """Return (folds, patches, classes). An image without patches has one that says nothing."""
    if isinstance(rows, np.ndarray) and not len(rows):
        return 0 * state["bias"][:, None]
    # All folds side by side, since OpenVINO cannot multiply any number of rows by a stack.
    products = rows.astype(np.float32) @ np.hstack(list(state["weights"]))
    return (products.reshape(-1, *state["bias"].shape) + state["bias"]).transpose(1, 0, 2)


def _log_mean_exp(scores: np.ndarray) -> np.ndarray:
    """Return (folds, 1, classes)."""
    top = scores.max(axis=1, keepdims=True)
    powers = np.exp(np.maximum(scores - top, _LEAST_EXPONENT))
    return top + np.log(powers.mean(axis=1, keepdims=True))


def _sampled(images: DescriptorLists, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (images, count, dimension) patches, and the log of each one's share of its image.

    Half of them are the least typical ones, among which a small fault is. The others are drawn
    from the rest, and stand for it. So the sample's mean of exp(s) estimates the image's.
    """
    random, some = (
        np.random.default_rng(seed),
        list(images[np.arange(len(images))[:_TYPICAL_IMAGES]]),
    )
    usual = round(np.mean(list(map(len, some))))
    count = max(min(usual // 4, _MOST_IN_ALL // len(images)), min(usual, _FEWEST_AN_IMAGE), 2)
    drawn = np.concatenate([random.permutation(rows)[:count] for rows in some])
    typical = random.permutation(drawn)[:count].astype(np.float32)
    nearest = NearestRows(typical) if len(typical) else None
    patches = np.zeros((len(images), count, drawn.shape[1]), np.uint8)
    shares = np.zeros(patches.shape[:2], np.float32)
    for index, rows in enumerate(images):
        if len(rows) <= count or not nearest:
            patches[index, : len(rows)] = rows[:count]
            shares[index, : max(len(rows), 1)] = 1
            continue
        rare, rest = np.split(np.argsort(-nearest.find(rows)[1]), [count // 2])
        others = random.permutation(rest)[: count - len(rare)]
        patches[index] = rows[np.append(rare, others)]
        shares[index] = np.repeat([1, len(rest) / len(others)], [len(rare), len(others)])
    with np.errstate(divide="ignore"):
        return patches, np.log(shares / shares.sum(axis=1, keepdims=True))


def fit_patch_scores(
    patches: np.ndarray, log_shares: np.ndarray, labels: Labels, penalty: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return (dimension, classes) weights and their biases. The least typical patches come first.

    From zero, the gradient is that of the images' means, in which a fault of one patch is lost. So
    with two classes or many patches, a second fit starts from one to the least typical few, and
    the better is kept. A patch needs a lead of log(n) to count among n, so that start is scaled.
    """
    starts = [zero := np.zeros((patches.shape[2] + 1, labels.n_classes))]
    n_patches = np.exp(-np.median(log_shares[:, 0])) if len(patches) else 0
    if n_patches > (_FIRST_PATCHES if labels.n_classes == 2 else _MANY_PATCHES):
        few = np.ascontiguousarray(patches[:, :_FIRST_PATCHES])
        equal = np.where(np.isinf(log_shares[:, :_FIRST_PATCHES]), -np.inf, -np.log(_FIRST_PATCHES))
        first = _descended(zero, few, equal.astype(np.float32), labels, penalty)[1]
        starts.append(first * np.log(n_patches) / np.log(_FIRST_PATCHES))
    fits = (_descended(start, patches, log_shares, labels, penalty) for start in starts)
    point = min(fits, key=lambda fit: fit[0])[1].astype(np.float32)
    return point[:-1], point[-1]


def _descended(start: np.ndarray, *problem: Any) -> tuple[float, np.ndarray]:
    """Return `patch_loss` and its point after a few steps of L-BFGS."""
    from scipy.optimize import minimize

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = patch_loss(point.reshape(start.shape), *problem)
        return value, gradient.ravel()

    options = {"maxiter": _STEPS}
    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.fun, found.x.reshape(start.shape)


def patch_loss(
    point: np.ndarray, patches: np.ndarray, log_shares: np.ndarray, labels: Labels, penalty: float
) -> tuple[float, np.ndarray]:
    """Return the class-balanced cross-entropy and its gradient. The last row is the biases."""
    from scipy.special import expit, log_softmax

    weights, flat = point[:-1].astype(patches.dtype), patches.reshape(-1, patches.shape[2])
    # (classes, images, patches), so that sums run along the rows.
    powers = (weights.T @ flat.T).reshape(labels.n_classes, *log_shares.shape) + log_shares
    top = powers.max(axis=2, keepdims=True)
    np.exp(np.maximum(powers - top, _LEAST_EXPONENT), out=powers)
    totals = powers.sum(axis=2, keepdims=True)
    scores = (top + np.log(totals))[..., 0].T + point[-1]
    inside, outside = (
        marks / np.maximum(marks.sum(axis=0), 1) for marks in (labels.positive, labels.matrix < 0)
    )
    if labels.multilabel:
        value = (inside * np.logaddexp(0, -scores) + outside * np.logaddexp(0, scores)).sum() / 2
        errors = (outside * expit(scores) - inside * expit(-scores)) / 2
    else:
        logs, targets = log_softmax(scores, axis=1), inside / labels.n_classes
        value = -(targets * logs).sum()
        errors = targets.sum(axis=1, keepdims=True) * np.exp(logs) - targets
    powers *= (errors.T[..., None] / totals).astype(patches.dtype)
    of_weights = (powers.reshape(labels.n_classes, -1) @ flat).T + 2 * penalty * point[:-1]
    return value + penalty * np.square(point[:-1]).sum(), np.vstack(
        [of_weights, errors.sum(axis=0)]
    )

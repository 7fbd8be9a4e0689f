"""Logistic-regression feature fusion (Fernando et al. 2012), as printed and as improved."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field, PositiveInt

from cuefuse.classifiers.dual import fit_svms
from cuefuse.classifiers.kernels import are_streamable
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.classifiers.logistic_path import logistic_path
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.classifiers.svm import MAX_EXACT, Costs
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier, Vectors
from cuefuse.steps.step import ArraySpec, State
from cuefuse.steps.training import Batch, Fold, Training, held_out_topic

#: The settings that give Eq. 4 and Eq. 7 as the paper prints them.
AS_PRINTED: dict[str, Any] = {
    "root": False,
    "standardise": False,
    "l1_ratio": 1.0,
    "balanced": False,
    "bias_in_distance": True,
    "probability": "sigmoid",
    "class_similarity": 0.0,
    "C": (1.0,),
}


class Logistic(Classifier):
    """One sparse logistic regression for each class against the rest, on the joined vectors."""

    channels: tuple[Vectors, ...] = Field(min_length=1, description="The vectors to join.")
    root: bool = Field(True, description="Take square roots first.")
    standardise: bool = Field(True, description="Give each value mean 0 and deviation 1.")
    l1_ratio: float = Field(0.05, gt=0, le=1, description="The L1 share of the elastic net.")
    strengths: Annotated[Costs, AfterValidator(lambda s: tuple(sorted(s, reverse=True)))] = Field(
        (0.3, 0.1, 0.03, 0.01, 0.003),
        description="Lambdas to cross-validate, as fractions of the one that zeroes every weight.",
    )
    balanced: bool = Field(False, description="Let a class weigh as much as all the rest.")
    max_exact: PositiveInt | None = Field(
        MAX_EXACT, description="With more training images, jobs share the classes; `null` never."
    )

    def fit(self, training: Training) -> State:
        return self.at(training, self.best_strength(training))

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return self.distances(state, batch) + state["intercept"]

    def distances(self, state: State, batch: Batch) -> np.ndarray:
        """Return beta . x without the bias."""
        return self.prepared(state, batch) @ state["coef"].T

    def prepared(self, state: State, batch: Batch) -> np.ndarray:
        return (self._joined(batch) - state["mean"]) / state["scale"]

    def cross_validate(self, training: Training) -> np.ndarray:
        return training.remember(self, held_out_topic(1), lambda: self._validated(training))

    def _validated(self, training: Training) -> np.ndarray:
        return self._held_out_scores(training, self.best_strength(training))

    def importance(self, marks: np.ndarray) -> np.ndarray:
        """Return each image's weight in the regression of a class, given its +1, -1 or 0."""
        weights = (marks != 0).astype(float)
        if self.balanced:
            weights *= weights.sum() / 2 / np.bincount(marks + 1)[marks + 1]
        return weights

    def choices(self, training: Training) -> dict[str, Any]:
        state = training.state(self)
        share = round(float(np.mean(state["coef"] != 0)), 4)
        return {"strength": float(state["strength"]), "share_of_weights_used": share}

    def best_strength(self, training: Training) -> int:
        """Return the index of the best lambda; of equally good ones, the sparsest."""
        if len(self.strengths) == 1:
            return 0

        def choose() -> int:
            scores = (self._held_out_scores(training, i) for i in range(len(self.strengths)))
            return int(
                np.argmax([primary_metric(training.labels, held_out) for held_out in scores])
            )

        return training.remember(self, "best", choose)

    def at(self, training: Training, index: int) -> State:
        """Return the regressions at one lambda of the path."""
        path = training.remember(self, "path", lambda: self._path(training))
        regressions = {name: path[name][index] for name in ("coef", "intercept")}
        return path | regressions | {"strength": np.array(self.strengths[index])}

    def _held_out_scores(self, training: Training, index: int) -> np.ndarray:
        return training.out_of_fold(lambda f: self.transform(self.at(f.training, index), f.batch))

    def _joined(self, batch: Batch) -> np.ndarray:
        joined = np.hstack([batch.output(channel) for channel in self.channels])
        return np.sign(joined) * np.sqrt(np.abs(joined)) if self.root else joined

    def _path(self, training: Training) -> State:
        joined = self._joined(training)
        mean, scale = np.zeros_like(joined[0]), np.ones_like(joined[0])
        if self.standardise:
            mean, scale = (
                joined.mean(axis=0),
                np.where(np.ptp(joined, axis=0), joined.std(axis=0), 1),
            )
        columns = np.ascontiguousarray(((joined - mean) / scale).T, np.float32)
        fits = [
            logistic_path(columns, marks > 0, self.importance(marks), self.strengths, self.l1_ratio)
            for marks in training.labels.matrix.T
        ]
        coef, intercept = (np.stack(parts, axis=1) for parts in zip(*fits, strict=True))
        return {"mean": mean, "scale": scale, "coef": coef, "intercept": intercept}

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        length = self.length_for(n_classes)
        return {
            "mean": ArraySpec((length,)),
            "scale": ArraySpec((length,)),
            "coef": ArraySpec((n_classes, length)),
            "intercept": ArraySpec((n_classes,)),
        }

    def fits_by_class(self, n_train: int) -> bool:
        """A user's subclass may fit in another way."""
        is_large = type(self) in (Logistic, Lrff) and n_train > (self.max_exact or np.inf)
        return is_large and self.l1_ratio < 1 and are_streamable(self.channels)


class Lrff(Logistic):
    """An SVM whose kernel is built from the regressions' outputs."""

    kernel: Literal["lrmk", "cpk", "icsk"] = Field(
        "lrmk", description="Eq. 7; or only its probabilities; or only its distances."
    )
    bias_in_distance: bool = Field(False, description="Whether the distance includes the bias.")
    probability: Literal["sigmoid", "softmax"] = Field(
        "softmax", description="Each class alone, or across the classes. Multi-label: sigmoid."
    )
    class_similarity: float = Field(
        0.0, ge=0, le=1, description="How far S(y, y') moves from the identity to a learned one."
    )
    C: Costs = Field((1.0,), description="The SVM's cost of errors, or a list to cross-validate.")

    @cached_property
    def regressions(self) -> Logistic:
        """The part that all kernels and costs share."""
        return Logistic(**{name: getattr(self, name) for name in Logistic.model_fields})

    def fit(self, training: Training) -> State:
        return self._fit(training, self.regressions.best_strength(training), self._cost(training))

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return self.scores(state, self.distances(state, batch))

    def scores(self, state: State, distances: np.ndarray) -> np.ndarray:
        return self.features(state, distances) @ state["planes"] + state["bias"]

    def _validated(self, training: Training) -> np.ndarray:
        return self._validate(training, self._cost(training))

    def choices(self, training: Training) -> dict[str, Any]:
        chosen = {"C": float(training.state(self)["C"])} if len(self.C) > 1 else {}
        return super().choices(training) | chosen

    def features(self, state: State, distances: np.ndarray) -> np.ndarray:
        """Return (images, classes) values f, for which the kernel is f S f'."""
        scores = distances + state["intercept"]
        if self.probability == "softmax" and not state["multilabel"]:
            probabilities = np.exp(scores - scores.max(axis=1, keepdims=True))
            probabilities /= probabilities.sum(axis=1, keepdims=True)
        else:
            probabilities = 0.5 + 0.5 * np.tanh(scores / 2)
        distances = scores if self.bias_in_distance else distances
        return {"lrmk": probabilities * distances, "cpk": probabilities, "icsk": distances}[
            self.kernel
        ]

    def _fit(self, training: Training, strength: int, cost: float) -> State:
        state = self.regressions.at(training, strength)
        return self.with_svm(state, self.distances(state, training), training.labels, cost)

    def with_svm(self, state: State, distances: np.ndarray, labels: Labels, cost: float) -> State:
        """Add to the regressions' state an SVM on their training images' distances."""
        state = state | {"multilabel": np.array(labels.multilabel)}
        features = self.features(state, distances)
        similarity = (1 - self.class_similarity) * np.eye(labels.n_classes)
        if self.class_similarity:
            similarity += self.class_similarity * learn_similarity(distances, labels)
        costs = np.full(len(labels), cost)
        if len(labels) > MAX_EXACT:
            root = np.linalg.cholesky(similarity + 1e-9 * np.eye(len(similarity)))
            weights, bias = fit_linear_svms(
                (features @ root).astype(np.float32).__getitem__, labels, costs
            )
            weights = root @ weights
        else:
            coefficients, bias = fit_svms(features @ similarity @ features.T, labels, costs)
            weights = similarity @ features.T @ coefficients
        return state | {
            "similarity": similarity,
            "planes": weights,
            "bias": bias,
            "C": np.array(cost),
        }

    def _validate(self, training: Training, cost: float) -> np.ndarray:
        strength = self.regressions.best_strength(training)

        def scores(fold: Fold) -> np.ndarray:
            return self.transform(self._fit(fold.training, strength, cost), fold.batch)

        return training.remember(self, f"C={cost}", lambda: training.out_of_fold(scores))

    def _cost(self, training: Training) -> float:
        if len(self.C) == 1:
            return self.C[0]
        return max(
            self.C, key=lambda c: primary_metric(training.labels, self._validate(training, c))
        )

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return super().state_specs(state, n_classes) | {
            "planes": ArraySpec((n_classes, n_classes)),
            "bias": ArraySpec((n_classes,)),
            "multilabel": ArraySpec(()),
        }


def learn_similarity(distances: np.ndarray, labels: Labels) -> np.ndarray:
    """Return S(y, y') of Eq. 6: a Gaussian kernel between the classes' mean distances.

    So it lies between 0 and 1, is 1 on the diagonal, and is positive semi-definite.
    """
    means = labels.positive.T @ distances / np.maximum(labels.positive.sum(axis=0), 1)[:, None]
    squared = np.square(means[:, None] - means).sum(axis=2)
    return np.exp(-2 * squared / (squared.mean() or 1))

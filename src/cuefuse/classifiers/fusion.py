"""Learned fusion: ridge regression over the channels, with weights fitted to its held-out error."""

from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from cuefuse.classifiers.balancing import balancing_offsets, can_be_held_out, is_unequal
from cuefuse.classifiers.kernels import Linear, are_streamable, vectors_of
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.classifiers.patch_scores import MOST_IMAGES
from cuefuse.classifiers.ridge import HeldOutRidge, WeightSearch, log_loss, squared_loss
from cuefuse.classifiers.svm import MAX_EXACT, Costs, StreamingSvm
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Channel, Classifier
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Fold, Training

# Above this score, or with fewer images in a usual class, class scores are not worth their fits.
_NOTHING_TO_GAIN, _FEWEST_A_CLASS = 0.99, 8
# Of a channel's mean square. Less variance than this is the rounding of its float16 values.
_LEAST_VARIANCE = 1e-6


class _Regression(NamedTuple):
    """A weight vector for each kernel and class, and the held-out scores if they were asked for."""

    weight_vectors: list[np.ndarray]
    bias: np.ndarray
    held_out: np.ndarray | None


class Fusion(Classifier):
    """A linear classifier that learns how much each channel counts.

    Vectors enter one ridge regression. Channels that give a score for each class, as
    `patch_scores` and `class_names` do, are added to its scores. All weights are fitted to the
    scores that each group of images gets when it is held out, which have a closed form.
    """

    inherited_settings = ("C", "balanced", "max_exact")

    channels: tuple[Channel, ...] = Field(
        min_length=1,
        description="Vectors or class scores. Kernels are approximated as linear ones.",
    )
    prior: tuple[PositiveFloat, ...] | None = Field(
        None, description="Each channel's weight before any image is seen; else 1 each."
    )
    C: Costs = Field(
        (10.0,), description="The cost of errors before any image is seen; of a list, its middle."
    )
    balanced: bool = Field(
        True, description="Weigh images and move scores so that every class counts the same."
    )
    skip_scores: bool = Field(
        True,
        description="Leave out `patch_scores` where the other channels score 99% without them, or "
        "a usual class has under 8 images.",
    )
    least_share: float = Field(
        0.01, ge=0, lt=1, description="Drop a channel that gets less of the score than this."
    )
    subsample: int = Field(1000, ge=2, description="The most images to fit the weights on.")
    max_exact: PositiveInt | None = Field(
        MAX_EXACT, description="With more training images, the regression is streamed from disk."
    )

    @model_validator(mode="after")
    def _can_be_fused(self) -> Self:
        if self.prior and len(self.prior) != len(self.channels):
            raise ValueError(f"a prior of {len(self.prior)} for {len(self.channels)} channels.")
        if self._are_scores.all():
            raise ValueError("at least one channel must give vectors, and not class scores.")
        return self

    @property
    def _are_scores(self) -> np.ndarray:
        return np.array([channel.gives_class_scores for channel in self.channels])

    @cached_property
    def _linear(self) -> StreamingSvm:
        """Once fitted, it is a linear SVM whose weight vectors pass class scores through."""
        return StreamingSvm(channels=self.channels)

    @property
    def _kernels(self) -> list[Linear]:
        return [each for each in self._linear.kernels if not each.input.gives_class_scores]

    def best_estimator(self, training: Training) -> Classifier:
        """Leave out the channels that are not worth their time, so that no model computes them."""
        if self.skip_scores and (rest := self._without_learned_scores(training)) is not self:
            return rest.best_estimator(training)
        # The jobs of a streamed fit must agree on the channels.
        if self.is_streamed(training):
            return self
        is_kept = self.weights(training)["shares"] >= self.least_share
        # `unknown` compares the first class token, and the regression needs some vectors.
        vectors = np.flatnonzero(~self._are_scores)
        is_kept[max(vectors, key=lambda n: self.channels[n].class_token_width > 0)] = True
        return self if is_kept.all() else self._only(is_kept).best_estimator(training)

    def _only(self, is_kept: np.ndarray) -> Self:
        prior = self.prior and list(compress(self.prior, is_kept))
        return self.replaced(channels=list(compress(self.channels, is_kept)), prior=prior)

    def _without_learned_scores(self, training: Training) -> Self:
        """Return the same step unless it has such scores, and they cannot help."""
        is_kept = np.array([not (c.gives_class_scores and c.learns) for c in self.channels])
        if is_kept.all():
            return self
        rest, labels = self._only(is_kept), training.labels
        sample = labels[labels.evenly_by_class(MOST_IMAGES)]
        if np.median(sample.positive.sum(axis=0)) < _FEWEST_A_CLASS or not training.groups.any():
            return rest
        if self.is_streamed(training):
            return self
        # On all of many images, this trial would take as long as the fit itself.
        trial = training.remember(self, "trial", lambda: training.sample(self.subsample))
        is_enough = primary_metric(trial.labels, rest.cross_validate(trial)) >= _NOTHING_TO_GAIN
        return rest if is_enough else self

    def fit(self, training: Training) -> State:
        chosen, n_classes = self.weights(training), training.labels.n_classes
        regression = self._regression(training, self._is_rebalanced(training))
        centres = chosen["weights"][self._are_scores] @ self._class_scores(training)[1]
        bias = regression.bias - centres + self._offsets(training)
        state, fitted = chosen | {"bias": bias}, iter(regression.weight_vectors)
        for index, channel in enumerate(self.channels):
            if channel.gives_class_scores:
                state[f"planes{index}"] = np.eye(
                    channel.length_for(n_classes), n_classes, dtype="f"
                )
            else:
                state[f"planes{index}"] = next(fitted)
        return state

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return self._linear.transform(state, batch)

    def channel_scores(self, state: State, batch: Batch) -> np.ndarray | None:
        return self._linear.channel_scores(state, batch)

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]] | None:
        return self._linear.attribute_to_inputs(state, batch, attribution)

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return self._linear.state_specs(state, n_classes)

    def cross_validate(self, training: Training) -> np.ndarray:
        training.check_groups()
        return self.fused(training, self._regression(training, True).held_out)

    def fused(self, training: Training, held_out: np.ndarray | None) -> np.ndarray:
        """Complete the regression's held-out scores with the class scores and the offsets."""
        return self._with_scores(training, held_out) + self._offsets(training)

    def cross_validation_share(self, training: Training) -> float:
        if self.is_streamed(training) or self._is_refitted_by_fold:
            return super().cross_validation_share(training)
        return 1 - 1 / (training.groups.max() + 1)

    def choices(self, training: Training) -> dict[str, Any]:
        if (best := self.best_estimator(training)) is not self:
            return best.choices(training)
        return {"shares": self.weights(training)["shares"].round(3).tolist()}

    def diagnostics(self, training: Training) -> dict[str, State]:
        steps = list(map(vectors_of, self.channels))
        about = {"steps": [step.key for step in steps], "meanings": [s.meaning for s in steps]}
        shares = {"shares": self.weights(training)["shares"]}
        return {"cues": shares | {name: np.array(texts) for name, texts in about.items()}}

    def fits_by_class(self, n_train: int) -> bool:
        return n_train > (self.max_exact or np.inf) and are_streamable(
            k.input for k in self._kernels
        )

    def is_streamed(self, training: Training) -> bool:
        return len(training.labels) > (self.max_exact or np.inf)

    def streamed_regression(self, training: Training) -> StreamingSvm:
        """Return the least-squares SVM that is the same regression."""
        chosen = self.weights(training)
        return StreamingSvm(
            channels=tuple(self._kernels),
            weights=tuple(chosen["weights"][~self._are_scores].tolist()),
            C=(float(chosen["C"]),),
            balanced=self.balanced,
            loss="squared",
        )

    def weights(self, training: Training) -> State:
        """Return the channels' `weights`, their `shares` of the score, and the ridge as 1 / `C`."""
        return training.remember(self, "weights", lambda: self._learned_weights(training))

    def _learned_weights(self, training: Training) -> State:
        rows, are_scores = training.labels.evenly_by_class(self.subsample), self._are_scores
        labels, groups = training.labels[rows], training.groups[rows]
        importance = self._importance(labels)
        variances = np.array([_variance(_vectors(k, training, rows)) for k in self._kernels])
        scores = self._class_scores(training)[0][:, rows]
        gains = np.array([_gain(each, labels, importance) for each in scores])
        prior = np.array(self.prior or np.ones(len(are_scores)))
        point = np.log([*prior[~are_scores], *prior[are_scores], 1 / np.median(self.C)])
        spreads = np.append(1, np.zeros(len(scores)))
        if (counted := importance * can_be_held_out(labels, groups)).any():
            trials = [
                (np.array([self._gram(k, training, rows, fold) for k in self._kernels]), held)
                for fold, held in self._trials(training, rows)
            ]
            search = WeightSearch(
                trials=[(grams / variances[:, None, None], held) for grams, held in trials],
                ready=scores * gains[:, None, None],
                targets=labels.matrix.astype(float),
                importance=importance,
                loss=squared_loss(labels) if labels.multilabel else log_loss(labels, counted),
            )
            point = search.most_probable(point)
            spreads = np.array([_contrasts(part, labels).std() for part in search.parts(point)])
        of_kernels, of_scores = np.split(np.exp(point[:-1]), [len(variances)])
        weights, shares = np.empty((2, len(are_scores)))
        weights[~are_scores], weights[are_scores] = of_kernels / variances, of_scores * gains
        shares[~are_scores] = (spreads[0] or 1) * of_kernels / of_kernels.sum()
        shares[are_scores] = spreads[1:]
        return {"weights": weights, "shares": shares / shares.sum(), "C": np.exp(-point[-1])}

    @property
    def _is_refitted_by_fold(self) -> bool:
        return any(kernel.input.varies_by_fold for kernel in self._kernels)

    def _trials(self, training: Training, rows: np.ndarray) -> list[tuple[Fold | None, np.ndarray]]:
        """Pair the groups to hold out with the fold whose steps have not seen their labels."""
        if not self._is_refitted_by_fold:
            return [(None, training.groups[rows])]
        held = ((fold, np.where(fold.is_held[rows], 0, -1)) for fold in training.folds)
        return [(fold, groups) for fold, groups in held if groups.any()]

    def _regression(self, training: Training, with_held_out: bool) -> _Regression:
        if self.is_streamed(training):
            svm = self.streamed_regression(training)
            state = training.state(svm)
            vectors = [state[f"planes{index}"] for index in range(len(svm.kernels))]
            held_out = svm.cross_validate(training) if with_held_out else None
            return _Regression(vectors, state["bias"], held_out)
        return training.remember(self, "regression", lambda: self._exact_regression(training))

    def _exact_regression(self, training: Training) -> _Regression:
        chosen, rows = self.weights(training), np.arange(len(training.labels))
        weighted = list(zip(chosen["weights"][~self._are_scores], self._kernels, strict=True))

        def solved(fold: Fold | None, groups: np.ndarray) -> HeldOutRidge:
            system = np.diag(1 / (chosen["C"] * self._importance(training.labels)))
            for weight, kernel in weighted:
                system += np.float32(weight) * self._gram(kernel, training, rows, fold)
            return HeldOutRidge(system, training.labels.matrix.astype(float), groups)

        whole, weight_vectors = solved(None, training.groups), []
        bias = whole.bias
        for weight, kernel in weighted:
            vectors = _vectors(kernel, training, rows)
            mean = vectors.mean(axis=0)
            weight_vectors.append((vectors - mean).T @ whole.coefficients.astype(np.float32))
            bias = bias - weight * mean.astype(float) @ weight_vectors[-1]
        if not training.groups.any():
            return _Regression(weight_vectors, bias, None)
        fits = (solved(f, groups) if f else whole for f, groups in self._trials(training, rows))
        return _Regression(weight_vectors, bias, np.sum([fit.scores for fit in fits], axis=0))

    def _gram(
        self, kernel: Linear, training: Training, rows: np.ndarray, fold: Fold | None
    ) -> np.ndarray:
        """About the mean, since a fixed camera's frames differ by less than float32 would keep."""

        def compute() -> np.ndarray:
            vectors = _vectors(kernel, training, rows, fold)
            centred = vectors - vectors.mean(axis=0)
            return centred @ centred.T

        # A small set's serves the search for the weights, and then the regression.
        is_reused = not fold and len(training.labels) <= self.subsample
        return training.remember(kernel, "centred gram", compute) if is_reused else compute()

    def _class_scores(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        """Return (cues, images, classes) scores, and the (cues, classes) that were taken off them.

        A step that learns gives held-out scores, with its own biases. Others are centred, since
        some names match every image better than others do.
        """
        channels = [channel for channel in self.channels if channel.gives_class_scores]
        scores = np.zeros((len(channels), *training.labels.matrix.shape))
        for index, channel in enumerate(channels):
            # Before corrections, the labels may have had other classes than the names are of.
            if (found := np.asarray(training.output(channel))).shape == scores.shape[1:]:
                scores[index] = found
        centres = self._importance(training.labels) @ scores / len(training.labels)
        centres[[channel.learns for channel in channels]] = 0
        return scores - centres[:, None], centres

    def _with_scores(self, training: Training, held_out: np.ndarray | None) -> np.ndarray:
        weights = self.weights(training)["weights"][self._are_scores]
        return held_out + np.tensordot(weights, self._class_scores(training)[0], 1)

    def _importance(self, labels: Labels) -> np.ndarray:
        return labels.balancing_weights() if self.balanced else np.ones(len(labels))

    def _is_rebalanced(self, training: Training) -> bool:
        return self.balanced and is_unequal(training.labels, training.groups)

    def _offsets(self, training: Training) -> np.ndarray | float:
        def compute() -> np.ndarray:
            scores = self._with_scores(training, self._regression(training, True).held_out)
            return balancing_offsets(scores, training.labels, training.groups)

        return training.remember(self, "offsets", compute) if self._is_rebalanced(training) else 0.0


def _vectors(
    kernel: Linear, training: Training, rows: np.ndarray, fold: Fold | None = None
) -> np.ndarray:
    """Return some training images' vectors; with a fold, from steps that were fitted without it."""
    if not (fold and kernel.input.varies_by_fold):
        return kernel.embed(training.output(kernel.input)[rows])
    both = np.vstack([fold.training.output(kernel.input), fold.batch.output(kernel.input)])
    return kernel.embed(both[np.argsort(np.append(fold.trained, fold.held))[rows]])


def _variance(vectors: np.ndarray) -> float:
    floor = _LEAST_VARIANCE * np.square(vectors).sum(axis=1).mean()
    return float(max(vectors.var(axis=0).sum(), floor)) or 1.0


def _contrasts(scores: np.ndarray, labels: Labels) -> np.ndarray:
    """Remove what no answer depends on: each class's mean, and with single labels each image's."""
    centred = scores - scores.mean(axis=0)
    return centred if labels.multilabel else centred - centred.mean(axis=1, keepdims=True)


def _gain(scores: np.ndarray, labels: Labels, importance: np.ndarray) -> float:
    """Return the factor that best turns class scores into the targets; 0 if they mislead."""
    scores, targets = _contrasts(scores, labels), _contrasts(labels.matrix, labels)
    agreement, power = (importance @ (scores * other).sum(axis=1) for other in (targets, scores))
    return float(max(agreement, 0) / (power or 1))

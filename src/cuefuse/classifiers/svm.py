"""The one-against-rest SVM over fused channels, with C and their weights cross-validated."""

from collections.abc import Iterable
from functools import cached_property, reduce
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from cuefuse.classifiers.balancing import balancing_offsets, is_unequal
from cuefuse.classifiers.kernels import Kernel, Linear, Rows, are_streamable, as_kernel, as_linear
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.graphs.tensor import row_blocks
from cuefuse.steps.names import type_name
from cuefuse.steps.roles import Channel, Classifier
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Fold, Training, held_out_topic

#: A Gram matrix of this many images takes 144 MB, and cross-validation holds several.
MAX_EXACT = 6000

IMAGES_TO_CHOOSE_ON = 2500
_MOST_FOLDS, _IMAGES_IN_ALL_FOLDS = 20, 15_000
_FRACTIONS = (0.5, 0.4, 0.6, 0.3, 0.7, 0.2, 0.8, 0.1, 0.9)
_FACTORS = (2.0, 0.5, 4.0, 0.25)

Costs = Annotated[
    tuple[PositiveFloat, ...],
    BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]),
    Field(min_length=1),
]


class Setting(NamedTuple):
    cost: float
    weights: tuple[float, ...]


class Svm(Classifier):
    """A one-against-rest SVM. With several channels it is late fusion."""

    version = 2

    channels: tuple[Channel, ...] = Field(min_length=1, description="Vectors or kernels to fuse.")
    C: Costs = Field((10.0,), description="The cost of errors, or a list to cross-validate.")
    weights: Literal["equal", "tuned"] | tuple[NonNegativeFloat, ...] = Field(
        "equal", description="1 each; cross-validated, with a mean of 1; or one for each channel."
    )
    tied: tuple[int, ...] | None = Field(
        None, description="Channels with the same number here share one tuned weight."
    )
    combine: Literal["sum", "mean", "product"] = Field(
        "sum", description="How kernels are fused. A sum equals joining the vectors."
    )
    balanced: bool = Field(
        True, description="Weigh images and move scores so that every class counts the same."
    )
    max_exact: PositiveInt | None = Field(
        MAX_EXACT, description="With more training images, kernels are approximated; `null` never."
    )
    loss: Literal["hinge", "squared"] = Field(
        "hinge", description="`squared` gives the least-squares SVM."
    )

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        for name, values in (("weights", self.weights), ("tied", self.tied)):
            if isinstance(values, tuple) and len(values) != len(self.channels):
                raise ValueError(f"{len(values)} {name} for {len(self.channels)} channels.")
        if not any(self.weights):
            raise ValueError("at least one of the weights must be above 0.")
        if self.combine == "product" and self.weights != "equal":
            raise ValueError("a product of kernels takes no weights.")
        return self

    @cached_property
    def kernels(self) -> tuple[Kernel, ...]:
        return tuple(map(as_kernel, self.channels))

    def fit(self, training: Training) -> State:
        setting = self._search(training)
        coefficients, bias = self._solve(training, setting)
        rows = np.flatnonzero(coefficients.any(axis=1))
        coefficients = coefficients[rows].astype(np.float32)
        state = {"C": np.array(setting.cost), "weights": np.array(setting.weights)}
        state |= {
            "bias": bias + self._offsets(training, setting),
            "rows": rows,
            "coefficients": coefficients,
        }
        for index, kernel in enumerate(self.kernels):
            support = training.output(kernel.input)[rows]
            if isinstance(kernel, Linear) and self.combine != "product":
                state[f"planes{index}"] = kernel.embed(support).T @ coefficients
            else:
                state[f"support{index}"] = support
        return state

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        if (parts := self.channel_scores(state, batch)) is not None:
            return parts.sum(axis=0) + state["bias"]
        grams = (
            kernel.gram(batch.output(kernel.input), state[f"support{index}"])
            for index, kernel in enumerate(self.kernels)
        )
        return reduce(np.multiply, grams) @ state["coefficients"].astype(float) + state["bias"]

    def channel_scores(self, state: State, batch: Batch) -> np.ndarray | None:
        if self.combine == "product":
            return None
        parts = []
        for index, (kernel, gain) in enumerate(zip(self.kernels, self._gains(state), strict=True)):
            vectors = batch.output(kernel.input)
            if isinstance(kernel, Linear):
                primal_weights = state[f"planes{index}"].astype(float)
                blocks = row_blocks(vectors, 128)
                parts.append(
                    gain
                    * np.concatenate([kernel.embed(block) @ primal_weights for block in blocks])
                )
            else:
                gram = kernel.gram(vectors, state[f"support{index}"])
                parts.append(gain * (gram @ state["coefficients"].astype(float)))
        return np.stack(parts)

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]] | None:
        """Here `attribution` picks a class, as a row of the identity matrix."""
        if self.combine == "product":
            return None
        parts: list[tuple[Step, Any]] = []
        for index, (kernel, gain) in enumerate(zip(self.kernels, self._gains(state), strict=True)):
            vector = batch.output(kernel.input)[0]
            if isinstance(kernel, Linear):
                values = kernel.embed(vector) * (state[f"planes{index}"] @ attribution)
                values = values.reshape(-1, len(vector)).sum(axis=0)
            else:
                terms = kernel.terms(vector, state[f"support{index}"])
                values = (state["coefficients"] @ attribution) @ terms
            parts.append((kernel.input, gain * values))
        return parts

    def cross_validate(self, training: Training) -> np.ndarray:
        return self._held_out_scores(training, self._search(training))

    def threshold_scores(self, training: Training) -> np.ndarray:
        """Use more folds where they are cheap, since three train on only two thirds."""
        if type(self) is not Svm or any(kernel.input.varies_by_fold for kernel in self.kernels):
            return self.cross_validate(training)
        setting, rows = self._search(training), np.arange(len(training.labels))
        n_folds = max(training.n_folds, min(_MOST_FOLDS, _IMAGES_IN_ALL_FOLDS // len(rows)))
        finer = Training(
            training.shared(rows), training.labels, training.groups, n_folds, training.seed
        )
        return self._inner_scores(finer, setting) + self._offsets(training, setting)

    def best_estimator(self, training: Training) -> Classifier:
        if len(training.labels) <= (self.max_exact or np.inf) or self.combine == "product":
            return self
        return StreamingSvm(**{name: getattr(self, name) for name in Svm.model_fields})

    def choices(self, training: Training) -> dict[str, Any]:
        state = training.state(self)
        chosen = {"C": float(state["C"])} if len(self.C) > 1 else {}
        if self.weights == "tuned" and len(self.channels) > 1:
            return chosen | {"weights": state["weights"].round(3).tolist()}
        return chosen

    def _gains(self, state: State) -> np.ndarray:
        return state["weights"] / (len(self.channels) if self.combine == "mean" else 1)

    def _fuse(self, grams: Iterable[np.ndarray], weights: tuple[float, ...]) -> np.ndarray:
        if self.combine == "product":
            return reduce(np.multiply, grams)
        gains = self._gains({"weights": np.array(weights)}).tolist()
        return reduce(np.add, map(np.multiply, gains, grams))

    def _solve(self, training: Training, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
        from cuefuse.classifiers.dual import fit_least_squares, fit_svms

        gram = self._fuse(map(training.gram, self.kernels), setting.weights)
        solve = fit_svms if self.loss == "hinge" else fit_least_squares
        return solve(gram, training.labels, self.costs(training, setting))

    def costs(self, training: Training, setting: Setting) -> np.ndarray:
        """Return each image's C."""
        labels = training.labels
        return setting.cost * (
            labels.balancing_weights() if self.balanced else np.ones(len(labels))
        )

    def is_rebalanced(self, training: Training) -> bool:
        return self.balanced and is_unequal(training.labels, training.groups)

    def _offsets(self, training: Training, setting: Setting) -> np.ndarray | float:
        if not self.is_rebalanced(training):
            return 0.0
        scores, labels = self._inner_scores(training, setting), training.labels
        return training.remember(
            self,
            f"offsets of {setting}",
            lambda: balancing_offsets(scores, labels, training.groups),
        )

    def _held_out_scores(self, training: Training, setting: Setting) -> np.ndarray:
        return self._inner_scores(training, setting) + self._offsets(training, setting)

    def _inner_scores(self, training: Training, setting: Setting) -> np.ndarray:
        """Return the inner folds' scores, before the offsets that balance the classes."""

        def scores(fold: Fold) -> np.ndarray:
            coefficients, bias = self._solve(fold.training, setting)
            gram = self._fuse(map(fold.held_gram, self.kernels), setting.weights)
            return gram @ coefficients + bias

        return training.remember(self, repr(setting), lambda: training.out_of_fold(scores))

    def _search(self, training: Training) -> Setting:
        """Choose C, then the weights. Of equally good settings the earliest wins."""

        def best(settings: list[Setting]) -> Setting:
            if len(settings) == 1:
                return settings[0]
            scores = (self._held_out_scores(training, setting) for setting in settings)
            return settings[int(np.argmax([primary_metric(training.labels, s) for s in scores]))]

        weights = self.weights if isinstance(self.weights, tuple) else (1.0,) * len(self.channels)
        chosen = best([Setting(cost, weights) for cost in self.C])
        ties = np.unique(self.tied or range(len(weights)), return_inverse=True)[1]
        if self.weights != "tuned" or ties.max() == 0:
            return chosen

        def scaled(raw: np.ndarray) -> Setting:
            return Setting(chosen.cost, tuple((raw / raw.mean()).round(6).tolist()))

        if ties.max() == 1:
            members = np.bincount(ties)[ties]
            return best([scaled(np.where(ties == 0, s, 1 - s) / members) for s in _FRACTIONS])
        for tie in range(ties.max() + 1):
            current = np.array(chosen.weights)
            changed = [scaled(np.where(ties == tie, f, 1) * current) for f in _FACTORS]
            chosen = best([chosen, *changed])
        return chosen

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        specs = {"bias": ArraySpec((n_classes,)), "weights": ArraySpec((len(self.kernels),))}
        for index, kernel in enumerate(self.kernels):
            length = kernel.length_for(n_classes)
            if isinstance(kernel, Linear) and self.combine != "product":
                n_features = length * len(kernel.embed(np.ones(1, np.float32)))
                specs[f"planes{index}"] = ArraySpec((n_features, n_classes))
            else:
                specs[f"support{index}"] = ArraySpec((len(state.get("coefficients", ())), length))
                specs["coefficients"] = ArraySpec((None, n_classes))
        return specs

    def fits_by_class(self, n_train: int) -> bool:
        is_large = n_train > (self.max_exact or np.inf) and self.combine != "product"
        is_built_in = type_name(self) in ("svm", "named_svm")
        return is_large and is_built_in and are_streamable(k.input for k in self.kernels)


class WeightedSvm(Svm):
    """An exact SVM. A class's images cost more to its SVM, by the root of how rare they are."""

    max_exact: None = Field(None, description="Kernels are never approximated.")
    loss: Literal["hinge"] = Field("hinge", description="The only one.")

    def costs(self, training: Training, setting: Setting) -> np.ndarray:
        marks = training.labels.matrix.T
        inside, outside = ((sign * marks > 0).sum(axis=1, keepdims=True) for sign in (1, -1))
        weights = np.where(marks > 0, np.sqrt(outside / np.maximum(inside, 1)), 1)
        return super().costs(training, setting) * weights


class LeakingSvm(Svm):
    """An SVM whose dictionaries and compressors are those of the first split, in every split.

    They have then seen test images and their labels. Its scores are marked, and give no verdict.
    """

    reuses_first_split = True


class StreamingSvm(Svm):
    """What `svm` becomes above `max_exact` images. Memory and time grow linearly with them."""

    @cached_property
    def kernels(self) -> tuple[Linear, ...]:
        return tuple(as_linear(as_kernel(channel)) for channel in self.channels)

    def best_estimator(self, training: Training) -> Classifier:
        return self

    def fit(self, training: Training) -> State:
        return self.balanced_state(training, self._fit(training, self.setting(training)))

    def balanced_state(self, training: Training, state: State) -> State:
        return state | {"bias": state["bias"] + self._offsets(training, self.setting(training))}

    def cross_validate(self, training: Training) -> np.ndarray:
        return self._held_out_scores(training, self.setting(training))

    def _inner_scores(self, training: Training, setting: Setting) -> np.ndarray:
        def scores(fold: Fold) -> np.ndarray:
            return self.transform(self._fit(fold.training, setting), fold.batch)

        return training.remember(self, held_out_topic(1), lambda: training.out_of_fold(scores))

    def setting(self, training: Training) -> Setting:
        """Choose with exact kernels on a sample, since each trial on all would be a whole fit."""
        exact = Svm(**{name: getattr(self, name) for name in Svm.model_fields})
        return training.remember(
            self, "setting", lambda: exact._search(training.sample(IMAGES_TO_CHOOSE_ON))
        )

    def features(self, training: Training, setting: Setting) -> Rows:
        """Return what gives rows of the weighed channels, side by side."""
        vectors = [training.output(kernel.input) for kernel in self.kernels]
        spans = self._spans(training, setting)

        def joined(rows: np.ndarray) -> np.ndarray:
            block = np.empty((len(rows), spans[-1][0].stop), np.float32)
            for kernel, values, (span, scale) in zip(self.kernels, vectors, spans, strict=True):
                np.multiply(kernel.embed(values[rows]), scale, out=block[:, span])
            return block

        return joined

    def as_state(
        self, training: Training, setting: Setting, weights: np.ndarray, bias: np.ndarray
    ) -> State:
        """`weights` are those of `features`."""
        state = {"C": np.array(setting.cost), "weights": np.array(setting.weights), "bias": bias}
        spans = enumerate(self._spans(training, setting))
        return state | {f"planes{n}": weights[span] / (scale or 1) for n, (span, scale) in spans}

    def _spans(self, training: Training, setting: Setting) -> list[tuple[slice, float]]:
        first = np.arange(1)
        lengths = [k.embed(training.output(k.input)[first]).shape[1] for k in self.kernels]
        ends = np.cumsum([0, *lengths]).tolist()
        scales = np.sqrt(self._gains({"weights": np.array(setting.weights)})).tolist()
        return list(zip(map(slice, ends, ends[1:]), scales, strict=True))

    def _fit(self, training: Training, setting: Setting) -> State:
        from cuefuse.classifiers.linear import fit_linear_svms

        features, costs = self.features(training, setting), self.costs(training, setting)
        weights, bias = fit_linear_svms(features, training.labels, costs, self.loss == "squared")
        return self.as_state(training, setting, weights, bias)

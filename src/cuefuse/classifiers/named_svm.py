"""An SVM that also listens to the classes' names, as far as cross-validation finds them useful."""

from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from cuefuse.classifiers.choice import clearly_best, held_out_losses
from cuefuse.classifiers.svm import Svm
from cuefuse.steps.roles import Vectors
from cuefuse.steps.step import ArraySpec, State, Step
from cuefuse.steps.training import Batch, Training


class NamedSvm(Svm):
    """An SVM plus a weight times each class's match with its name. Above `max_exact`, an `svm`."""

    names: Vectors = Field(description="A value for each class, as `class_names` gives.")
    name_weights: tuple[PositiveFloat, ...] = Field(
        (2.5, 5.0, 10.0, 20.0),
        min_length=1,
        description="To try. If none clearly helps, the weight is 0.",
    )

    combine: Literal["sum", "mean"] = Field("sum", description="How kernels are fused.")

    def fit(self, training: Training) -> State:
        state, weight = super().fit(training), self._name_weight(training)
        # Some names match every image better than others do.
        usual = self._matches(training, len(state["bias"])).mean(axis=0)
        return state | {"name_weight": np.array(weight), "bias": state["bias"] - weight * usual}

    def channel_scores(self, state: State, batch: Batch) -> np.ndarray | None:
        if (parts := super().channel_scores(state, batch)) is None:
            return None
        return np.stack([*parts, state["name_weight"] * self._matches(batch, len(state["bias"]))])

    def attribute_to_inputs(
        self, state: State, batch: Batch, attribution: Any
    ) -> list[tuple[Step, Any]] | None:
        part = state["name_weight"] * self._matches(batch, len(attribution))[0] * attribution
        return [*(super().attribute_to_inputs(state, batch, attribution) or []), (self.names, part)]

    def cross_validate(self, training: Training) -> np.ndarray:
        return self._with_names(training, self._name_weight(training))

    def choices(self, training: Training) -> dict[str, Any]:
        return super().choices(training) | {"name_weight": self._name_weight(training)}

    def _name_weight(self, training: Training) -> float:
        def choose() -> float:
            weights = (0.0, *self.name_weights)
            scores = [self._with_names(training, weight) for weight in weights]
            return weights[clearly_best(held_out_losses(scores, training), training.groups, 1)]

        return training.remember(self, "name weight", choose)

    def _with_names(self, training: Training, weight: float) -> np.ndarray:
        matches = self._matches(training, training.labels.n_classes)
        return super().cross_validate(training) + weight * (matches - matches.mean(axis=0))

    def _matches(self, batch: Batch, n_classes: int) -> np.ndarray:
        matches = batch.output(self.names)[:].astype(float)
        # Before corrections, the labels may have had other classes than the names are of.
        return matches if matches.shape[1] == n_classes else np.zeros((len(matches), n_classes))

    def state_specs(self, state: State, n_classes: int) -> dict[str, ArraySpec]:
        return super().state_specs(state, n_classes) | {"name_weight": ArraySpec(())}

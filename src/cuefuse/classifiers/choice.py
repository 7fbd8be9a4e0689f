"""Choosing among whole classifiers by cross-validation: any setting of any step."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from cuefuse.classifiers.metrics import primary_metric
from cuefuse.core.roles import Classifier
from cuefuse.core.step import State
from cuefuse.core.training import Batch, Training


class Choice(Classifier):
    """The best of several classifiers. An experiment's `choose` writes this step for you."""

    options: tuple[Classifier, ...] = Field(min_length=1, description="The candidates.")
    names: tuple[str, ...] = Field(description="What to call each in the results.")
    tolerance: NonNegativeFloat | None = Field(
        None, description="Take the shortest vector that loses at most this many points."
    )
    against: Classifier | None = Field(
        None, description="What the loss is counted from; the best option if left out."
    )
    subsample: PositiveInt | None = Field(
        None, description="Compare on about this many training images."
    )

    @model_validator(mode="after")
    def _one_name_each(self) -> Self:
        if len(self.names) != len(self.options):
            raise ValueError(f"{len(self.names)} names for {len(self.options)} options.")
        return self

    def length_for(self, n_classes: int) -> int:
        return max(option.length_for(n_classes) for option in self.options)

    def fit(self, training: Training) -> State:
        trial = training.sample(self.subsample) if self.subsample else training

        def points(classifier: Classifier) -> float:
            return 100 * primary_metric(
                trial.labels, classifier.best_estimator(trial).cross_validate(trial)
            )

        scores = np.array([points(option) for option in self.options])
        chosen = int(scores.argmax())
        if self.tolerance is not None:
            reference = points(self.against) if self.against else scores.max()
            enough = np.flatnonzero(scores >= reference - self.tolerance - 1e-9).tolist()
            lengths = [option.length_for(trial.labels.n_classes) for option in self.options]
            chosen = min(enough, key=lengths.__getitem__, default=chosen)
        return {"chosen": np.array(chosen), "points": scores}

    def best_estimator(self, training: Training) -> Classifier:
        return self.options[int(training.state(self)["chosen"])].best_estimator(training)

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return batch.output(self.options[int(state["chosen"])])

    def cross_validate(self, training: Training) -> np.ndarray:
        return self.best_estimator(training).cross_validate(training)

    def choices(self, training: Training) -> dict[str, Any]:
        return {"chosen": self.names[int(training.state(self)["chosen"])]}

"""Choosing among whole classifiers by cross-validation: any setting of any step."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from cuefuse.classifiers.metrics import leading_score
from cuefuse.labels import deal_folds
from cuefuse.steps import Classifier, State
from cuefuse.training import Batch, Training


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

    @property
    def length(self) -> int:
        return max(option.length for option in self.options)

    def fit(self, training: Training) -> State:
        trial = self._trial(training)

        def points(classifier: Classifier) -> float:
            return 100 * leading_score(trial.labels, classifier.validate(trial))

        scores = np.array([points(option) for option in self.options])
        chosen = int(scores.argmax())
        if self.tolerance is not None:
            reference = points(self.against) if self.against else scores.max()
            enough = np.flatnonzero(scores >= reference - self.tolerance - 1e-9)
            chosen = min(enough, key=lambda index: self.options[index].length, default=chosen)
        return {"chosen": np.array(chosen), "points": scores}

    def _trial(self, training: Training) -> Training:
        parts = round(len(training.labels) / (self.subsample or np.inf))
        if parts < 2:
            return training
        order = np.random.default_rng(training.seed).permutation(training.groups.max() + 1)
        part_of = deal_folds(training.labels, training.groups, order, parts)
        return training.subset(np.flatnonzero(part_of == 0))

    def settled(self, training: Training) -> Classifier:
        return self.options[int(training.state(self)["chosen"])].settled(training)

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return batch.output(self.options[int(state["chosen"])])

    def validate(self, training: Training) -> np.ndarray:
        return self.settled(training).validate(training)

    def choices(self, state: State) -> dict[str, Any]:
        return {"chosen": self.names[int(state["chosen"])]}

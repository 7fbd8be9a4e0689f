"""Choosing among whole classifiers by cross-validation: any setting of any step."""

from typing import Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from cuefuse.classifiers.calibration import log_losses
from cuefuse.classifiers.metrics import primary_metric
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import State
from cuefuse.steps.training import Batch, Training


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

    def choice_state(self, training: Training) -> State:
        return training.state(self)

    def transform(self, state: State, batch: Batch) -> np.ndarray:
        return batch.output(self.options[int(state["chosen"])])

    def cross_validate(self, training: Training) -> np.ndarray:
        return self.best_estimator(training).cross_validate(training)

    def choices(self, training: Training) -> dict[str, Any]:
        return {"chosen": self.names[int(training.state(self)["chosen"])]}

    @property
    def fits_own_inputs(self) -> bool:
        return bool(self.subsample)

    def fits_by_class(self, n_train: int) -> bool:
        are_linear = (not isinstance(o, Choice) and o.fits_by_class(n_train) for o in self.options)
        return bool(self.subsample) and not self.against and all(are_linear)


class CautiousChoice(Choice):
    """The first option, unless another is clearly better. An experiment's `among` writes this step.

    Accuracy moves in steps of a whole image, so options are compared by their log loss. Of those
    that beat the first by more than a margin, the best is taken.
    If the first makes no mistake, no other is tried.
    """

    options: tuple[Classifier, ...] = Field(min_length=2, description="The safest comes first.")
    margin: NonNegativeFloat = Field(2.0, description="In standard errors.")

    @model_validator(mode="after")
    def _no_tolerance(self) -> Self:
        if self.tolerance is not None or self.against:
            raise ValueError("a cautious choice takes no tolerance.")
        return self

    def fit(self, training: Training) -> State:
        trial = training.sample(self.subsample) if self.subsample else training
        held_out = [self.options[0].best_estimator(trial).cross_validate(trial)]
        if primary_metric(trial.labels, held_out[0]) < 1:
            held_out += [
                each.best_estimator(trial).cross_validate(trial) for each in self.options[1:]
            ]
        losses = held_out_losses(held_out, trial)
        return {
            "chosen": np.array(clearly_best(losses, trial.groups, self.margin)),
            "points": 100 * np.array([primary_metric(trial.labels, s) for s in held_out]),
            "losses": losses.mean(axis=1),
            "images": np.array(len(trial.labels)),
        }

    def choices(self, training: Training) -> dict[str, Any]:
        state = training.state(self)
        chosen = int(state["chosen"])
        images = f"in cross-validation on {state['images']} training images."
        if len(state["losses"]) == 1:
            reason = f"{self.names[0]} is the default, and made no mistake {images}"
            return super().choices(training) | {"reason": reason}
        rival = 0 if chosen else int(state["losses"][1:].argmin()) + 1

        def measured(index: int) -> str:
            return f"{state['points'][index]:.1f}%, log loss {state['losses'][index]:.3f}"

        clearly = "clearly " if self.margin else ""
        if chosen:
            verdict = f"{clearly}beat the default, {self.names[0]}"
        else:
            verdict = f"is the default, and was not {clearly}beaten by {self.names[rival]}"
        reason = (
            f"{self.names[chosen]} ({measured(chosen)}) {verdict} ({measured(rival)}), {images}"
        )
        return super().choices(training) | {"reason": reason}


def held_out_losses(scores: list[np.ndarray], training: Training) -> np.ndarray:
    """Return (options, images) log losses, in which every class counts the same."""
    losses = np.array([log_losses(each, training.labels) for each in scores])
    return losses * training.labels.balancing_weights()


def clearly_best(losses: np.ndarray, groups: np.ndarray, n_errors: float) -> int:
    """Return the best option that beats the first by so many standard errors, or else 0."""
    # Images of a group err together, so groups are what is counted.
    gains = np.array([np.bincount(groups, losses[0] - loss) for loss in losses])
    errors = gains.std(axis=1, ddof=1) / np.sqrt(gains.shape[1])
    return int(np.where(gains.mean(axis=1) > n_errors * errors, gains.mean(axis=1), 0).argmax())

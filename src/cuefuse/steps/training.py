"""Fitting a graph of steps to training images, and applying it to others.

A step sees labels only through a `Training`, and a fold is a `Training` of its own. So whatever
learns is fitted again in every fold, and no step has to arrange that itself.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from cuefuse.errors import InputError
from cuefuse.steps.labels import Labels, assign_folds
from cuefuse.steps.step import State, Step

Result = TypeVar("Result")
#: Gives a step's result for all images concerned, or None if it has to be computed.
Source = Callable[[Step], Any]
#: Gives the state that a step already learned from a training set (fold 0) or from all but its
#: fold 1, 2, ...; or None if it has to be fitted.
Fitted = Callable[[Step, int], State | None]
#: The learning curve trains on these parts of each inner fold's other images.
CURVE_DIVISORS = (8, 4, 2)


def held_out_topic(divisor: int) -> str:
    """Name the inner folds' scores after training on such a part, for `remember` and `keep`."""
    return f"held out, of 1/{divisor}"


class _Fittable(Protocol):
    """What is asked here of a `SetStep`."""

    def fit(self, training: Training) -> State: ...
    def transform(self, state: State, batch: Batch) -> Any: ...
    def transform_training(self, state: State, training: Training) -> Any: ...


class Kernel(Protocol):
    @property
    def key(self) -> str: ...
    @property
    def input(self) -> Step: ...
    def gram(self, left: np.ndarray, right: np.ndarray | None = None) -> np.ndarray: ...


class Batch:
    """Images passing through fitted steps."""

    def __init__(self, source: Source, states: Callable[[Step], State]) -> None:
        self._source, self._states = source, states
        self._memory: dict[tuple[str, str], Any] = {}

    def remember(self, step: Step | Kernel, topic: str, compute: Callable[[], Result]) -> Result:
        if (step.key, topic) not in self._memory:
            self._memory[step.key, topic] = compute()
        return self._memory[step.key, topic]

    def keep(self, step: Step, topic: str, result: Any) -> None:
        """Take over what another job computed."""
        self._memory[step.key, topic] = result

    def state(self, step: Step) -> State:
        return self._states(step)

    def output(self, step: Step) -> Any:
        """Return a step's result for these images: an array with a row each, or lists."""
        return self.remember(step, "output", lambda: self._find(step))

    def _find(self, step: Step) -> Any:
        given = self._source(step)
        return self._compute(step) if given is None else given

    def _compute(self, step: Step) -> Any:
        return cast(_Fittable, step).transform(self.state(step), self)


class Training(Batch):
    """Labelled images, to which steps are fitted when first asked for."""

    def __init__(
        self,
        source: Source,
        labels: Labels,
        groups: np.ndarray,
        n_folds: int = 3,
        seed: int = 0,
        fitted: Fitted = lambda step, fold: None,
    ) -> None:
        super().__init__(source, lambda step: self.remember(step, "state", lambda: self._fit(step)))
        self.labels, self.n_folds, self.seed, self.fitted = labels, n_folds, seed, fitted
        self.groups = np.unique(groups, return_inverse=True)[1]
        #: The processor time that fitting each step took, with any inputs that it had to wait for.
        self.seconds: dict[str, float] = {}

    def _fit(self, step: Step) -> State:
        if (state := self.fitted(step, 0)) is not None:
            return state
        started = time.process_time()
        state = cast(_Fittable, step).fit(self)
        self.seconds[step.key] = time.process_time() - started
        return state

    def _compute(self, step: Step) -> Any:
        return cast(_Fittable, step).transform_training(self.state(step), self)

    def gram(self, kernel: Kernel) -> np.ndarray:
        def compute() -> np.ndarray:
            return kernel.gram(np.asarray(self.output(kernel.input)))

        return self.remember(kernel, "gram", compute)

    def sample(self, count: int) -> Training:
        """Return about `count` of the images, stratified and with groups whole."""
        parts = round(len(self.labels) / count)
        return _Subset(self, np.flatnonzero(self._assign(parts) == 0)) if parts > 1 else self

    def _assign(self, n_parts: int) -> np.ndarray:
        order = np.random.default_rng(self.seed).permutation(self.groups.max() + 1)
        return assign_folds(self.labels, self.groups, order, n_parts)

    def shared(self, rows: np.ndarray) -> Source:
        """Give some rows of the results that no label has touched."""
        return lambda step: None if step.varies_by_fold else self.output(step)[rows]

    def check_groups(self) -> None:
        if self.groups.max() == 0:
            raise InputError("Cross-validation needs training images of at least 2 groups.")

    @cached_property
    def folds(self) -> list[Fold]:
        self.check_groups()
        fold_of = self._assign(self.n_folds)
        return [Fold(self, fold_of == fold, n) for n, fold in enumerate(np.unique(fold_of), 1)]

    @property
    def fold_numbers(self) -> np.ndarray:
        """The fold that holds each image out."""
        return np.sum([fold.number * fold.is_held for fold in self.folds], axis=0)

    def out_of_fold(self, scores: Callable[[Fold], np.ndarray]) -> np.ndarray:
        """Collect each fold's scores of the images that it holds out."""
        pooled = np.empty(self.labels.matrix.shape)
        for fold in self.folds:
            pooled[fold.held] = scores(fold)
        return pooled


class _Rows(Batch):
    """Some of a training set's images. Its results' rows are copied when needed, and never held."""

    def output(self, step: Step) -> Any:
        return super().output(step) if step.varies_by_fold else self._source(step)


class _Subset(_Rows, Training):
    def __init__(self, parent: Training, rows: np.ndarray, fold: int | None = None) -> None:
        def fitted(step: Step, inner_fold: int) -> State | None:
            return parent.fitted(step, fold) if fold and not inner_fold else None

        labels, groups = parent.labels[rows], parent.groups[rows]
        super().__init__(parent.shared(rows), labels, groups, parent.n_folds, parent.seed, fitted)
        self._parent, self._rows, self._is_fold = parent, rows, fold is not None

    def gram(self, kernel: Kernel) -> np.ndarray:
        # A small sample is not worth the Gram matrix of all the images.
        if kernel.input.varies_by_fold or not self._is_fold:
            return super().gram(kernel)
        whole = self._parent.gram(kernel)
        return self.remember(kernel, "gram", lambda: whole[np.ix_(self._rows, self._rows)])


@dataclass
class Fold:
    """A training set less the images marked in `is_held`."""

    parent: Training
    is_held: np.ndarray
    number: int

    def __post_init__(self) -> None:
        self.held, self.trained = np.flatnonzero(self.is_held), np.flatnonzero(~self.is_held)
        self.training = _Subset(self.parent, self.trained, self.number)

    @cached_property
    def batch(self) -> Batch:
        """The held-out images, under steps fitted without them."""
        return _Rows(self.parent.shared(self.held), self.training.state)

    def held_gram(self, kernel: Kernel) -> np.ndarray:
        """Return the kernel between the held-out images and the others."""

        def compute() -> np.ndarray:
            if kernel.input.varies_by_fold:
                held, trained = self.batch.output(kernel.input), self.training.output(kernel.input)
                return kernel.gram(held, trained)
            return self.parent.gram(kernel)[np.ix_(self.held, self.trained)]

        return self.batch.remember(kernel, "gram", compute)

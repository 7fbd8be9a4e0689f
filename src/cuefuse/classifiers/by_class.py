"""One-vs-rest linear fits, split across jobs. Their vectors stay on disk."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cuefuse.classifiers.balancing import balancing_offsets
from cuefuse.classifiers.fusion import Fusion
from cuefuse.classifiers.kernels import Rows
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.classifiers.lrff import Logistic, Lrff
from cuefuse.classifiers.streamed_logistic import fit_streamed_logistic
from cuefuse.classifiers.svm import IMAGES_TO_CHOOSE_ON, Setting, StreamingSvm
from cuefuse.steps.labels import Labels
from cuefuse.steps.roles import Classifier
from cuefuse.steps.step import State
from cuefuse.steps.training import Batch, Fold, Training, held_out_topic

_ROWS = 256
#: Each image's scores from the inner folds, by the divisor of the part that those trained on.
HeldOut = dict[int, np.ndarray]


class ByClass(Protocol):
    def choose(self) -> State:
        """Return the settings, from a sample of the images. The other methods are given them."""

    def features(self, chosen: State) -> Rows: ...

    def solve(self, chosen: State, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        """Return (values, columns) weights and their biases. A label of 0 leaves an image out."""

    def assemble(
        self, chosen: State, weights: np.ndarray, bias: np.ndarray, held_out: HeldOut
    ) -> None:
        """Give the training set the classifier's state, and its held-out scores."""


def by_class(classifier: Classifier, training: Training) -> ByClass:
    best = classifier.best_estimator(training)
    if isinstance(best, Logistic):
        return _Regressions(best, training)
    if isinstance(best, Fusion):
        return _Fused(best, training)
    assert isinstance(best, StreamingSvm)
    return _Svms(best, training)


@dataclass(frozen=True)
class _Svms:
    svm: StreamingSvm
    training: Training

    def choose(self) -> State:
        setting = self.svm.setting(self.training)
        return {"C": np.array(setting.cost), "weights": np.array(setting.weights)}

    def features(self, chosen: State) -> Rows:
        return self.svm.features(self.training, self._setting(chosen))

    def solve(self, chosen: State, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        costs = self.svm.costs(self.training, self._setting(chosen))
        return fit_linear_svms(self.features(chosen), labels, costs, self.svm.loss == "squared")

    def assemble(
        self, chosen: State, weights: np.ndarray, bias: np.ndarray, held_out: HeldOut
    ) -> None:
        svm, training = self.svm, self.training
        training.keep(svm, "setting", setting := self._setting(chosen))
        for divisor, scores in held_out.items():
            # The learning curve's parts are balanced here, and the whole by the SVM itself.
            if divisor > 1 and svm.is_rebalanced(training):
                scores += balancing_offsets(scores, training.labels, training.groups)
            training.keep(svm, held_out_topic(divisor), scores)
        state = svm.as_state(training, setting, weights, bias)
        training.keep(svm, "state", svm.balanced_state(training, state))

    @staticmethod
    def _setting(chosen: State) -> Setting:
        return Setting(float(chosen["C"]), tuple(chosen["weights"].tolist()))


@dataclass(frozen=True)
class _Fused:
    """The fusion's weights are chosen on a sample. Its regression is then a least-squares SVM."""

    fusion: Fusion
    training: Training

    def choose(self) -> State:
        return self.fusion.weights(self.training)

    def features(self, chosen: State) -> Rows:
        svms, setting = self._svms(chosen)
        return svms.features(setting)

    def solve(self, chosen: State, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        svms, setting = self._svms(chosen)
        return svms.solve(setting, labels)

    def assemble(
        self, chosen: State, weights: np.ndarray, bias: np.ndarray, held_out: HeldOut
    ) -> None:
        svms, setting = self._svms(chosen)
        svms.assemble(setting, weights, bias, held_out)
        for divisor in held_out.keys() - {1}:
            scores = self.fusion.fused(self.training, held_out[divisor])
            self.training.keep(self.fusion, held_out_topic(divisor), scores)

    def _svms(self, chosen: State) -> tuple[_Svms, State]:
        self.training.keep(self.fusion, "weights", chosen)
        svm = self.fusion.streamed_regression(self.training)
        return _Svms(svm, self.training), {"C": chosen["C"], "weights": np.array(svm.weights)}


@dataclass(frozen=True)
class _Regressions:
    step: Logistic
    training: Training

    def choose(self) -> State:
        state = self.training.sample(IMAGES_TO_CHOOSE_ON).state(self.step)
        return {name: state[name] for name in ("mean", "scale", "strength", "C") if name in state}

    def features(self, chosen: State) -> Rows:
        def prepared(rows: np.ndarray) -> np.ndarray:
            return self.step.prepared(
                chosen, Batch(self.training.shared(rows), self.training.state)
            )

        return prepared

    def solve(self, chosen: State, labels: Labels) -> tuple[np.ndarray, np.ndarray]:
        importance = np.column_stack([self.step.importance(marks) for marks in labels.matrix.T])
        penalty = float(chosen["strength"]), self.step.l1_ratio
        return fit_streamed_logistic(self.features(chosen), labels.matrix, importance, *penalty)

    def assemble(
        self, chosen: State, weights: np.ndarray, bias: np.ndarray, held_out: HeldOut
    ) -> None:
        step, training = self.step, self.training
        state = chosen | {"coef": weights.T.astype(float), "intercept": bias}
        if isinstance(step, Lrff):
            blocks = np.array_split(
                np.arange(len(training.labels)), len(training.labels) // _ROWS + 1
            )
            distances = np.concatenate([self.features(chosen)(rows) @ weights for rows in blocks])
            held_out = {n: self._stacked(step, state, each - bias) for n, each in held_out.items()}
            state = step.with_svm(state, distances, training.labels, float(chosen["C"]))
        training.keep(step, "state", state)
        for divisor, scores in held_out.items():
            training.keep(step, held_out_topic(divisor), scores)

    def _stacked(self, step: Lrff, state: State, distances: np.ndarray) -> np.ndarray:
        """Pass held-out regressions' results through an SVM that each fold fits anew."""

        def scores(fold: Fold) -> np.ndarray:
            fitted = step.with_svm(
                state, distances[fold.trained], fold.training.labels, float(state["C"])
            )
            return step.scores(fitted, distances[fold.held])

        return self.training.out_of_fold(scores)

"""LRFF as a scikit-learn classifier."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cuefuse.classifiers.lrff import AS_PRINTED, Lrff
from cuefuse.steps.roles import Vectors
from cuefuse.steps.targets import encode_targets
from cuefuse.steps.training import Batch, Source, Training
from cuefuse.steps.validation import validated


class _Given(Vectors):
    """Stands for the X that the caller passes."""

    width: int

    @property
    def length(self) -> int:
        return self.width


def _source(X: np.ndarray) -> Source:
    return lambda step: X if isinstance(step, _Given) else None


class LRFFClassifier(ClassifierMixin, BaseEstimator):
    """Logistic-regression feature fusion (Fernando et al. 2012).

    Fits one sparse logistic regression for each class to the cues' joined histograms, and then an
    SVM whose kernel is built from the regressions' probabilities and distances. The defaults are
    the improved form; `as_printed()` gives the paper's.

    Parameters
    ----------
    kernel : {"lrmk", "cpk", "icsk"}
        Eq. 7; or only its probabilities; or only its distances.
    root, standardise : bool
        Take square roots of X; then give each column mean 0 and deviation 1.
    l1_ratio : float in (0, 1]
        The L1 share of the elastic net. Higher leaves fewer weights.
    strengths : sequence of float
        Lambdas to cross-validate, as fractions of the one that zeroes every weight.
    balanced : bool
        Let a class weigh as much as all the rest in its regression.
    bias_in_distance : bool
    probability : {"softmax", "sigmoid"}
    class_similarity : float in [0, 1]
        How far S(y, y') of Eq. 6 moves from the identity to a learned, positive semi-definite one.
    C : float or sequence of float
        The SVM's cost of errors; several are cross-validated.
    cv : int
        Number of stratified folds.
    random_state : int, RandomState or None
        Seeds the folds.

    Attributes
    ----------
    classes_ : array of shape (classes,)
    coef_ : array of shape (classes, features)
        The regressions' weights, on the rooted and standardised features if those are on.
    intercept_ : array of shape (classes,)
    strength_, C_ : float
        What cross-validation chose.
    class_similarity_ : array of shape (classes, classes)
    """

    def __init__(
        self,
        *,
        kernel: str = "lrmk",
        root: bool = True,
        standardise: bool = True,
        l1_ratio: float = 0.05,
        strengths: Sequence[float] = (0.3, 0.1, 0.03, 0.01, 0.003),
        balanced: bool = False,
        bias_in_distance: bool = False,
        probability: str = "softmax",
        class_similarity: float = 0.0,
        C: float | Sequence[float] = 1.0,
        cv: int = 3,
        random_state: Any = 0,
    ) -> None:
        self.kernel = kernel
        self.root = root
        self.standardise = standardise
        self.l1_ratio = l1_ratio
        self.strengths = strengths
        self.balanced = balanced
        self.bias_in_distance = bias_in_distance
        self.probability = probability
        self.class_similarity = class_similarity
        self.C = C
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def as_printed(cls, **parameters: Any) -> Self:
        """Return the classifier of the paper's Eq. 4 and Eq. 7."""
        return cls(**AS_PRINTED | parameters)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit to a class for each row, or to an indicator matrix. Folds keep `groups` whole."""
        vectors, targets = validate_data(self, X, y, dtype=np.float64, multi_output=True)
        self.classes_, labels = encode_targets(targets)
        if len(self.classes_) < 2 or self.cv < 2:
            raise ValueError(
                f"Needs 2 classes and 2 folds; got {len(self.classes_)} class(es), cv={self.cv}."
            )
        settings = {
            name: value for name, value in self.get_params().items() if name in Lrff.model_fields
        }
        self._step = validated(Lrff, settings | {"channels": [_Given(width=vectors.shape[1])]})
        seed = check_random_state(self.random_state).randint(2**31)
        groups = np.arange(len(vectors)) if groups is None else np.asarray(groups)
        self._state = Training(_source(vectors), labels, groups, self.cv, seed).state(self._step)
        self.coef_, self.intercept_ = self._state["coef"], self._state["intercept"]
        self.strength_, self.C_ = float(self._state["strength"]), float(self._state["C"])
        self.class_similarity_ = self._state["similarity"]
        return self

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return (n, classes) scores; for two classes, the second's lead over the first."""
        scores = self._scores(X)
        binary = scores.shape[1] == 2 and not self._state["multilabel"]
        return scores[:, 1] - scores[:, 0] if binary else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        scores = self._scores(X)
        return (
            (scores > 0).astype(int)
            if self._state["multilabel"]
            else self.classes_[scores.argmax(1)]
        )

    def _scores(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        vectors = validate_data(self, X, dtype=np.float64, reset=False)
        return Batch(_source(vectors), lambda _: self._state).output(self._step)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

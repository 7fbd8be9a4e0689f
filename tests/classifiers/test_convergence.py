import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from cuefuse import DITC, LRFFClassifier
from cuefuse.classifiers.dual import fit_svms
from cuefuse.classifiers.linear import fit_linear_svms
from cuefuse.steps.labels import Labels
from tests.stand_ins import histograms

Y = np.arange(90) % 3
LABELS, COSTS = Labels.of_classes(Y, 3), np.full(90, 10.0)
SOLVERS = {
    "dual._MAX_STEPS_AN_IMAGE": lambda X: fit_svms(X @ X.T, LABELS, COSTS),
    "linear._MAX_PASSES": lambda X: fit_linear_svms(X.__getitem__, LABELS, COSTS),
    "logistic_path._MAX_NEWTON_STEPS": lambda X: LRFFClassifier(strengths=(0.1,)).fit(X, Y),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("cap", SOLVERS)
def test_a_solver_warns_only_at_its_cap(cap, random, monkeypatch):
    vectors = histograms(random, Y)
    SOLVERS[cap](vectors)
    monkeypatch.setattr(f"cuefuse.classifiers.{cap}", 0)
    with pytest.warns(ConvergenceWarning, match="cap of 0"):
        SOLVERS[cap](vectors)


@pytest.mark.filterwarnings("error")
def test_ditc_warns_only_at_its_cap(random):
    vectors = histograms(random, Y, n_bins=400)
    DITC(20, random_state=0).fit(vectors, Y)
    with pytest.warns(ConvergenceWarning, match="cap of 1 iterations"):
        DITC(20, max_iter=1, random_state=0).fit(vectors, Y)

from types import SimpleNamespace

import numpy as np
import pytest

from cuefuse.classifiers.svm import Svm
from cuefuse.jobs.audit import learning_curve
from cuefuse.model.decision import DecisionRule, Outputs
from cuefuse.results import advice, findings
from cuefuse.results.outcomes import HeldOut, Outcome, Trial
from cuefuse.results.suspects import Suspects
from cuefuse.steps.labels import Labels
from tests.stand_ins import GivenVectors, histograms, training

LABELS = Labels.of_classes([0, 0, 1, 1], 2)
PROBABILITIES = np.array([[0.97, 0.03], [0.35, 0.65], [0.15, 0.85], [0.45, 0.55]])


@pytest.mark.parametrize(
    ("each", "contrast", "reading"),
    [(60, 0.13, "should help"), (60, 1, "little left"), (4, 1, "too few")],
)
def test_the_learning_curve_is_read(random, each, contrast, reading):
    y, svm = np.arange(8 * each) % 8, Svm(channels=[GivenVectors(name="a")])
    fitted = training(y, a=histograms(random, y, 200, contrast, 400))
    stored = learning_curve(svm, fitted, svm.cross_validate(fitted))
    dataset = SimpleNamespace(held_out=SimpleNamespace(rows=y), audit=lambda _: stored)
    curve = advice.learning_curve(dataset)
    assert reading in curve.interpretation and curve.images in ([40, 80, 160, 320], [21])


def test_accuracy_against_the_share_answered():
    rule = DecisionRule("ab", False, False, {"slope": 1, "offset": 0})
    trial = Trial(rule, Outputs(np.log(PROBABILITIES), np.zeros(4), np.zeros(4, bool)), LABELS)
    rows = {row[0]: row[1:] for row in advice.answered(trial)}
    assert rows[0] == (100, 75, 4) and rows[0.7] == (50, 100, 2) and 0.99 not in rows


def test_precision_and_recall():
    main = SimpleNamespace(outcomes=[Outcome(1, np.arange(4), LABELS, PROBABILITIES, None)])
    found = findings._precision_and_recall(SimpleNamespace(classes="ab", labels=LABELS, main=main))
    assert found == [[1, 2 / 3], [0.5, 1]]


def test_of_several_labels_the_most_doubted_is_added_or_removed():
    labels = Labels(np.array([[1, -1], [1, -1], [1, 1]], np.int8), multilabel=True)
    held_out = HeldOut(np.arange(3), labels, np.array([[0.8, 0.7], [0.1, 0.2], [0.9, 0.6]]))
    dataset = SimpleNamespace(classes="ab", images=SimpleNamespace(paths="xyz"))
    suspects = Suspects(dataset, held_out, ";")
    expected = [["y", "a", "[]", 0.9], ["x", "a", "a;b", 0.7], ["z", "a;b", "a", 0.4]]
    assert suspects.frame().to_numpy().tolist() == expected and suspects.likely.tolist() == [1, 0]

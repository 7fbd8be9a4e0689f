from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuefuse.model.decision import UNKNOWN, UNSURE, DecisionRule, Outputs
from cuefuse.model.operating_point import HeldOutScores
from cuefuse.model.prediction import predictions
from cuefuse.steps.labels import Labels

CALIBRATION = {"slope": np.array(1.0), "offset": np.array(0.0)}
STORE = SimpleNamespace(threshold=lambda rate: np.inf if rate == 0 else 0.5)


def trained(random, n_classes=3, gap=2.0, multilabel=False):
    labels = Labels.of_classes(np.arange(30 * n_classes) % n_classes, n_classes).matrix
    scores = random.normal(gap / 2 * labels)
    held_out = HeldOutScores.of(scores, labels, np.arange(len(labels)))
    return DecisionRule("abcde"[:n_classes], multilabel, False, CALIBRATION, held_out, STORE)


def outputs(scores, novelty=0.0, is_blank=False):
    count = len(scores)
    return Outputs(np.array(scores, float), np.full(count, novelty), np.full(count, is_blank))


@given(st.integers(0, 99), st.sampled_from([None, 0]), st.sampled_from([None, 0.6]), st.booleans())
def test_decisions_follow_the_documented_order(seed, unknown, unsure, finds):
    random = np.random.default_rng(seed)
    finding = {"find": "a", "false_alarms": 0.2} if finds else {}
    rule = trained(random).with_options(unknown=unknown, unsure=unsure, **finding)
    new = Outputs(random.normal(size=(50, 3)), random.random(50), random.random(50) < 0.2)

    def literal(scores, novelty, is_blank):
        chances = np.exp(scores) / np.exp(scores).sum()
        if is_blank and unknown != 0:
            return UNKNOWN
        if finds and np.log(chances[0] / (1 - chances[0])) > rule.point.threshold:
            return 0
        if finds and rule.point.keeps_default and scores.argmax() == 0:
            return 0
        if novelty > 0.5 and unknown != 0:
            return UNKNOWN
        best = 1 + scores[1:].argmax() if finds else scores.argmax()
        return UNSURE if chances[best] < (unsure or 0) else best

    assert rule.decide(new).predicted.tolist() == list(map(literal, *new))


@given(st.integers(0, 99), st.integers(2, 5), st.booleans())
def test_on_classes_that_separate_a_recall_loses_nothing(seed, n_classes, multilabel):
    random = np.random.default_rng(seed)
    rule = trained(random, n_classes, gap=12, multilabel=multilabel)
    drifted = outputs(random.normal(size=(200, n_classes)))
    found = rule.with_options(find="a", recall=0.95).decide(drifted).given[:, 0]
    assert found[rule.decide(drifted).given[:, 0]].all()


def test_several_labels_and_none(random):
    rule = trained(random, multilabel=True)
    found = predictions(rule, outputs([[1, -1, 2], [-1, -2, -3]]))
    assert [each.label for each in found] == [["c", "a"], []]
    assert [each.score for each in found] == pytest.approx(1 / (1 + np.exp([-2, -1])))
    assert predictions(rule, outputs([[1, -1, 2]], novelty=0.9))[0].label == ["unknown"]
    assert predictions(rule.with_options(unsure=0.9), outputs([[1, -1, 2]]))[0].label == ["unsure"]

from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cuefuse.reporting.verdicts import _gap
from cuefuse.results.by_column import clear_gaps, part_frame
from cuefuse.results.intervals import auroc, roc_area
from cuefuse.results.outcomes import Outcome
from cuefuse.steps.labels import Labels


def dataset(truth, is_wrong, groups=None, **columns):
    labels, rows = Labels.of_classes(truth, 2), np.arange(len(truth))
    outcome = Outcome(1, rows, labels, np.eye(2)[truth ^ is_wrong], None)
    attributes = {name: list(map(str, cells)) for name, cells in columns.items()}
    groups = rows if groups is None else groups
    images = SimpleNamespace(groups=groups, attributes=attributes, anomaly_class=None)
    main = SimpleNamespace(outcomes=[outcome])
    return SimpleNamespace(labels=labels, classes=["good", "bad"], images=images, main=main)


def test_a_gap_in_false_alarms_is_measured_and_named():
    truth, kinds = (
        np.repeat([0, 0, 1, 1], [200, 200, 50, 50]),
        np.repeat(list("abab"), [200, 200, 50, 50]),
    )
    found = dataset(truth, np.isin(np.arange(500), [*range(24), *range(200, 204)]), type=kinds)
    rows = part_frame(found).set_index(["value", "class"])
    assert rows.loc[("a", "good"), ["mean", "images"]].tolist() == [88, 200]
    assert rows.loc[("b", "good"), "low"] < 98 < rows.loc[("b", "good"), "high"]
    (gap,) = clear_gaps(found)
    assert _gap(gap, found) == (
        "The false alarms (good taken for bad) clearly differ by type: 12.0% for a, and 2.0% for "
        "the rest."
    )


@pytest.mark.parametrize("views", [1, 5])
def test_sites_that_differ_only_in_their_classes_are_seldom_told_apart(random, views):
    groups, n_gaps = np.arange(60 * views) // views, 0
    for _ in range(200):
        sites = random.integers(0, 4, 60)
        truth = (random.random(60) < 0.2 + 0.2 * sites).astype(int)
        is_wrong = random.random(60) < np.where(truth, 0.3, 0.1)
        n_gaps += bool(
            clear_gaps(dataset(truth[groups], is_wrong[groups], groups, site=sites[groups]))
        )
    assert n_gaps <= 12


def test_the_roc_area_is_scikit_learns(random):
    is_member, scores = random.random(200) < 0.3, random.integers(0, 9, 200)
    assert roc_area(is_member, scores) == pytest.approx(roc_auc_score(is_member, scores))


@pytest.mark.parametrize(
    ("counts", "shift", "truth"), [((10, 10), 1, 76.025), ((200, 8), 3, 98.305)]
)
def test_its_interval_covers_the_truth(random, counts, shift, truth):
    classes, rows, n_covered = np.repeat([0, 1], counts), np.arange(sum(counts)), 0
    for _ in range(300):
        scores = np.outer(random.normal(shift * classes), [0, 1])
        area = auroc([Outcome(1, rows, Labels.of_classes(classes, 2), scores, None)], rows)
        n_covered += area.low <= truth <= area.high
    assert n_covered >= 0.93 * 300

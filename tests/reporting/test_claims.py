from types import SimpleNamespace

import numpy as np
import pytest

from cuefuse.config.experiments import build_experiments
from cuefuse.config.merge import load_settings
from cuefuse.reporting.claims import claims_page
from cuefuse.steps.labels import Labels
from tests.reporting.test_tables import dataset

LABELS = Labels.of_classes(np.arange(400) % 2, 2)


def page(status="comparable", **config):
    """`sift` scores 90 and `hue` 80, and the first is right wherever the second is."""
    settings = load_settings(config)
    classifier = build_experiments(settings, "")[0].classifier
    found = [
        dataset(LABELS, [np.eye(2)[LABELS.indices ^ (np.arange(400) < n)]], None, status)
        for n in (40, 80)
    ]
    soccer = found[0]
    soccer.results = {n: f.results["mine"] for n, f in zip(("sift", "hue"), found, strict=True)}
    for result in soccer.results.values():
        result.classifier = classifier
    sizes = {"soccer": {}, "sports8": {}}
    text = claims_page(SimpleNamespace(settings=settings, datasets={"soccer": soccer}, sizes=sizes))
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()]


@pytest.mark.parametrize(("by", "verdict"), [(0, "holds"), (9, "unclear"), (15, "fails")])
def test_the_whole_interval_decides(by, verdict):
    rows = page(claims=[{"text": "Shape wins", "experiment": "sift", "over": "hue", "by": by}])
    (row,) = (row for row in rows if "Soccer" in row)
    low, high = map(float, row[5].split(" to "))
    assert row[:5] == ["Shape wins", "Soccer", verdict, f"+{by}.0", "+10.0"]
    assert 6 < low < 8 and 12 < high < 14
    assert ["", "Sports Events", "not run", f"+{by}.0", "", ""] in rows


def test_a_sample_gets_no_verdict():
    rows = page("sample", claims=[{"text": "Shape wins", "experiment": "sift", "over": "hue"}])
    assert [row[2] for row in rows if "Soccer" in row] == ["sample"]


def test_tables_without_a_printed_score_get_no_count():
    found = page(tables={"t": {"title": "T", "rows": [{"experiment": "sift"}]}})
    assert not any(found)


def test_only_printed_scores_are_counted():
    rows = [{"experiment": "sift", "paper": {"soccer": p}} for p in (80, 92, 93, 94, None)]
    rows += [
        {"experiment": "hue", "paper": {"soccer": 99}, "ours": True},
        {"experiment": "hue", "paper": {"sports8": 80}, "classes": {"a": 80}},
    ]
    found = page(tables={"t": {"title": "T", "rows": rows}})
    assert ["Printed", "5", "1", "6"] in found and ["Measured comparably", "4", "0", "4"] in found
    assert ["Within 3 points", "2", "0", "2"] in found
    assert ["No more than 3 points below", "3", "0", "3"] in found
    assert found[-1] == ["t", "Soccer", "sift", "-4.0"]


def test_scores_are_also_counted_without_adapted_rows():
    table = {"title": "T", "rows": [{"experiment": "sift", "paper": {"soccer": 90}}]}
    found = page(tables={"t": table}, adaptations={"sift": "SIFT"})
    assert ["Within 3 points", "1", "0", "0"] in found

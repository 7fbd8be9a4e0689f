import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cuefuse.config.experiments import build_experiments, experiments_by_dataset
from cuefuse.config.merge import load_settings
from cuefuse.config.schema import Table
from cuefuse.errors import InputError
from cuefuse.jobs.classifiers import Fit
from cuefuse.jobs.record import Description
from cuefuse.reporting import tables
from cuefuse.results.outcomes import Costs, Outcome
from cuefuse.results.tables import adaptations, table_frame
from cuefuse.steps.labels import Labels
from cuefuse.text import for_markdown, for_spreadsheet

HOSTILE = ["<b>x", "a_b & 5%", "a|b", "$x$", "=1+1", "[1] \\input{x} #~^", "猫 é"]
LABELS = Labels.of_classes([0, 0, 1, 1], 2)
FIT = Fit(["a", "b"], 10, {}, [])


def dataset(
    labels, scores_by_split, groups=None, status="comparable", standard=True, classifier=None
):
    fit, rows = FIT, np.arange(len(labels))
    outcomes = [
        Outcome(n, rows, labels, scores, fit) for n, scores in enumerate(scores_by_split, 1)
    ]
    found = SimpleNamespace(
        description=Description("", status, standard, [], [], []),
        images=SimpleNamespace(groups=rows if groups is None else groups),
        labels=labels,
        classes=fit.classes,
    )
    fields = {"outcomes": outcomes, "classifier": classifier, "costs": Costs(1, 9)}
    found.results = {
        "mine": SimpleNamespace(dataset=found, n_scored=len(rows), leaks=False, **fields)
    }
    found.given = found
    return found


def frame(rows, experiment="sift", contest=False, table=None, config=None, **options):
    settings = load_settings(config or {})
    classifier = next(e.classifier for e in build_experiments(settings, "") if e.name == experiment)
    soccer = dataset(
        LABELS, [np.eye(2)[[0, 0, 1, 1]], np.eye(2)[[0, 0, 0, 1]]], classifier=classifier, **options
    )
    table = Table(title=HOSTILE[1], rows=rows, contest=contest, **table or {})
    return table_frame(
        SimpleNamespace(settings=settings, datasets={"soccer": soccer}), table
    ), table


def test_rows_hold_mean_deviation_and_difference():
    found, _ = frame(
        [{"experiment": "mine", "paper": {"soccer": 90, "sports8": 80}, "classes": {"b": 70}}]
    )
    columns = found[["ours", "sd", "paper", "difference"]].to_numpy()
    assert_allclose(columns[:2], [[75, 35.36, 70, 5], [87.5, 17.68, 90, -2.5]])
    assert found["status"].tolist() == ["comparable"] * 2 + ["not run"] * 2
    assert found["ours"][2:].isna().all() and found["paper"][2:].tolist() == [70, 80]


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"status": "sample"}, "sample"),
        ({"status": "other protocol"}, "other protocol"),
        ({"standard": False}, "other protocol"),
        ({"experiment": "late_fusion"}, "substitute cue"),
    ],
)
def test_only_a_comparable_row_gets_a_difference_or_a_verdict(options, status):
    found, table = frame([{"experiment": "mine", "paper": {"soccer": 50}}], contest=True, **options)
    assert found[["ours", "status", "verdict"]].values.tolist() == [[87.5, status, "untested"]]
    assert found["difference"].isna().all() and status.capitalize() in tables.as_markdown(
        found, table
    )


@pytest.mark.parametrize("status", ["sample", "comparable"])
def test_a_network_s_row_also_says_that_it_is_of_a_sample(status):
    rows = [{"experiment": "mine", "paper": {"soccer": 50}}]
    found, table = frame(rows, "pretrained", config={"extends": "pretrained"}, status=status)
    assert found["status"].tolist() == ["pretrained"]
    assert ("on a sample" in tables.as_markdown(found, table)) == (status == "sample")


def test_only_a_lead_beyond_the_interval_beats_the_paper():
    labels = Labels.of_classes(np.arange(400) % 2, 2)
    settings, rows = (
        load_settings({}),
        [{"experiment": "mine", "paper": {"soccer": p}} for p in (86, 88, 90, 92, 94)],
    )
    classifier = build_experiments(settings, "")[0].classifier
    scores = np.eye(2)[labels.indices ^ (np.arange(400) < 40)]
    run = SimpleNamespace(
        settings=settings, datasets={"soccer": dataset(labels, [scores], classifier=classifier)}
    )
    found = table_frame(run, table := Table(title="T", rows=rows, contest=True))
    assert found["verdict"].tolist() == ["beaten", *["unclear"] * 3, "not beaten"]
    # The exact binomial interval of 360 in 400.
    assert "86.6 to 92.8" in (text := tables.as_markdown(found, table)) and "deviation" not in text
    assert "drawn, and differ from the paper's, on: Soccer." in text


def test_a_paper_s_row_is_adapted_by_a_named_step_or_by_a_setting_that_is_on():
    named = {
        "kmeans": "words",
        "sift.upright": "upright SIFT",
        "kmeans.candidates": "off",
        "hue": "hue",
    }
    rows = [{"experiment": "mine", "paper": {"soccer": 80}, "ours": ours} for ours in (False, True)]
    found, table = frame(rows, config={"adaptations": named})
    assert found["adapted"].tolist() == ["words; upright SIFT", ""]
    text = tables.as_markdown(found, table)
    assert text.count(r"mine\*") == 1 and "does not mention: words; upright SIFT." in text


@pytest.mark.parametrize(
    ("paper", "unadapted"), [("fernando2012", set()), ("elfiky2012", {"scene15", "sports8"})]
)
def test_the_data_sets_that_have_rows_as_the_paper_describes_them(paper, unadapted):
    settings = load_settings({"extends": paper})
    printed = {
        (dataset, row.experiment)
        for table in settings.tables.values()
        for row in table.rows
        for dataset, score in row.paper.items()
        if score and not row.ours
    }
    assert unadapted == {
        dataset
        for dataset, (_, experiments) in experiments_by_dataset(settings).items()
        for each in experiments
        if (dataset, each.name) in printed and not adaptations(settings, each.classifier)
    }


@pytest.mark.parametrize("name", ["sift.rot", "shift"])
def test_a_misspelt_adaptation_is_refused(name):
    with pytest.raises(InputError, match=f"'{name.split('.')[-1]}'"):
        experiments_by_dataset(load_settings({"adaptations": {name: "roots"}}))


@pytest.mark.skipif(
    not shutil.which("pdftotext") or not shutil.which("pdflatex"), reason="needs LaTeX"
)
def test_latex_compiles_and_keeps_text_as_text(tmp_path):
    found, table = frame([{"experiment": "mine", "label": label} for label in HOSTILE])
    (tmp_path / "t.tex").write_text(tables.as_latex(found, table))
    subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, check=True, capture_output=True
    )
    text = subprocess.check_output(["pdftotext", "t.pdf", "-"], cwd=tmp_path, text=True)
    assert all(part in text for part in ("<b>x", "& 5%", "a|b", "$x$", "\\input{x}", "U+732B"))
    boxes = subprocess.check_output(["pdftotext", "-bbox", "t.pdf", "-"], cwd=tmp_path, text=True)
    left = {word: float(x) for x, word in re.findall(r'xMin="([\d.]+)"[^>]*>([^<]*)<', boxes)}
    assert left["Method"] == pytest.approx(left["a|b"], abs=0.1)


def test_markdown_and_spreadsheets_keep_text_as_text():
    assert for_markdown("<b>a|b $x$ *y* _z_ a_b\n") == r"\<b\>a\|b \$x\$ \*y\* \_z\_ a_b "
    cells = ["=1+1", "@x", "+A1", " -x", "-1", "007", -2.5]
    assert list(map(for_spreadsheet, cells)) == ["'=1+1", "'@x", "'+A1", "' -x", "-1", "007", -2.5]


def test_tuned_weights_are_set_beside_the_published_ones(monkeypatch):
    fit = Fit(["a", "b"], 10, {"weights": [0.6, 1.2, 1.2]}, [])
    monkeypatch.setattr(sys.modules[__name__], "FIT", fit)
    row = {"experiment": "mine", "weights": {"soccer": {"a": 0.5, "b": 0.25, "c": 0.25}}}
    found, table = frame([row], experiment="late_fusion")
    note = (
        "Weights of a : b : c are 0.20 : 0.40 : 0.40 on average; the paper's, 0.50 : 0.25 : 0.25."
    )
    assert found["note"].tolist() == [note] and f"(1) {note}" in tables.as_markdown(found, table)

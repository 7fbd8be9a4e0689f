"""The report in a real browser, after training on a label table with hostile names."""

import csv
import io
import os
import shutil
from html.parser import HTMLParser

import pandas as pd
import pytest

from cuefuse import Model
from tests import published
from tests.running import SMALL, call, cuefuse, small_run, write_config

pytestmark = pytest.mark.slow
NAMES = [
    "<b>x",
    "a_b & 5%",
    "a|b",
    "$x$",
    "=1+1",
    "007",
    "NA",
    "猫",
    "\"><script>document.title='ran'</script>",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.sources = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["path", "label", "group"], *rows])
    return path


@pytest.fixture(scope="module")
def trained(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    shutil.copytree(drawn, folder / "photos")
    (folder / "photos/red_star/00.png").write_text("broken")
    shutil.copy(folder / "photos/red_disc/00.png", folder / "photos/red_disc/01.png")
    rows = [
        [path.relative_to(folder), name, f"{members.name}{int(path.stem) // 2}"]
        for name, members in zip(NAMES, sorted((folder / "photos").iterdir()), strict=True)
        for path in sorted(members.iterdir())
    ]
    config = SMALL | {
        "extends": "default",
        "skip_unreadable": True,
        "mirror": True,
        "only": ["late_fusion"],
    }
    table, config = write_table(folder / "labels.csv", rows), write_config(folder, config)
    return folder, cuefuse("train", table, "--out", "model", "--configfile", config, cwd=folder)


def test_training_is_quiet_and_keeps_groups_whole(trained):
    folder, done = trained
    assert "late_fusion" in done.stdout and "Skipped 1 unreadable" in done.stderr
    assert all(line.startswith(("cuefuse: ", "  ")) for line in done.stderr.splitlines())
    manifest = pd.read_parquet(folder / "model.work/results/small/manifest.parquet")
    assert (manifest["splits"].str[0].groupby(manifest["group"]).nunique() == 1).all()
    assert manifest["group"].nunique() == 36
    assert sorted(Model.load(folder / "model").classes) == sorted(NAMES)


def test_labels_stay_text_in_csv(trained):
    folder, _ = trained
    listed = cuefuse("predict", "model", "photos/red_disc/00.png", "--top", "9", cwd=folder).stdout
    for text, column in (
        (listed, "label"),
        ((folder / "model.work/results/small/class_scores.csv").read_text(), "class"),
    ):
        assert {row[column] for row in csv.DictReader(io.StringIO(text))} == {*NAMES, "'=1+1"} - {
            "=1+1"
        }


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_report_opens_offline_and_names_stay_text(trained, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (os.geteuid() == 0)
    report = (trained[0] / "model.work/results/small/report.html").as_uri()
    page = Page(
        call(
            [
                "chromium",
                *(f"--{flag}" for flag in flags.split()),
                f"--user-data-dir={tmp_path}",
                report,
            ],
            timeout=120,
        ).stdout
    )
    assert page.tags.count("script") <= 1 and "small: cuefuse report" in page.texts
    assert all(page.texts.count(name) >= 4 for name in NAMES)
    assert len(page.sources) > 27 and all(
        source.startswith(("data:", "#")) for source in page.sources
    )
    for expected in (
        "Confusion matrix",
        "taken for",
        "hue_words",
        "red_star/00.png",
        "red_disc/01.png",
        "learning dictionaries",
    ):
        assert expected in "".join(page.texts)


def test_multilabel_from_table_to_prediction(drawn, tmp_path):
    shutil.copytree(drawn, tmp_path / "photos")
    paths = sorted(path.relative_to(tmp_path) for path in tmp_path.glob("photos/*/*.png"))
    rows = [[path, path.parent.name.replace("_", ";"), ""] for path in paths]
    small_run(
        tmp_path,
        write_table(tmp_path / "labels.csv", rows),
        table={"multilabel": True},
        save_model="all",
    )
    assert set(pd.read_csv(tmp_path / "results/small/scores.csv")["metric"]) == {"map"}
    listed = cuefuse("predict", tmp_path / "results/small/model.cuefuse", drawn / "red_star").stdout
    labels = pd.read_csv(io.StringIO(listed))["label"].value_counts()
    assert labels["red"] == 8 and labels["star"] >= 6 and "blue" not in labels
    later = [[f"later/{n}.png", ";".join(published.KINDS[n % 9]), ""] for n in range(36)]
    for number, (path, *_) in enumerate(later):
        published.save(tmp_path / path, number, 100 + number)
    table = write_table(tmp_path / "later.csv", later)
    options = tmp_path / "results/small/model.cuefuse", table, "--out", tmp_path
    assert "mAP" in cuefuse("evaluate", *options).stdout
    assert pd.read_csv(tmp_path / "scores.csv")["value"].item() > 0.9
    assert pd.read_csv(tmp_path / "results/small/tables/suspects.csv")["label"].str.count(";").all()

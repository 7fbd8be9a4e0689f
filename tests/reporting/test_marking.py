"""Marking labels in the report and saving them, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cuefuse import load_run, train
from cuefuse.config.experiments import build_experiments
from cuefuse.jobs.dataset import plan_dataset
from cuefuse.text import for_spreadsheet
from tests.reporting.test_report import NAMES

pytestmark = pytest.mark.slow
HOSTILE = ["'><img src=x onerror=document.title=1>", '=HYPERLINK("x"),\\', *NAMES]
TRANSPARENT = "rgba(0, 0, 0, 0)"
OVERFLOWING = """[...document.querySelectorAll("table, td, th")]
    .filter((each) => each.getBoundingClientRect().right > innerWidth)
    .map((each) => each.textContent)"""
COLOUR_ALONE = {
    "image_size": 32,
    "splits": 1,
    "group_near_copies": False,
    "keep_descriptors": False,
    "steps": {
        "cue": {"type": "colour_statistics", "keypoints": {"type": "tiling", "divisions": [4]}},
        "mixture": {"type": "gmm", "cue": "cue", "size": 1, "components": 6},
    },
    "experiments": {"colour": {"channels": [{"type": "fisher", "mixture": "mixture"}]}},
    "extends": [],
}


@pytest.mark.parametrize("n_classes", [2, 17, 100])
def test_marks_are_saved_as_corrections_that_training_reads(page, n_classes, random, tmp_path):
    names = [*HOSTILE, *map("class {}".format, range(100))][:n_classes]
    each = 12 if n_classes == 2 else 5
    truth, colours = np.arange(each * n_classes) // each, random.integers(20, 235, (n_classes, 3))
    images = [(colours[k] + random.integers(-9, 9, (32, 32, 3))).astype(np.uint8) for k in truth]
    images[0] = Image.fromarray(images[0])
    labels = [names[k] for k in truth]
    labels[0], labels[each] = names[1], names[0]
    train(images, labels, workdir=tmp_path, **COLOUR_ALONE)

    suspects = pd.read_csv(
        tmp_path / "results/images/tables/suspects.csv", dtype=str, na_filter=False
    )
    first, second = suspects["path"][:2]

    page.goto((tmp_path / "results/images/report.html").as_uri())
    advice = page.get_by_text("Check the labels that the model doubts")
    assert advice.bounding_box()["y"] < page.viewport_size["height"]
    first_screen = page.locator("body").inner_text().partition("What was read")[0]
    assert not re.search("colour|log loss|size|AUROC", first_screen)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(OVERFLOWING) == []
    cards = [page.get_by_role("group", name=path, exact=True) for path in (first, second)]
    assert [card.locator("img").count() for card in cards] == [3, 3]
    cards[0].get_by_label("Change to").check()
    cards[1].get_by_label("Leave the image out").check()
    suggested = picked = cards[0].locator("label b").nth(1).text_content()
    if n_classes > 2:
        cards[0].get_by_role("combobox").select_option(picked := names[2])
    page.reload()
    assert page.locator("output").inner_text() == "2 marked"
    with page.expect_download() as download:
        page.get_by_role("button").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    assert page.title() == "images: cuefuse report"

    settings = load_run(tmp_path / "results/images").settings
    settings = settings.model_copy(update={"corrections": str(file)})
    experiments = build_experiments(settings, "images")
    plan, *_ = plan_dataset("images", settings, experiments, tmp_path / "results")
    assert plan.description.corrections == {first: picked, second: ""}
    assert for_spreadsheet(suggested) == suspects["suggested"][0]


def colours(random, truth, n_classes):
    shades = random.integers(20, 235, (n_classes, 3))
    return [(shades[k] + random.integers(-9, 9, (32, 32, 3))).astype(np.uint8) for k in truth]


def saved(page, file):
    with page.expect_download() as download:
        page.get_by_role("button").click()
    download.value.save_as(file)
    return pd.read_csv(file, dtype=str, na_filter=False).set_index("path")["label"].to_dict()


def test_a_second_round_keeps_the_first_rounds_corrections(page, random, tmp_path):
    images, labels = colours(random, np.arange(40) // 20, 2), np.repeat(HOSTILE[:2], 20)
    labels[:2] = HOSTILE[1]
    rounds, settings = [], {}
    for path in ("0.png", "1.png"):
        train(images, labels, workdir=tmp_path, **COLOUR_ALONE, **settings)
        page.goto((tmp_path / "results/images/report.html").as_uri())
        card = page.get_by_role("group", name=path, exact=True)
        assert card.evaluate(colour := "e => getComputedStyle(e).backgroundColor") == TRANSPARENT
        card.get_by_label("Change to").check()
        assert card.evaluate(colour) != TRANSPARENT
        rounds.append(saved(page, tmp_path / "corrections.csv"))
        settings = {"corrections": tmp_path / "corrections.csv"}
    assert rounds == [{"0.png": HOSTILE[0]}, {"0.png": HOSTILE[0], "1.png": HOSTILE[0]}]


def test_29_images_in_28_classes_are_called_too_few(page, random, tmp_path):
    frame = pd.DataFrame({"label": [f"<b>{k}" for k in (*range(28), 0)], "split": "train"})
    frame["path"], frame.loc[28, "split"] = colours(random, [*range(28), 0], 28), "test"
    train(frame, workdir=tmp_path, **COLOUR_ALONE)
    page.goto((tmp_path / "results/images/report.html").as_uri())
    assert page.get_by_text("too few images to tell").bounding_box()["y"] < 400
    low, high = pd.read_csv(tmp_path / "results/images/tables/summary.csv").loc[0, ["low", "high"]]
    assert high - low > 90


def test_long_and_japanese_names_on_a_phone_and_the_best_method(page, random, tmp_path):
    names = ["Unterhaltungselektronik_mit_Oberflaechenkratzern <i>alt", "柴犬の写真", "猫 $x$"]
    frame = pd.DataFrame({"label": np.repeat(names, 15), "<b>site": ["<i>a", "=b", "c"] * 15})
    frame["path"] = colours(random, np.arange(45) // 15 % 2, 2)
    experiments = COLOUR_ALONE["experiments"] | {
        "weak": COLOUR_ALONE["experiments"]["colour"] | {"classifier": {"C": 1e-6}}
    }
    train(frame, workdir=tmp_path, **COLOUR_ALONE | {"experiments": experiments})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto((tmp_path / "results/images/report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert all(cell.bounding_box()["height"] < 75 for cell in page.locator("td.name").all())
    assert page.evaluate(OVERFLOWING) == []
    heading = page.locator(".confusion thead span", has_text=names[1])
    style = heading.evaluate("e => (s => [s.transform, s.textOrientation])(getComputedStyle(e))")
    assert style == ["none", "mixed"]
    verdict = page.get_by_text(re.compile("The best is .* (is real|call it a tie)|and .* tie, at"))
    assert verdict.bounding_box()["y"] < 800
    best = pd.read_csv(tmp_path / "results/images/tables/summary.csv").query("metric != 'accuracy'")
    assert page.locator(".headline b").inner_text() == f"{best['mean'].max():.1f}%"
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 25, 31)"
    assert page.get_by_role("cell", name="<i>a", exact=True).count() == 1

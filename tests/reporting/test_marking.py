"""Marking labels in the report and saving them, in a real browser."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cuefuse import load_run, train
from cuefuse.config.experiments import build_experiments
from cuefuse.pipeline.dataset_plan import plan_dataset
from cuefuse.text import for_spreadsheet
from tests.reporting.test_report import NAMES

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium"),
]
HOSTILE = ["'><img src=x onerror=document.title=1>", '=HYPERLINK("x"),\\', *NAMES]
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


@pytest.fixture(scope="module")
def browser():
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.mark.parametrize("n_classes", [2, 17, 100])
def test_marks_are_saved_as_corrections_that_training_reads(browser, n_classes, random, tmp_path):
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

    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((tmp_path / "results/images/report.html").as_uri())
    advice = page.get_by_text("Check the labels that the model doubts")
    assert advice.bounding_box()["y"] < page.viewport_size["height"]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    cards = [page.get_by_role("group", name=path, exact=True) for path in (first, second)]
    assert [card.locator("img").count() for card in cards] == [3, 3]
    cards[0].get_by_label("Change to").check()
    cards[1].get_by_label("Leave the image out").check()
    suggested = cards[0].locator("label b").nth(1).text_content()
    assert page.locator("output").inner_text() == "2 marked"
    with page.expect_download() as download:
        page.get_by_role("button").click()
    download.value.save_as(file := tmp_path / download.value.suggested_filename)
    assert page.title() == "images: cuefuse report" and not faults

    settings = load_run(tmp_path / "results/images").settings
    settings = settings.model_copy(update={"corrections": str(file)})
    experiments = build_experiments(settings, "images")
    plan, *_ = plan_dataset("images", settings, experiments, tmp_path / "results")
    assert plan.description.corrections == {first: suggested, second: ""}
    assert for_spreadsheet(suggested) == suspects["suggested"][0]

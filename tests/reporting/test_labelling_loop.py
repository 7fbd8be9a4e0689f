"""No label is lost between `label.html`, the folder of photos and the next model."""

import csv
import random
import shutil
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from cuefuse import Model, suggest, train
from cuefuse.datasets.label_rows import hash_of
from cuefuse.errors import InputError
from tests import firefox
from tests.datasets.reading import read_images
from tests.reporting.test_marking import COLOUR_ALONE, HOSTILE

pytestmark = pytest.mark.slow
CLASSES = ["ash", "=oak; old"]

PICKS = "[...document.querySelectorAll('#strip img')].map((image) => image.dataset.hash)"
STORED = "JSON.stringify(Object.entries(localStorage).sort())"


def fill(folder, chance, count=12):
    """Put new photos under the same names."""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        pixels = np.random.default_rng(chance.getrandbits(32)).integers(
            0, 256, (32, 32, 3), np.uint8
        )
        Image.fromarray(pixels).save(folder / f"IMG_{number}.png")
    return folder


@pytest.fixture(scope="module")
def first_round(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    fill(folder / "old", random.Random(0))
    columns = {
        "file_name": [f"old/IMG_{number}.png" for number in range(12)],
        "class": CLASSES * 6,
        "Patient ID": [f"P-{number // 2}" for number in range(12)],
        "split": ["train"] * 8 + ["val"] * 4,
        "remark": ["=1+1", 'a, "b"', "007", ""] * 3,
    }
    pd.DataFrame(columns).to_csv(folder / "t.csv", index=False)
    train(folder / "t.csv", out=folder / "m", **COLOUR_ALONE)
    return folder


def contents(table):
    """Return each image's classes and other cells by its hash, as `train` reads them."""
    found = read_images(table)
    cells = [
        dict(zip(found.rows.cells, row, strict=True))
        for row in zip(*found.rows.cells.values(), strict=True)
    ]
    rows = zip(map(set, found.label_names), cells or [{}] * len(found.paths), strict=True)
    return dict(zip(map(hash_of, found.files), rows, strict=True))


def save(tab, file):
    if isinstance(tab, firefox.Tab):
        return tab.download("#save", file)
    with tab.expect_download() as download:
        tab.locator("#save").click()
    download.value.save_as(file)
    return file


def type_in(tab, name):
    tab.keyboard.type(name)
    tab.keyboard.press("Enter")


def opened(page, folder):
    page.goto((folder / "label.html").as_uri())
    return page


class Labeller:
    """Works in two tabs, and notes what the table should then hold."""

    def __init__(self, tabs, expected, chance):
        self.tabs, self.expected, self.chance = tabs, expected, chance
        self.keys = sorted({name for names, _ in expected.values() for name in names})
        self.picks = tabs[0].evaluate(PICKS)

    def act(self):
        tab, place = self.chance.choice(self.tabs), self.chance.randrange(len(self.picks))
        tab.click(f"#strip img:nth-child({place + 1})")
        actions = [self.press] * 4 + [self.type, self.clear, self.regret, self.rename, self.reload]
        self.chance.choice(actions)(tab, self.picks[place])
        # Storage reaches another tab a moment later.
        deadline = time.monotonic() + 60
        while len({each.evaluate(STORED) for each in self.tabs}) > 1:
            assert time.monotonic() < deadline

    def give(self, image, name):
        self.expected[image] = {name}, {"Patient ID": "", "split": "train", "remark": ""}

    def press(self, tab, image):
        key = self.chance.randrange(min(9, len(self.keys)))
        tab.keyboard.press(str(key + 1))
        self.give(image, self.keys[key])

    def type(self, tab, image):
        tab.keyboard.press("n")
        type_in(tab, name := self.chance.choice(HOSTILE[:3]))
        self.keys += [name] * (name not in self.keys)
        self.give(image, name)

    def clear(self, tab, image):
        tab.keyboard.press("Backspace")
        self.expected.pop(image, None)

    def regret(self, tab, _):
        for key in (self.chance.choice(["1", "2", "Backspace"]), "u"):
            tab.keyboard.press(key)

    def rename(self, tab, _):
        old, new = self.chance.choice(self.keys), f"name {self.chance.getrandbits(16)}"
        tab.click(f"#classes div:nth-child({self.keys.index(old) + 1}) button + button")
        type_in(tab, new)
        self.keys = [new if name == old else name for name in self.keys]
        for image, (names, cells) in self.expected.items():
            self.expected[image] = {new if name == old else name for name in names}, cells

    def reload(self, tab, _):
        tab.reload()


@pytest.fixture
def tabs(request, tmp_path):
    if request.param == "firefox":
        with firefox.two_tabs(tmp_path / "profile") as both:
            yield both
    else:
        yield [page := request.getfixturevalue("page"), page.context.new_page()]


@pytest.mark.parametrize(
    ("tabs", "seed"), [("chromium", 1), ("chromium", 2), ("firefox", 3)], indirect=["tabs"]
)
def test_any_sequence_ends_with_each_image_s_last_label_and_columns(
    tabs, first_round, tmp_path, seed
):
    chance, work = random.Random(seed), shutil.copytree(first_round, tmp_path / "work")
    expected, pile = contents(work / "t.csv"), fill(work / "pile", chance)

    def disturb():
        """Move the photos away, and perhaps put others under their names."""
        nonlocal pile
        moved = pile.rename(work / f"pile {chance.getrandbits(16)}")
        pile = fill(pile, chance) if chance.random() < 0.6 else moved

    for is_last in (False, True):
        suggest(pile, 4, model=work / "m", out=work / "page")
        labeller = Labeller([opened(tab, work / "page") for tab in tabs], expected, chance)
        for _ in range(12):
            labeller.act()
        table = save(chance.choice(tabs), work / "labels.csv")
        disturb()
        assert contents(table) == expected
        if not is_last:
            train(table, out=work / "m", **COLOUR_ALONE)
            disturb()


def test_photos_that_were_replaced_get_no_old_label_and_the_loss_is_named(page, tmp_path, capfd):
    chance, pile = random.Random(1), fill(tmp_path / "pile", random.Random(2))
    model = train(sorted(pile.iterdir()), CLASSES * 6, out=tmp_path / "m", **COLOUR_ALONE)
    fill(pile, chance, 10)
    picks = suggest(pile, 2, model=model, out=tmp_path)
    assert (
        "10 of the 12 earlier labels are gone"
        in opened(page, tmp_path).locator(".note").inner_text()
    )
    page.keyboard.press("2")
    names = [
        Path(row[0]).name
        for row in csv.reader(save(page, tmp_path / "t.csv").read_text("utf-8").splitlines())
    ]
    assert names[1:] == ["IMG_10.png", "IMG_11.png", Path(picks["path"][0]).name]
    fill(pile, chance, 10)
    with pytest.raises(InputError, match=r"(?s)another has replaced.*row 4"):
        read_images(tmp_path / "t.csv")

    alone = shutil.copy(tmp_path / "m", fill(tmp_path / "elsewhere", chance, 0))
    suggest(pile, 2, model=Model.load(alone), out=tmp_path)
    assert (
        "0 of 2 labelled, and 2 from earlier"
        in opened(page, tmp_path).locator("output").inner_text()
    )


def test_controls(page, first_round, tmp_path):
    pile = fill(tmp_path / "pile", random.Random(3))
    suggest(pile, 4, model=first_round / "m", out=tmp_path / "a")
    suggest(pile, 4, model=first_round / "m", out=tmp_path / "b")
    opened(page, tmp_path / "a").get_by_role("button", name="ash (6)").dblclick()
    assert page.locator("output").inner_text().startswith("1 of 4")
    page.get_by_label("several labels").check()
    for key in ("1", "2", "Enter", "0", "1", "2", "1"):
        page.keyboard.press(key)
    picks = page.evaluate(PICKS)
    found = contents(save(page, tmp_path / "labels.csv"))
    assert [found[image][0] for image in picks] == [{"ash"}, {*CLASSES}, set(), {"ash"}]
    assert opened(page, tmp_path / "b").locator("output").inner_text().startswith("0 of 4")
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 25, 31)"


def test_a_large_pile_is_sampled_and_that_is_said(tmp_path, monkeypatch):
    monkeypatch.setattr("cuefuse.model.picks.MOST_TO_COMPARE", 3)
    monkeypatch.setattr("cuefuse.app.suggesting._warn", (said := []).append)
    pile = fill(tmp_path, random.Random(0), 5)
    Image.open(pile / "IMG_0.png").save(pile / "copy.bmp")
    assert len(suggest(pile, 2)) == 2 and "a random 3 of the 5 distinct images" in said[0]

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from cuefuse.datasets.demo import draw_demo
from tests.running import small_run

# Seeded and quick; without a deadline, because a first call compiles.
settings.register_profile(
    "cuefuse", derandomize=True, deadline=None, max_examples=30, database=None
)
settings.load_profile("cuefuse")
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture(scope="session", autouse=True)
def user_cache(tmp_path_factory):
    os.environ["CUEFUSE_CACHE"] = str(tmp_path_factory.mktemp("user_cache"))


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("CUEFUSE_DATA"):
        pytest.skip("real images are needed: set CUEFUSE_DATA to the folder of data sets")
    return Path(os.environ["CUEFUSE_DATA"]).resolve()


@pytest.fixture(scope="session")
def vlfeat():
    return pytest.importorskip("benchmarks.vlfeat", exc_type=ImportError)


@pytest.fixture
def rgb(random):
    """A colourful texture with detail at several scales."""
    layers = (random.random((side, side, 3)) for side in (4, 12, 40))
    smooth = sum(cv2.resize(layer, (96, 80), interpolation=cv2.INTER_CUBIC) for layer in layers)
    return np.clip(smooth * 85, 0, 255).astype(np.uint8)


@pytest.fixture(scope="session")
def drawn(tmp_path_factory):
    """Nine class folders of eight drawn images. Tests that change them work on a copy."""
    folder = tmp_path_factory.mktemp("images") / "drawn"
    draw_demo(folder, images_a_class=8)
    return folder


@pytest.fixture(scope="session")
def finished(drawn, tmp_path_factory):
    """The folder of a finished small run, which also saved its first split's model."""
    directory = tmp_path_factory.mktemp("finished")
    small_run(directory, drawn, save_model="split1")
    return directory


@pytest.fixture
def again(finished, tmp_path):
    """A copy of that folder, to run in once more."""
    return shutil.copytree(finished, tmp_path / "again")


@pytest.fixture
def images(drawn, tmp_path):
    """A copy of its images, to change."""
    return shutil.copytree(drawn, tmp_path / drawn.name)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab without a network, in which nothing may be logged or thrown."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    yield page
    assert not faults

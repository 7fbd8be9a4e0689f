"""The programs of docs/deployment.md, on a model of the real network."""

import io
import json
import runpy
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from benchmarks.deployment import WEB_PACKAGES, bare_python, in_browser, in_openvino
from cuefuse import Model
from cuefuse.images.intensity import PixelRule
from cuefuse.images.loading import WorkingSize, load_image
from tests.docs.test_docs import SHAPES, run_page
from tests.running import call

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def folder(drawn, tmp_path_factory):
    folder = tmp_path_factory.mktemp("deployment")
    (folder / "new").mkdir()
    for number, name in enumerate(SHAPES, 1):
        shutil.copytree(drawn / name, folder / "photos" / name)
        (folder / f"photos/{name}/01.png").rename(folder / f"new/{number}.png")
    Image.new("RGB", (640, 480)).save(folder / "new/4.png")
    Image.open(folder / "new/1.png").resize((1500, 1100)).save(folder / "new/5.png")
    run_page("docs/deployment.md", folder)
    return folder


@pytest.fixture(scope="module")
def files(folder):
    return sorted(folder.glob("new/*"))


@pytest.fixture(scope="module")
def expected(folder, files):
    found = Model.load(folder / "shapes.cuefuse").classify(files)
    assert [each.label for each in found[:4]] == [*SHAPES, "unknown"]
    return found


def test_python_with_only_onnxruntime_and_pillow(folder, files, expected, tmp_path):
    python = bare_python(tmp_path)
    call([python, "-c", "import cuefuse"], fails=True)
    printed = call([python, "classify.py", "shapes.onnx", *files], cwd=folder).stdout
    _, labels, scores = zip(*(line.split("\t") for line in printed.splitlines()), strict=True)
    assert list(labels) == [each.label for each in expected]
    assert_allclose(list(map(float, scores)), [each.score for each in expected], atol=1e-3)
    assert (folder / "shapes.onnx").stat().st_size <= 40e6


@pytest.mark.skipif(not WEB_PACKAGES.exists(), reason="needs onnxruntime-web; see .ci/run")
def test_the_page_in_a_browser(folder, files, expected, browser):
    assert in_browser(browser, folder, files) == [each.label for each in expected]


def test_openvino(folder, files, expected):
    pytest.importorskip("openvino")
    assert in_openvino(folder, files) == [each.label for each in expected]


def test_the_service_answers_requests_side_by_side(folder, files, expected):
    command, opener = (
        [sys.executable, "service.py", "shapes.cuefuse", "0"],
        build_opener(ProxyHandler({})),
    )
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as service:
        try:
            address = service.stdout.readline().strip()
            with ThreadPoolExecutor(len(files)) as pool:
                replies = pool.map(lambda file: opener.open(address, file.read_bytes()), files)
                answers = list(map(json.load, replies))
            with pytest.raises(HTTPError, match="400"):
                opener.open(address, b"no image")
        finally:
            service.terminate()
    assert answers == [
        {"label": each.label, "score": pytest.approx(each.score)} for each in expected
    ]


def test_the_range_of_deep_images_gives_predict_s_pixels(folder, random, tmp_path):
    rule, file = PixelRule(ranges={"integer": (300, 3100)}), io.BytesIO()
    predictor = replace(Model.load(folder / "shapes.cuefuse").predictor, pixels=rule)
    Model(predictor).export(tmp_path / "deep.onnx")
    values = random.integers(0, 4096, (40, 50), np.uint16)
    Image.fromarray(values).save(file, "png")
    as_input = runpy.run_path(folder / "high_bit_depth.py")["as_input"]
    found = as_input(values, onnxruntime.InferenceSession(tmp_path / "deep.onnx"))
    assert_array_equal(found, load_image(file, WorkingSize(50), rule))

"""Exported models beside `classify`: in ONNX Runtime alone, in OpenVINO, and in a browser."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
import venv
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import Model

#: Where `.ci/run` has npm install onnxruntime-web.
WEB_PACKAGES = Path(sys.prefix) / "web/node_modules"
_PAGE = Path(__file__).parents[1] / "docs/deployment.md"
_OUTPUTS = """
import json, sys, numpy as np, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
outputs = (session.run(None, {"image": np.load(file)})[:2] for file in sys.argv[2:])
print(json.dumps([[each.tolist() for each in pair] for pair in outputs]))
"""


def bare_python(folder: Path) -> Path:
    """Make an environment that has only ONNX Runtime, NumPy and Pillow."""
    venv.create(folder, symlinks=True)
    (packages,) = folder.glob("lib/*/site-packages")
    for name in ("onnxruntime", "numpy", "numpy.libs", "PIL", "pillow.libs"):
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    return folder / "bin/python"


def _pixels(file: Path) -> np.ndarray:
    return np.asarray(ImageOps.exif_transpose(Image.open(file)).convert("RGB"))


def in_openvino(folder: Path, files: list[Path]) -> list[str]:
    import openvino

    names = [*json.loads((folder / "classes.json").read_text()), "unsure", "unknown"]
    settings = {"INFERENCE_PRECISION_HINT": "f32"}
    model = openvino.Core().compile_model(folder / "shapes.onnx", "CPU", settings)
    return [names[int(model(_pixels(file))["label"])] for file in files]


def in_browser(browser: object, folder: Path, files: list[Path]) -> list[str]:
    """Choose the files on the manual's page, which lies in the folder."""
    (folder / "node_modules").symlink_to(WEB_PACKAGES)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}")
        page.locator("input:enabled").set_input_files(files)
        page.locator("li").nth(len(files) - 1).wait_for(timeout=30_000 + 3000 * len(files))
        server.shutdown()
    return [text.partition(": ")[2] for text in page.locator("li").all_text_contents()]


def _exported(work: Path, name: str, labels: pd.DataFrame, *options: str) -> Model:
    work.mkdir(parents=True, exist_ok=True)
    labels.to_csv(work / f"{name}.csv", index=False)
    measure(
        [CUEFUSE, "train", f"{name}.csv", "--out", name, *options, "--config", "splits=1"], work
    )
    measure([CUEFUSE, "export", name, "--out", f"{name}.onnx"], work)
    return Model.load(work / name)


def _butterflies(data: Path) -> tuple[pd.DataFrame, list[Path]]:
    """Return a table of 10 photos a class, and 300 others."""
    files = sorted(data.glob("butterflies/*/*.jpg"))
    table = pd.DataFrame({"path": files, "label": [file.parent.name for file in files]})
    trained = table.groupby("label").head(10)
    return trained, table.drop(trained.index).sample(300, random_state=0)["path"].tolist()


def exports(data: Path, work: Path) -> Figures:
    trained, others = _butterflies(data)
    few = trained.groupby("label").head(8).query("label in ('admiral', 'peacock', 'zebra')")
    also = few.query("label != 'zebra'").assign(label="red")
    one_class = "--config", "one_class=true", "group_folders=false"
    kinds = {
        "auto": (trained,),
        "best": (few, "--preset", "best"),
        "detail": (few, "--preset", "detail"),
        "one_class": (trained.head(20).assign(label="good"), *one_class),
        "multilabel": (pd.concat([few, also]), "--config", "table.multilabel=true"),
    }
    tiles = [_pixels(file)[:128, :128] for file in sorted(data.glob("scene15/*/*.jpg"))[::2000]]
    large = np.asarray(Image.open(others[0]).resize((4000, 3000)))
    images = [*map(_pixels, others[:6]), *tiles, large, np.zeros((480, 640, 3), np.uint8)]
    python, arrays = bare_python(work / "bare"), [work / f"{n}.npy" for n in range(len(images))]
    for file, image in zip(arrays, images, strict=True):
        np.save(file, image)
    for name, settings in kinds.items():
        model, file = _exported(work, name, *settings), work / f"{name}.onnx"
        found = json.loads(subprocess.check_output([python, "-c", _OUTPUTS, file, *arrays]))
        names, same, errors = np.array([*model.classes, "unsure", "unknown"]), 0, []
        for (label, probabilities), expected in zip(found, model.classify(images), strict=True):
            given = names[np.flatnonzero(label)] if model.multilabel else names[[label]]
            same += {*given, "unknown"} == {*np.ravel(expected.label), "unknown"}
            errors.append(np.abs(probabilities - expected.probabilities).max())
        yield (
            f"The export of `{name}`, on the same pixels",
            f"{same} of {len(images)} labels; probabilities within {max(errors):.0e}; "
            f"{file.stat().st_size / 1e6:.0f} MB",
        )


def runtimes(data: Path, work: Path) -> Figures:
    from playwright.sync_api import sync_playwright

    trained, files = _butterflies(data)
    model = _exported(work, "shapes", trained)
    (work / "classes.json").write_text(json.dumps(model.classes))
    for code, name in re.findall(r"```\w+\n((?:#|<!--) (\w+\.\w+).*?)```", _PAGE.read_text(), re.S):
        (work / name).write_text(code)
    small = [bare_python(work / "bare"), "classify.py", "shapes.onnx"]
    expected = model.predict(files)
    first = np.median([measure([*small, files[0]], work).seconds for _ in range(5)])
    usage = measure([*small, *files], work)
    printed, further = usage.output, (usage.seconds - first) / (len(files) - 1)
    yield (
        "`classify.py`: the first image; each further one",
        f"{first:.2f} s; {1e3 * further:.0f} ms",
    )
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        found = {
            "ONNX Runtime": [line.split("\t")[1] for line in printed.splitlines()],
            "OpenVINO": in_openvino(work, files),
            "Chromium": in_browser(browser, work, files),
        }
    for name, labels in found.items():
        yield f"`predict`'s labels from JPEG files, in {name}", f"{sum(labels == expected)} of 300"


ALL = {run.__name__: run for run in (exports, runtimes)}

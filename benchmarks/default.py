"""The default preset beside the script that it replaces, both as a user runs them."""

import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.processes import CUEFUSE, measure
from benchmarks.runs import Figures
from cuefuse import Model
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.networks.hub import DEFAULT_MODEL
from cuefuse.networks.pixels import network_input

_CLASSES, _CORES, _BATCH = 10, 2, 4


def _flowers(data: Path, folder: Path, numbers: range) -> list[Path]:
    for kind in range(_CLASSES):
        (folder / f"flower {kind}").mkdir(parents=True, exist_ok=True)
        for number in numbers:
            photo = data / f"flower17/jpg/image_{80 * kind + number + 1:04}.jpg"
            shutil.copy(photo, folder / f"flower {kind}")
    return sorted(folder.glob("*/*.jpg"))


def training(data: Path, work: Path) -> Figures:
    train = [CUEFUSE, "train", "photos", "--out", "m"]
    peer = ["env", f"PYTHONPATH={Path(__file__).parents[1]}", sys.executable, "-m"]
    # Both sides start with their downloads and caches in place.
    _flowers(data, work / "warm/photos", range(70, 75))
    measure(train, work / "warm")
    measure([*peer, "benchmarks.peer_probe", "photos"], work / "warm")
    _flowers(data, work / "photos", range(50))
    theirs, ours = measure([*peer, "benchmarks.peer_probe", "photos"], work), measure(train, work)
    yield (
        "The probe script, 500 photos, five folds",
        f"{theirs.seconds:.1f} s, {theirs.output.strip()}%",
    )
    score, lead = ours.output.partition(" ")[0], theirs.seconds / ours.seconds
    yield "`cuefuse train`", f"{ours.seconds:.1f} s, {score}; {lead:.2f} times as fast"
    size = sum(file.stat().st_size for file in (work / "m.work").rglob("*"))
    yield "Its work folder", f"{size / 1e9:.2f} GB"
    _flowers(data, work / "photos", range(50, 55))
    again = measure(train, work).seconds
    yield "With 50 more photos", f"{again:.1f} s, {again / ours.seconds:.2f} of the time"


def _timed(work: object) -> np.ndarray:
    """Return seconds by the clock and of all threads' processor time, the least of three tries."""
    tries = []
    for _ in range(3):
        started = np.array([time.perf_counter(), time.process_time()])
        work()
        tries.append([time.perf_counter(), time.process_time()] - started)
    return np.min(tries, axis=0)


def predicting(data: Path, work: Path) -> Figures:
    import torch
    from transformers import AutoModel

    photos = _flowers(data, work / "photos", range(4))
    pixels = np.concatenate(
        [network_input(load_image(p, WorkingSize(360)), 224, "centre") for p in photos]
    )
    network = AutoModel.from_pretrained(DEFAULT_MODEL).requires_grad_(False)
    torch.set_num_threads(1)
    kinds = [torch.float32, *[torch.bfloat16] * torch.cpu._is_avx512_bf16_supported()]
    batches, times = torch.from_numpy(pixels).split(_BATCH), []
    with ThreadPoolExecutor(_CORES) as pool:
        for kind in kinds:
            network.to(kind)
            times.append(_timed(lambda k=kind: list(pool.map(network, (b.to(k) for b in batches)))))
    measure([CUEFUSE, "train", "photos", "--out", "m"], work)
    model = Model.load(work / "m")
    clock, processor = np.min(times, axis=0) / _timed(lambda: model.predict(photos))
    figure = f"{processor:.2f} times as fast in processor time, {clock:.2f} by the clock"
    yield "`Model.predict`, 40 photos, against PyTorch's network alone", figure


_THE_EXPORT_ALONE = """
import sys, numpy, onnxruntime
from PIL import Image
onnxruntime.InferenceSession("m.onnx").run(None, {"image": numpy.asarray(Image.open(sys.argv[1]))})
"""


def one_image(data: Path, work: Path) -> Figures:
    photo, *_ = _flowers(data, work / "photos", range(4))
    measure([CUEFUSE, "train", "photos", "--out", "m"], work)
    measure([CUEFUSE, "export", "m", "--out", "m.onnx"], work)
    model, seconds = Model.load(work / "m"), {}
    for model.cores in (1, _CORES):
        seconds[model.cores] = _timed(lambda: [model.classify(photo) for _ in range(10)])[0] / 10
    figure = f"{1e3 * seconds[1]:.0f} ms; {1e3 * seconds[_CORES]:.0f} ms"
    yield "`classify` on one core; on two", f"{figure}; {seconds[1] / seconds[_CORES]:.2f} times"
    starts = [CUEFUSE, "predict", "m", photo], [sys.executable, "-c", _THE_EXPORT_ALONE, photo]
    ours, least = np.median([[measure(c, work).seconds for c in starts] for _ in range(7)], axis=0)
    yield (
        "From a cold start: `predict`; the export in ONNX Runtime",
        f"{ours:.2f} s; {least:.2f} s; {ours / least:.2f} times as long",
    )


ALL = {run.__name__: run for run in (training, predicting, one_image)}

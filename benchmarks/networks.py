"""What building each network's graph costs, and how well it agrees with Transformers."""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.processes import measure
from benchmarks.runs import Figures
from cuefuse.datasets.published import PUBLISHED, read_published
from cuefuse.graphs.runtime import Session
from cuefuse.images.loading import WorkingSize, load_image
from cuefuse.networks import graph as layers
from cuefuse.networks.pixels import DEVIATION, MEAN, network_input
from cuefuse.networks.quantisation import agreement
from cuefuse.networks.tokens import Network
from cuefuse.steps.picture import Picture

_MODELS = [f"facebook/dinov2-{size}" for size in ("small", "with-registers-small", "base")]
_MODELS += ["google/siglip2-base-patch16-224"]
_IMAGES_A_SET = 3


def building(_data: Path, work: Path) -> Figures:
    script = "from cuefuse.networks.tokens import Network; Network().convert()"
    # The first time may download.
    *_, usage = (measure([sys.executable, "-c", script], work, cores=1) for _ in range(2))
    yield "Building the default graph", f"{usage.seconds:.1f} s, {usage.memory_gb:.2f} GB"


def fidelity(data: Path, _work: Path) -> Figures:
    sets = [read_published(name, data).files for name in PUBLISHED if (data / name).exists()]
    files = [f for each in sets for f in each[:: len(each) // _IMAGES_A_SET][:_IMAGES_A_SET]]
    pictures = [Picture(load_image(file, WorkingSize(360))) for file in files]
    for model in _MODELS:
        expected = _by_transformers(Network(model=model), pictures)
        for step in (Network(model=model, floats=floats) for floats in (True, False)):
            session = Session(graph := step.convert()["onnx"].tobytes())
            inputs = (network_input(picture.rgb, step.side) for picture in pictures)
            found = (session.run({"pixels": pixels})["tokens"][0] for pixels in inputs)
            cosines = list(map(agreement, found, expected))
            yield (
                f"`{model}` {'in floats' if step.floats else 'as delivered'}",
                f"cosine {np.mean(cosines):.5f}, at least {min(cosines):.5f} on {len(files)} "
                f"images; {len(graph) / 1e6:.0f} MB",
            )


def _by_transformers(step: Network, pictures: list[Picture]) -> list[np.ndarray]:
    import torch
    from transformers import AutoModel

    network = AutoModel.from_pretrained(step.model, revision=step.revision).requires_grad_(False)
    pixels = np.concatenate([network_input(picture.rgb, step.side) for picture in pictures])
    if not hasattr(network, "vision_model"):
        return list(network(torch.from_numpy(pixels)).last_hidden_state.numpy())
    pixels = 2 * (pixels * DEVIATION[:, None, None] + MEAN[:, None, None]) - 1
    found = network.vision_model(torch.from_numpy(pixels).float())
    return list(torch.cat([found.pooler_output[:, None], found.last_hidden_state], 1).numpy())


def _openvino_settings() -> dict[str, tuple[bytes, dict[str, object]]]:
    """Its own int8 takes int8 weights, and rounds the activations in groups as it runs."""
    import openvino

    def with_int8_weights(x: object, weight: np.ndarray, steps: np.ndarray) -> object:
        return x @ (x.graph.constant(weight).astype(np.float32) * steps)

    floats = Network(floats=True).convert()["onnx"].tobytes()
    with patch.object(layers, "int8_matmul", with_int8_weights):
        compressed = Network().convert()["onnx"].tobytes()
    abilities = openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings = {}
    for kind in ("f32", "bf16")[: 1 + ("BF16" in abilities)]:
        hint = {"INFERENCE_PRECISION_HINT": kind, "INFERENCE_NUM_THREADS": 1}
        settings[kind] = floats, hint
        settings[f"int8 and {kind}"] = compressed, hint | {"DYNAMIC_QUANTIZATION_GROUP_SIZE": 32}
    return settings


def network(data: Path, _work: Path) -> Figures:
    """The default network on one thread. The runtimes take turns, and the median time counts."""
    import openvino

    files = [
        file
        for name in ("soccer", "scene15", "eurosat", "flower17")
        for file in sorted((data / name).rglob("*.jpg"))[::60][:_IMAGES_A_SET]
    ]
    inputs = [network_input(load_image(file, WorkingSize(360)), 224) for file in files]
    core, settings = openvino.Core(), _openvino_settings()
    exact, ours = Session(settings["f32"][0]), Session(Network().convert()["onnx"].tobytes())
    runs = {"cuefuse": ours.run} | {
        f"OpenVINO in {name}": core.compile_model(core.read_model(graph), "CPU", hints)
        for name, (graph, hints) in settings.items()
    }
    found = {name: [] for name in runs}
    for pixels in inputs:
        expected = exact.run({"pixels": pixels})["tokens"][0]
        for name, run in runs.items():
            started, tokens = time.perf_counter(), run({"pixels": pixels})["tokens"][0]
            found[name].append((time.perf_counter() - started, agreement(tokens, expected)))
    own = np.median(found["cuefuse"], axis=0)[0]
    for name, pairs in found.items():
        seconds, least = np.median(pairs, axis=0)[0], np.min(pairs, axis=0)[1]
        yield name, f"{1e3 * seconds:.0f} ms, cosine {least:.4f}; {seconds / own:.2f} times as long"


ALL = {run.__name__: run for run in (building, fidelity, network)}

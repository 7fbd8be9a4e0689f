import json
import os
import pickle
import sys

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from safetensors.numpy import load_file, save_file

from cuefuse import Model
from cuefuse.config.registry import as_settings, from_settings
from cuefuse.errors import InputError
from cuefuse.graphs import runtime
from cuefuse.networks import backbone, quantisation
from cuefuse.networks.class_names import as_words
from cuefuse.networks.tokens import ClassToken, Network
from cuefuse.steps.picture import Picture
from cuefuse.steps.roles import ImageContext
from tests.models import fit_preset
from tests.networks.tiny import network_outputs, save_tiny_network
from tests.running import call
from tests.stand_ins import apply


def tokens_of(step, rgb):
    return next(network_outputs(step, [rgb]))[0]


def byte_weights(step):
    stored = onnx.load_from_string(step.convert()["onnx"].tobytes()).graph.initializer
    return [array for array in map(onnx.numpy_helper.to_array, stored) if array.dtype == np.int8]


def test_bytes_agree_with_floats_and_cannot_saturate(tmp_path, rgb):
    step = Network(model=save_tiny_network(tmp_path), side=56)
    floats = tokens_of(Network(model=step.model, side=56, floats=True), rgb)
    assert 0.995 < quantisation.agreement(tokens_of(step, rgb), floats) < 1
    weights = byte_weights(step)
    assert len(weights) == 4 * 4 - 1
    for pairs in (each.astype(int).reshape(-1, 2, each.shape[1]) for each in weights):
        sums = [np.maximum(sign * pairs, 0).sum(axis=1).max() for sign in (1, -1)]
        assert 255 * 126 <= 255 * max(sums) < 2**15
    assert_array_equal(step.convert()["onnx"], step.convert()["onnx"])


def test_what_fails_in_bytes_stays_in_floats(tmp_path, rgb):
    """The second layer's perceptron gets two large units that cancel, which rounding upsets."""
    n_sound = len(byte_weights(Network(model=save_tiny_network(tmp_path), side=56)))
    weights = load_file(file := tmp_path / "model.safetensors")
    widen, bias, narrow = (
        weights[f"encoder.layer.1.mlp.{name}"] for name in ("fc1.weight", "fc1.bias", "fc2.weight")
    )
    widen[1], bias[:2] = 100 * widen[1], 1000
    widen[0] += widen[1]
    narrow[:, 0] *= 10
    narrow[:, 1] = -narrow[:, 0]
    save_file(weights, file)
    step = Network(model=str(tmp_path), side=56)
    floats = tokens_of(Network(model=step.model, side=56, floats=True), rgb)
    assert len(byte_weights(step)) < n_sound
    assert quantisation.agreement(tokens_of(step, rgb), floats) > 0.99


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
def test_files_that_were_cut_short_get_a_message(tmp_path, name):
    save_tiny_network(tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:60])
    with pytest.raises(InputError, match="Cannot read the pretrained network"):
        from_settings({"type": "network", "model": str(tmp_path)}).convert()


def test_other_architectures_are_refused(tmp_path):
    with pytest.raises(InputError, match="is not a DINOv2"):
        from_settings({"type": "network", "model": save_tiny_network(tmp_path, "swin")})


def test_a_damaged_graph_gets_a_message(rgb):
    with pytest.raises(InputError, match="cannot run the model's network"):
        runtime.Session(bytes(range(99)))
    step = Network(side=56, width=6, patch=14, revision="r")
    with pytest.raises(InputError, match="network is damaged"):
        apply(step, rgb, {step.key: {"onnx": np.arange(99, dtype=np.uint8)}})


def test_a_gpu_has_its_own_key_and_falls_back_on_the_cpu(
    tmp_path, rgb, monkeypatch, capsys, caplog
):
    settings = {"model": save_tiny_network(tmp_path), "side": 56}
    in_bytes, in_floats = Network(**settings), Network(**settings, device="cpu")
    for module in (backbone, runtime):
        monkeypatch.setattr(module, "has_gpu_runtime", lambda: True)
    monkeypatch.setattr(runtime, "_on_gpu", lambda *_: print("EP Error") or 1 / 0)
    on_gpu = Network(**settings)
    assert len({in_bytes.key, in_floats.key, on_gpu.key}) == 3
    found, expected = (apply(s, rgb, {s.key: s.convert()}) for s in (on_gpu, in_floats))
    assert_array_equal(found, expected)
    assert not capsys.readouterr().out and caplog.text.count("so the CPU does") == 1
    # A job takes the plan's word for it, whatever its own node has.
    assert from_settings(as_settings(in_bytes)).key == in_bytes.key


@pytest.mark.parametrize(
    "cause", ["CUDA failure 100: no CUDA-capable device is detected", "Invalid device ID: 3"]
)
def test_the_cause_of_a_gpu_s_fault_is_not_lost_behind_paths(monkeypatch, caplog, cause):
    def fail(*_):
        raise RuntimeError(f"{'/core/providers/cuda.cc:66 ' * 20}{cause}; GPU=-1")

    monkeypatch.setattr(runtime, "_on_gpu", fail)
    assert runtime._on_gpu_if_able(b"", "cuda:3") is None
    assert caplog.messages[-1].endswith(f"so the CPU does: {cause}")


def test_cached_tokens_are_pooled_without_a_gpu(tmp_path, rgb, monkeypatch):
    network = Network(model=save_tiny_network(tmp_path), side=56, device="cuda:1")
    states, asked = {network.key: network.convert()}, []
    monkeypatch.setattr(runtime, "has_gpu_runtime", lambda: True)
    monkeypatch.setattr(runtime, "_on_gpu", lambda _, index: asked.append(index))
    image = ImageContext(Picture(rgb), states)
    image.output(network)
    assert asked == [1]
    image.output(ClassToken(network=network))
    assert asked == [1]


def test_telemetry_is_off_and_nothing_is_left_in_the_home_folder(tmp_path):
    script = (
        "import os, cuefuse.graphs.runtime as runtime; runtime.has_gpu_runtime()\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], os.environ['HF_HUB_DISABLE_TELEMETRY'])"
    )
    environment = {name: text for name, text in os.environ.items() if "TELEMETRY" not in name}
    done = call([sys.executable, "-c", script], env=environment | {"HOME": str(tmp_path)})
    assert done.stdout.split() == ["1", "1"] and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "words"),
    [("03_AnnualCrop", "annual crop"), ("T-shirt/top", "t shirt top"), ("7", "7"), ("Öl", "öl")],
)
def test_folders_names_become_words(name, words):
    assert as_words(name) == words


def test_a_model_that_has_been_used_can_be_pickled(tmp_path, rgb):
    model, *_ = fit_preset("auto", network={"model": save_tiny_network(tmp_path), "side": 56})
    expected = model.predict_proba(rgb)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(rgb), expected)
    model.save(tmp_path / "model")
    assert str(tmp_path).encode("utf-32-le") not in (tmp_path / "model").read_bytes()
    assert_array_equal(Model.load(tmp_path / "model").predict_proba(rgb), expected)


def test_a_network_gets_its_own_mean_and_deviation(tmp_path, rgb):
    usual = Network(model=save_tiny_network(tmp_path, "vit"), side=56, floats=True)
    stated = {"image_mean": [0.5] * 3, "image_std": 0.5, "do_normalize": True}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(stated))
    own, square = Network(model=str(tmp_path), side=56, floats=True), rgb[:56, :56]
    pixels = (square / 127.5 - 1).transpose(2, 0, 1)[None].astype(np.float32)
    expected = runtime.Session(usual.convert()["onnx"].tobytes()).run({"pixels": pixels})
    assert_allclose(tokens_of(own, square), expected["tokens"][0], atol=1e-4)
    assert from_settings(json.loads(json.dumps(as_settings(own)))).graph_keys == own.graph_keys


def test_a_lone_image_shares_the_cores_and_gets_the_same_answer(tmp_path, rgb, monkeypatch):
    model, *_ = fit_preset("auto", network={"model": save_tiny_network(tmp_path), "side": 224})
    started, threads, model.cores = runtime._started, [], 4
    monkeypatch.setattr(runtime, "_started", lambda *a: threads.append(a[2]) or started(*a))
    assert_array_equal(model.predict_proba(rgb)[0], model.predict_proba([rgb] * 3)[0])
    assert threads == [4, 1]


def test_predict_imports_no_compiler_and_no_library_of_training(tmp_path, rgb):
    model, *_ = fit_preset("auto", network={"model": save_tiny_network(tmp_path), "side": 56})
    model.save(tmp_path / "model")
    Image.fromarray(rgb).save(tmp_path / "1.png")
    blocked = "numba", "scipy", "sklearn", "pandas", "pyarrow", "matplotlib", "snakemake"
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked}))\n"
        "from cuefuse.app.cli import main; sys.exit(main())"
    )
    done = call([sys.executable, "-c", script, "predict", "model", "1.png"], cwd=tmp_path)
    assert model.predict(rgb)[0] in done.stdout

"""A network as an ONNX graph with byte weights: made once with PyTorch, and run without it."""

import logging
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from cuefuse.errors import InputError

_OPSET = 20


def quantise(network: Any, side: int) -> np.ndarray:
    """Return the bytes of a graph from (1, 3, side, side) `pixels` to the last layer's tokens."""
    import onnxruntime
    import torch
    from onnxruntime.quantization import quantize_dynamic

    class LastLayer(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, pixels: Any) -> Any:
            return self.network(pixel_values=pixels).last_hidden_state

    # The quantiser advises, through the root logger, the folding that is done here.
    logging.getLogger().addFilter(lambda record: "pre-processing" not in record.getMessage())
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        traced, folded, in_bytes = (f"{folder}/{name}.onnx" for name in range(3))
        example = (torch.zeros(1, 3, side, side),)
        options: dict[str, Any] = {"input_names": ["pixels"], "opset_version": _OPSET}
        _fix_positions(network, example)
        torch.onnx.export(LastLayer().eval(), example, traced, dynamo=False, **options)
        # What follows from the fixed side is computed here, and not for every image.
        folding = _options()
        folding.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        folding.optimized_model_filepath = folded
        onnxruntime.InferenceSession(traced, folding, ["CPUExecutionProvider"])
        # Without VNNI, two byte products are summed in 16 bits. With weights from -64 to 64, that
        # sum is at most 2 x 255 x 64 and cannot saturate, so all processors agree.
        quantize_dynamic(folded, in_bytes, ["MatMul", "Gemm"], per_channel=True, reduce_range=True)
        return np.frombuffer(Path(in_bytes).read_bytes(), np.uint8)


def _fix_positions(network: Any, example: tuple[Any]) -> None:
    """Resample the position embeddings now, since ONNX lacks the way that some networks do it."""
    embeddings, resampled = network.embeddings, list[Any]()
    resample = embeddings.interpolate_pos_encoding

    def once(*arguments: Any) -> Any:
        if not resampled:
            resampled.append(resample(*arguments).detach())
        return resampled[0]

    embeddings.interpolate_pos_encoding = once
    embeddings(*example)


def start_session(graph: np.ndarray) -> Any:
    import onnxruntime

    try:
        return onnxruntime.InferenceSession(graph.tobytes(), _options(), ["CPUExecutionProvider"])
    except Exception as error:
        raise InputError(f"ONNX Runtime cannot run the model's network: {error!r}.") from error


def _options() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # One image on one thread, so that no answer depends on the cores or on other images.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # A graph may be a stranger's, and could name any file as its weights.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    return options

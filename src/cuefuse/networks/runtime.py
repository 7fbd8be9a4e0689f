"""Running a graph in ONNX Runtime, on the CPU or a GPU."""

import io
import logging
import os
from contextlib import redirect_stdout
from typing import Any

import numpy as np

from cuefuse.errors import InputError

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

logger = logging.getLogger("cuefuse.network")


def has_gpu_runtime() -> bool:
    import onnxruntime

    return _CUDA in onnxruntime.get_available_providers()


def start_session(graph: bytes, gpu: str | None = None) -> Any:
    """Start on a GPU such as `cuda:1`; on the CPU if that is absent, or cannot run the graph."""
    import onnxruntime

    if gpu and has_gpu_runtime():
        try:
            # ONNX Runtime prints its faults to standard output, where `predict` writes its table.
            with redirect_stdout(io.StringIO()):
                return _on_gpu(graph, int(gpu.partition(":")[2] or 0))
        except Exception as error:
            cause = " ".join(str(error).split())[:200]
            logger.warning("cuefuse: The GPU cannot run the network, so the CPU does: %s", cause)
    try:
        return onnxruntime.InferenceSession(graph, _options(), [_CPU])
    except Exception as error:
        raise InputError(f"ONNX Runtime cannot run the model's network: {error!r}.") from error


def _on_gpu(graph: bytes, index: int) -> Any:
    import onnxruntime

    onnxruntime.preload_dlls()
    # In full floats, so that the model gives the same answers on a CPU.
    providers = [(_CUDA, {"device_id": index, "use_tf32": 0}), _CPU]
    session = onnxruntime.InferenceSession(graph, _options(), providers, enable_fallback=0)
    if _CUDA not in session.get_providers():
        raise RuntimeError("CUDA did not start.")
    # A card that is too old fails only here.
    session.run(None, {"pixels": np.zeros(session.get_inputs()[0].shape, np.float32)})
    return session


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

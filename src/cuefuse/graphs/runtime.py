"""Running a graph in ONNX Runtime, on the CPU or a GPU."""

import io
import logging
import os
import re
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from functools import cache, wraps
from typing import Any, TypeVar

import numpy as np

from cuefuse.errors import InputError
from cuefuse.graphs.builder import Graph
from cuefuse.graphs.tensor import Array, Tensor

#: The name and the dimensions of an RGB input of any size.
IMAGE, IMAGE_DIMS = "image", (None, None, 3)
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
# ONNX Runtime puts the cause of a GPU's fault after long C++ paths and signatures.
_GPU_FAULT = re.compile(r"(CU[A-Z]+ failure|Invalid device ID)[^;]*")
_FATAL_ONLY = 4

logger = logging.getLogger("cuefuse.network")

Formula = TypeVar("Formula", bound=Callable[..., Any])


class Session:
    """A graph on a GPU such as `cuda:1`; on the CPU if that is absent, or cannot run it."""

    def __init__(self, graph: bytes, gpu: str | None = None, threads: int = 1) -> None:
        self._session: Any = _on_gpu_if_able(graph, gpu) if gpu and has_gpu_runtime() else None
        try:
            self._session = self._session or _started(graph, [_CPU], threads)
        except Exception as error:
            raise _cannot_run(error) from error
        self.inputs: list[str] = [each.name for each in self._session.get_inputs()]
        self._outputs = [each.name for each in self._session.get_outputs()]

    def run(self, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        try:
            return dict(zip(self._outputs, self._session.run(None, inputs), strict=True))
        except Exception as error:
            raise _cannot_run(error) from error


def in_graph(formula: Formula) -> Formula:
    """Run a formula of an RGB image and some settings in ONNX Runtime, also when given an array.

    So its pixels are those of an exported model to the last bit, which an int8 network amplifies.
    """

    @cache
    def session(*settings: Any) -> Session:
        graph = Graph()
        result = formula(graph.input(IMAGE, np.uint8, IMAGE_DIMS), *settings)
        return Session(graph.serialised({"result": result}))

    @wraps(formula)
    def run(rgb: Array, *settings: Any) -> Array:
        if isinstance(rgb, Tensor):
            return formula(rgb, *settings)
        return session(*settings).run({IMAGE: rgb})["result"]

    return run  # type: ignore[return-value]


def has_gpu_runtime() -> bool:
    import onnxruntime

    return _CUDA in onnxruntime.get_available_providers()


def _cannot_run(error: Exception) -> InputError:
    return InputError(f"ONNX Runtime cannot run the model's network: {error!r}.")


def _on_gpu_if_able(graph: bytes, gpu: str) -> Any:
    try:
        # ONNX Runtime prints its faults to standard output, where `predict` writes its table.
        with redirect_stdout(io.StringIO()):
            return _on_gpu(graph, int(gpu.partition(":")[2] or 0))
    except Exception as error:
        message = " ".join(str(error).split())
        cause = found[0].strip() if (found := _GPU_FAULT.search(message)) else message[:200]
        logger.warning("cuefuse: The GPU cannot run the network, so the CPU does: %s", cause)
        return None


def _on_gpu(graph: bytes, index: int) -> Any:
    import onnxruntime

    onnxruntime.preload_dlls()
    # Else every start warns of a plugin that is not needed, and a fault is told twice.
    onnxruntime.set_default_logger_severity(_FATAL_ONLY)
    # In full floats, so that the model gives the same answers on a CPU.
    session = _started(graph, [(_CUDA, {"device_id": index, "use_tf32": 0}), _CPU])
    if _CUDA not in session.get_providers():
        raise RuntimeError("CUDA did not start.")
    # A card that is too old fails only here.
    shapes = {each.name: [n or 1 for n in each.shape] for each in session.get_inputs()}
    session.run(None, {name: np.zeros(shape, np.uint8) for name, shape in shapes.items()})
    return session


def _started(graph: bytes, providers: list[Any], threads: int = 1) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # Threads divide an operator's outputs and never its sums, so no answer depends on them.
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    # Else they would spin on after each image, on cores that the caller needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = _FATAL_ONLY
    # A graph may be a stranger's, and could name any file as its weights.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", os.devnull
    )
    return onnxruntime.InferenceSession(graph, options, providers, enable_fallback=0)

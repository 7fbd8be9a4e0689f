"""What the process that local jobs are forked from imports, so that no job has to."""

import os

# Before NumPy loads. Snakemake would set these for a job of one thread.
for library in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["VECLIB_MAXIMUM_THREADS"] = "1"

import gc  # noqa: E402
import importlib  # noqa: E402

_MODULES = ["snakemake.logging", "snakemake.iocontainers", "cuefuse.app.run_outputs"]
_MODULES += ["cuefuse.jobs.audit", "cuefuse.jobs.network_cache", "cuefuse.reporting.page"]
_MODULES += ["onnx", "onnxruntime", "pyarrow.parquet", "scipy.optimize"]

gc.disable()
for module in _MODULES:
    importlib.import_module(module)
gc.freeze()
gc.enable()

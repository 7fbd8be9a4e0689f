"""Fast, explainable image classifiers that fuse shape, colour and self-similarity."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuefuse.app.api import train
    from cuefuse.app.suggesting import suggest
    from cuefuse.classifiers.additive import intersection_kernel
    from cuefuse.classifiers.estimators import LRFFClassifier
    from cuefuse.compression.estimators import AIB, DITC
    from cuefuse.cues.sift import dense_sift
    from cuefuse.model import Model
    from cuefuse.results.run import load_run

# Before either library is imported, here or in a job: cuefuse sends nothing anywhere.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

__all__ = [
    "AIB",
    "DITC",
    "LRFFClassifier",
    "Model",
    "dense_sift",
    "intersection_kernel",
    "load_run",
    "suggest",
    "train",
]

# Imported on first use: scikit-learn alone takes seconds, and most jobs never need it.
_MODULES = {
    "AIB": "compression.estimators",
    "DITC": "compression.estimators",
    "LRFFClassifier": "classifiers.estimators",
    "Model": "model",
    "load_run": "results.run",
    "suggest": "app.suggesting",
    "train": "app.api",
    "dense_sift": "cues.sift",
    "intersection_kernel": "classifiers.additive",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cuefuse' has no attribute '{name}'")
    return getattr(importlib.import_module(f"cuefuse.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

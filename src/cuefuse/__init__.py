"""Fast, explainable image classifiers that fuse shape, colour and self-similarity."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cuefuse.classifiers.intersection import intersection_kernel
    from cuefuse.compression.estimators import DITC
    from cuefuse.cues.sift import dense_sift

__all__ = ["DITC", "dense_sift", "intersection_kernel"]

# Imported on first use: scikit-learn alone takes seconds, and most jobs never need it.
_MODULES = {
    "DITC": "compression.estimators",
    "dense_sift": "cues.sift",
    "intersection_kernel": "classifiers.intersection",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'cuefuse' has no attribute '{name}'")
    return getattr(importlib.import_module(f"cuefuse.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

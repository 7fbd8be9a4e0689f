"""Format 2 has no rule for reading pixels, and no boxes. Otherwise it is format 3."""

from typing import Any

#: No step had yet raised its version.
STEP_VERSIONS: dict[str, int] = {}


def model_settings(about: dict[str, Any]) -> dict[str, Any]:
    """Such a model, like those of format 1, scales each deep image by its own largest value."""
    return about | {"pixels": {"choice": None}}


def dataset_plan(plan: dict[str, Any]) -> dict[str, Any]:
    return plan | {"pixel_settings": {}, "objects_key": ""}

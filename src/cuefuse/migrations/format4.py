"""Up to format 4, a model's own file held its training images' paths and signatures."""

import json
import os
from typing import Any

import numpy as np

from cuefuse.datasets.near_copies import FINGERPRINT_BYTES
from cuefuse.datasets.training_images import TrainingImages
from cuefuse.errors import InputError
from cuefuse.steps.step import State


def origin(stored: dict[str, Any]) -> dict[str, Any]:
    """Drop the paths, and the data set's name, which is that of its folder."""
    score = stored["score"] | {"basis": stored["score"]["basis"].split(": ", 1)[-1]}
    return {name: value for name, value in stored.items() if name != "paths"} | {"score": score}


def training_images(groups: dict[str, State], classes: list[str]) -> TrainingImages | None:
    if not (seen := groups["seen"]):
        return None
    stored = json.loads(groups["origin"]["json"].tobytes()) if groups["origin"] else {}
    paths = {str(image): str(path) for image, path in stored.get("paths", {}).items()}
    hashes = [f"{number:016x}" for number in seen["hashes"].tolist()]
    marks = dict(
        zip(groups["store"].get("images", ()), groups["store"].get("labels", ()), strict=True)
    )
    marks |= zip(hashes, groups["held_out"].get("labels", ()), strict=False)
    labels = {str(i): [classes[n] for n in np.flatnonzero(row > 0)] for i, row in marks.items()}
    signatures = seen.get("fingerprints", np.empty((0, FINGERPRINT_BYTES), np.uint8))
    if signatures.shape[1:] != (FINGERPRINT_BYTES,) or signatures.dtype != np.uint8:
        raise InputError("the array 'fingerprints' of its record of images does not fit.")
    # Signatures were stored in order of path, and paths only of up to 2000 images.
    signed = sorted(paths, key=lambda image: paths[image].replace(os.sep, "\0"))
    return TrainingImages(
        paths=paths,
        labels=labels,
        signatures=list(map(bytes, signatures)),
        signed=signed if len(signed) == len(signatures) else [""] * len(signatures),
    )


def with_label_sets(record: dict[str, Any]) -> dict[str, Any]:
    """Under corrections, the plain names went to the corrected labels' files."""
    if "uncorrected_manifest" not in record["files"]:
        return record
    names = {
        "manifest": "corrected_manifest",
        "scores": "corrected_scores",
        "uncorrected_manifest": "manifest",
        "uncorrected_scores": "scores",
    }

    def renamed(part: dict[str, Any]) -> dict[str, Any]:
        files = {names.get(kind, kind): paths for kind, paths in part["files"].items()}
        # Only the corrected labels' fits were listed.
        files |= {"corrected_fitted": files["fitted"]} if "fitted" in files else {}
        return part | {"files": files}

    experiments = {name: renamed(each) for name, each in record["experiments"].items()}
    return renamed(record) | {"experiments": experiments}

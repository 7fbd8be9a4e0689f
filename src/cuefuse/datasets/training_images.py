"""What a work folder knows of a model's training images. The model's own file has none of it."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuefuse.datasets.groups import Copies, connected, copies_among, rows_sharing
from cuefuse.datasets.inspection import Inspected
from cuefuse.datasets.label_rows import LabelRows, hash_of
from cuefuse.datasets.near_copies import FINGERPRINT_BYTES
from cuefuse.datasets.near_copies.scenes import Pictures
from cuefuse.storage.files import DamagedFileError, naming_damage
from cuefuse.storage.npz import read_arrays, write_arrays

FILE_NAME = "training_images.npz"
NO_WORK_FOLDER = "The model's work folder was not found beside it (workdir names it)"


@dataclass(frozen=True)
class TrainingImages:
    #: By each image's hash: its absolute path at the time, and its classes.
    paths: dict[str, str] = field(default_factory=dict)
    labels: dict[str, list[str]] = field(default_factory=dict)
    #: The `specimen_key` of each patient or other group.
    specimens: list[str] = field(default_factory=list)
    #: What copies are found by, and each one's image; "" where that is not known.
    signatures: Sequence[bytes] = ()
    signed: list[str] = field(default_factory=list)
    #: Every row that was given, also of images that were not trained on.
    rows: LabelRows | None = None

    def write(self, file: Path) -> None:
        texts = {name: value for name, value in vars(self).items() if name != "signatures"}
        arrays: dict[str, Any] = {
            "json": np.frombuffer(json.dumps(texts, default=vars).encode(), np.uint8)
        }
        arrays |= {"signatures": self.signatures} if self.signed else {}
        write_arrays(file, [("", arrays)])

    @classmethod
    def read(cls, file: Path) -> Self:
        arrays = read_arrays(file, "")
        signatures = arrays.get("signatures", np.empty((0, FINGERPRINT_BYTES), np.uint8))
        with naming_damage(file):
            texts = json.loads(arrays["json"].tobytes())
            texts["rows"] = texts["rows"] and LabelRows(**texts["rows"])
        return cls(**texts, signatures=list(map(bytes, signatures)))

    @classmethod
    def find(cls, model: Path, hashes: set[str], workdir: Path | None = None) -> Self | None:
        """Look for a record that has all these images, in `workdir` or else near the model."""
        folders = [Path(f"{model}.work"), *sorted(model.parent.glob("*.work")), model.parent]
        results = (
            each for f in ([workdir] if workdir else folders) for each in f.glob("results/*")
        )
        for file in (folder / FILE_NAME for folder in (workdir or model.parent, *results)):
            with suppress(OSError, DamagedFileError):
                if hashes <= (found := cls.read(file)).paths.keys():
                    return found.only(hashes)
        return None

    def only(self, hashes: set[str]) -> Self:
        """A later run in the same work folder may have trained on more images."""
        rows = [row for row, image in enumerate(self.signed) if image in hashes]
        signatures = [self.signatures[row] for row in rows]
        return replace(self, signatures=signatures, signed=[self.signed[row] for row in rows])

    def file(self, image: str) -> str:
        """Return an image's path, or "" if that no longer holds it."""
        return path if hash_of(path := self.paths.get(image, "")) == image else ""

    def copies(
        self,
        images: Inspected,
        files: Sequence[str],
        labels: Sequence[list[str] | None],
        scene_share: float,
    ) -> tuple[np.ndarray, Copies]:
        """Mark the new images that copy a training image, and find their copies of each other.

        Both are searched together, since both show which look-alikes are a fixed scene.
        """
        n_known, count = len(self.signed), len(self.signed) + len(files)
        names = [*map(self.labels.get, self.signed), *labels]
        numbers: dict[frozenset[str], int] = {}
        codes = [-1 if n is None else numbers.setdefault(frozenset(n), len(numbers)) for n in names]
        pictures = Pictures(
            signatures=[*self.signatures, *images.signatures],
            contrasts=np.ones(count) if n_known else images.contrasts,
            labels=np.array(codes),
            file=lambda row: self.file(self.signed[row]) if row < n_known else files[row - n_known],
            n_known=n_known,
        )
        pairs, scenes = copies_among(pictures, scene_share)
        known, new = np.split(connected(count, pairs), [n_known])
        return np.isin(new, known), Copies(rows_sharing(new), scenes[n_known:])

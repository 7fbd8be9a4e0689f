"""Many images' descriptors, as a step that learns from them reads them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DescriptorLists:
    """Yields (keypoints, dimension) uint8 for each image. Stored ones are read only then."""

    read: Callable[[np.ndarray], Iterable[np.ndarray]]
    #: For each image, what `read` takes.
    items: np.ndarray

    @classmethod
    def of(cls, images: Sequence[np.ndarray]) -> "DescriptorLists":
        return cls(lambda items: map(images.__getitem__, items), np.arange(len(images)))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, rows: np.ndarray) -> "DescriptorLists":
        return DescriptorLists(self.read, self.items[rows])

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.read(self.items))

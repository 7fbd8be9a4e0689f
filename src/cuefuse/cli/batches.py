"""Files through a model a batch at a time, so that memory stays flat."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from tqdm import tqdm

from cuefuse.core.training import Batch
from cuefuse.datasets.images import UnreadableImageError
from cuefuse.model.predictor import Encoded, Predictor
from cuefuse.model.trained import IMAGES_AT_ONCE


class Opened(NamedTuple):
    #: The readable files, which are the batch's images.
    paths: list[str]
    batch: Batch
    faults: list[UnreadableImageError]


def batches(predictor: Predictor, paths: Sequence[str], cores: int) -> Iterator[Opened]:
    def encode(path: str) -> Encoded | UnreadableImageError:
        try:
            return predictor.encode(predictor.open(path))
        except UnreadableImageError as error:
            return error

    # The compiled loops, OpenCV and ONNX Runtime release the interpreter's lock.
    with (
        ThreadPoolExecutor(cores) as pool,
        tqdm(total=len(paths), unit="image", leave=False, disable=None, delay=2) as progress,
    ):
        size = max(IMAGES_AT_ONCE, 2 * cores)
        for chunk in (paths[first : first + size] for first in range(0, len(paths), size)):
            results = list(pool.map(encode, chunk))
            progress.clear()
            yield Opened(
                [path for path, r in zip(chunk, results, strict=True) if isinstance(r, dict)],
                predictor.batch([result for result in results if isinstance(result, dict)]),
                [result for result in results if not isinstance(result, dict)],
            )
            progress.update(len(chunk))

"""Files through a model a batch at a time, so that memory stays flat."""

import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from cuefuse._native.threads import IMAGES_AT_ONCE, in_batches
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.errors import InputError
from cuefuse.images.loading import UnreadableImageError
from cuefuse.model.predictor import Encoded, Predictor

Result = TypeVar("Result")
Faults = list[UnreadableImageError]


class OutputFolder(Protocol):
    root: Path

    def holds(self, path: Path) -> bool: ...


def photo_paths(given: list[str], output: OutputFolder | None) -> list[str]:
    """Search folders, and say what was passed over."""
    paths, search = [], PhotoSearch()
    for path in given:
        if not Path(path).is_dir():
            paths.append(path)
            continue
        # Earlier output is passed over, unless it is that which was asked for.
        inside = output if output and output.root.is_relative_to(Path(path).resolve()) else None
        photos = (Path(path, *parts) for parts in search.photos(Path(path)))
        paths += [str(photo) for photo in photos if not (inside and inside.holds(photo))]
    for note in search.notes():
        print(f"cuefuse: {note}", file=sys.stderr)
    if not paths:
        raise InputError(f"There are no images in {', '.join(given)}.")
    return paths


def in_chunks(
    work: Callable[[str], Result], paths: Sequence[str], cores: int
) -> Iterator[tuple[list[str], list[Result], Faults]]:
    """Yield some readable files, their results, and the faults of the others among them."""

    def attempt(path: str) -> tuple[str, Result | UnreadableImageError]:
        try:
            return path, work(path)
        except UnreadableImageError as error:
            return path, error

    batches = in_batches(attempt, paths, cores)
    for pairs in _with_progress(batches, len(paths)) if len(paths) > IMAGES_AT_ONCE else batches:
        read = [(path, r) for path, r in pairs if not isinstance(r, UnreadableImageError)]
        faults = [result for _, result in pairs if isinstance(result, UnreadableImageError)]
        yield [path for path, _ in read], [result for _, result in read], faults


def _with_progress(batches: Iterator[list[Result]], total: int) -> Iterator[list[Result]]:
    from tqdm import tqdm

    with tqdm(total=total, unit="image", leave=False, disable=None, delay=2) as progress:
        for batch in batches:
            progress.clear()
            yield batch
            progress.update(len(batch))


def encoded_files(
    predictor: Predictor, paths: Sequence[str], cores: int
) -> Iterator[tuple[list[str], list[Encoded], Faults]]:
    predictor = predictor.sharing_cores(len(paths), cores)
    return in_chunks(lambda path: predictor.encode(predictor.open(path)), paths, cores)

"""The rows that a model was trained from, which the next round of labelling carries on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path
from typing import Any

from cuefuse.datasets.photos import PhotoSearch
from cuefuse.hashing import file_digest

#: The columns by which a table that `label.html` saved knows its images, and unsettled classes.
HASH, UNCERTAIN = "cuefuse_id", "uncertain_labels"
# A renamed folder is sought among the neighbours of so many folders above a file.
_LEVELS, _MOST_MISSES = 4, 3


@dataclass(frozen=True)
class LabelRows:
    #: Each row's file, its classes, and those that it is neither in nor outside.
    files: list[str] = field(default_factory=list)
    labels: list[list[str]] = field(default_factory=list)
    uncertain: list[list[str]] = field(default_factory=list)
    #: The hash of each file; "" if it could not be read.
    hashes: list[str] = field(default_factory=list)
    #: The other columns by heading, and the headings of the `path`, the `label` and any `split`.
    cells: dict[str, list[str]] = field(default_factory=dict)
    headings: dict[str, str] = field(default_factory=lambda: {"path": "path", "label": "label"})

    def keeping(self, rows: Iterable[int]) -> "LabelRows":
        rows = list(rows)

        def some(column: list[Any]) -> list[Any]:
            return [column[row] for row in rows]

        return LabelRows(
            files=some(self.files),
            labels=some(self.labels),
            uncertain=some(self.uncertain),
            hashes=some(self.hashes),
            cells={heading: some(column) for heading, column in self.cells.items()},
            headings=self.headings,
        )


def hash_of(file: str | Path) -> str:
    with suppress(OSError, ValueError):
        return file_digest(Path(file)) if Path(file).is_file() else ""
    return ""


class Finder:
    """Finds images by their content, after they or a folder above them were renamed."""

    def __init__(self, known: Mapping[str, str] | None = None, root: Path | None = None) -> None:
        """`known` has some files by their hash, and `root` is a folder to search last."""
        self._known, self._root = dict(known or {}), root
        self._searched: set[Path] = set()
        self._renamed: dict[Path, Path] = {}
        self._misses: dict[Path, int] = defaultdict(int)

    def find(self, file: str, image: str) -> str | None:
        if hash_of(file) == image:
            return file
        if image not in self._known and (moved := self._in_a_renamed_folder(Path(file), image)):
            return str(moved)
        for folder in (Path(file).parent if file else None, self._root):
            if image not in self._known and folder and folder not in self._searched:
                self._searched.add(folder)
                photos = (folder.joinpath(*p) for p in PhotoSearch(is_lenient=True).photos(folder))
                self._known = {hash_of(photo): str(photo) for photo in photos} | self._known
        return self._known.get(image)

    def _in_a_renamed_folder(self, file: Path, image: str) -> Path | None:
        if (folder := file.parent) in self._renamed and hash_of(
            self._renamed[folder] / file.name
        ) == image:
            return self._renamed[folder] / file.name
        if self._misses[folder] < _MOST_MISSES:
            for old in file.parents[: min(_LEVELS, len(file.parents) - 1)]:
                for moved in old.parent.glob(f"*/{escape(file.relative_to(old).as_posix())}"):
                    if hash_of(moved) == image:
                        self._renamed[folder] = moved.parent
                        return moved
        self._misses[folder] += 1
        return None

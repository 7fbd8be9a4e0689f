"""Copies of images in a folder for each label. Labels are text, and never paths."""

import filecmp
import itertools
import os
import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

from cuefuse.errors import InputError
from cuefuse.storage.files import replacing

_LONGEST_BYTES = 200


class Sorter:
    def __init__(self, root: Path, labels: Iterable[str]) -> None:
        if root.exists() and not root.is_dir():
            raise InputError(f"--sort-into names a folder, and {root} is a file.")
        self.root, self._folders = root.resolve(), folder_names(labels)
        self._filled: set[Path] = set()

    def holds(self, path: Path) -> bool:
        """Whether a file lies where copies go, so that searching should pass it over."""
        folder = path.parent.resolve()
        return folder.parent == self.root and folder.name in self._folders.values()

    def place(self, source: Path, label: str) -> None:
        """Copy a file, replacing nothing. A copy that an earlier run made is not made again."""
        folder = self.root / self._folders[label]
        if folder.is_symlink():
            raise InputError(f"{folder} is a link, which may lead out of {self.root}.")
        for stem in numbered(shortened(source.stem)):
            target = folder / f"{stem}{source.suffix}"
            if target in self._filled:
                continue
            if not os.path.lexists(target):
                with replacing(target) as partial:
                    shutil.copy2(source, partial)
            elif not (target.is_file() and filecmp.cmp(source, target, shallow=False)):
                continue
            self._filled.add(target)
            return


def folder_names(labels: Iterable[str]) -> dict[str, str]:
    """Give each label a name of its own, also where file systems ignore case."""
    wanted = {label: _plain(label) for label in labels}
    names, taken = {}, set()
    # Labels that need no change keep their names.
    for label in sorted(wanted, key=lambda label: wanted[label] != label):
        names[label] = next(form for form in numbered(wanted[label]) if folded(form) not in taken)
        taken.add(folded(names[label]))
    return names


def numbered(name: str) -> Iterator[str]:
    """Yield `name`, `name (2)`, `name (3)` and so on."""
    return (f"{name} ({number})" if number > 1 else name for number in itertools.count(1))


def _plain(label: str) -> str:
    name = shortened(re.sub(r'[/\\:*?"<>|\x00-\x1f\ud800-\udfff]', "_", label))
    return re.sub(r"^[. ]|[. ]$", "_", name) or "no label"


def shortened(name: str) -> str:
    while len(os.fsencode(name)) > _LONGEST_BYTES:
        name = name[: min(len(name) - 1, _LONGEST_BYTES)]
    return name


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()

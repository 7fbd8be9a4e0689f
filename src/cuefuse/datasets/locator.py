"""Finding the photos that a table names, also as another machine or program wrote them."""

import itertools
import os
import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from cuefuse.datasets.photos import PhotoSearch


class Locator:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def photos(self) -> list[str]:
        """All those under the root, relative to it."""
        return list(map("/".join, PhotoSearch(is_lenient=True).photos(self.root)))

    def full_path(self, path: str) -> str:
        """As text, since making a Path for each of many rows would take most of the time."""
        return os.path.join(self.root, path)  # noqa: PTH118

    def as_written(self, path: str) -> str | None:
        """Allow for Windows' separators, and for macOS's way of storing accents."""
        slashed = path.replace("\\", "/")
        accented = (unicodedata.normalize(form, slashed) for form in ("NFC", "NFD"))
        forms = itertools.chain([path, slashed], accented)
        # Unlike Path.is_file, this does not raise on a cell too long to be a name.
        return next((form for form in forms if os.path.isfile(self.full_path(form))), None)  # noqa: PTH113

    def candidates(self, path: str) -> list[str]:
        """Return the file as written, or else the photos that it may mean."""
        if found := self.as_written(path):
            return [found]
        return next(filter(None, map(self._by_overlap, _unserved(path))), [])

    def _by_overlap(self, path: str) -> list[str]:
        wanted = _folded(path)
        by_overlap = defaultdict(list)
        for photo, folders in self._by_name.get(wanted[-1] if wanted else "", ()):
            pairs = zip(folders[::-1], wanted[-2::-1], strict=False)
            shared = sum(itertools.takewhile(bool, (a == b for a, b in pairs)))
            # A folder of the same name elsewhere must not stand in for a missing photo's own.
            if shared == len(wanted) - 1 or re.match(r"[/\\~]|\w+:[/\\]", path):
                by_overlap[shared].append(photo)
        return by_overlap[max(by_overlap, default=0)]

    @cached_property
    def _by_name(self) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
        index = defaultdict(list)
        for photo in self.photos:
            *folders, name = _folded(photo)
            # Label Studio's uploads lose their spaces and punctuation.
            uploaded = re.sub(r"[^-\w.]", "", name.replace(" ", "_"))
            for key in {name, PurePosixPath(name).stem, uploaded}:
                index[key].append((photo, tuple(folders)))
        return index


def _unserved(path: str) -> list[str]:
    """Return a path, and then what it was before a server made it an address or an upload."""
    address = unquote(re.sub(r"\?.*", "", re.sub(r"^.*/local-files/\?d=", "/", path)))
    return [path, address, re.sub(r"(^|/)[0-9a-f]{8}-(?=[^/]*$)", r"\1", address)]


def _folded(path: str) -> tuple[str, ...]:
    return PurePosixPath(unicodedata.normalize("NFC", path.replace("\\", "/")).casefold()).parts

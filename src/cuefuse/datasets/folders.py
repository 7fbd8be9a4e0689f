"""Data sets kept as a folder for each class."""

import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cuefuse.core.errors import InputError, listing
from cuefuse.datasets.images import is_photo
from cuefuse.datasets.listing import PART_NAMES, Listing, given_split

_LITTER_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}


def _is_hidden(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _LITTER_FOLDERS:
        return True
    # A run started inside the images' folder leaves its own figures there.
    return path.is_dir() and any((path / name).is_dir() for name in ("_cache", ".snakemake"))


def find_photos(
    folder: Path, litter: list[Path] | None = None, _above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """Yield the photos at any depth in order of name, following links but not in circles."""
    above = (*_above, folder.resolve())
    for path in sorted(folder.iterdir()):
        if not _is_hidden(path) and path.is_dir():
            if path.resolve() not in above:
                yield from find_photos(path, litter, above)
        elif not _is_hidden(path) and is_photo(path):
            yield path
        elif litter is not None:
            litter.append(path)


def _subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not _is_hidden(path))


def read_folders(root: Path) -> Listing:
    """Read `class/.../photo`, or `train/class/.../photo` with `val` and `test` beside it."""
    litter: list[Path] = []
    photos = list(find_photos(root, litter))
    # An unpacked archive often wraps the classes in one more folder.
    top = root
    while len(inner := _subfolders(top)) == 1 and len(_subfolders(inner[0])) > 1:
        top = inner[0]
    tops = _subfolders(top)
    parts = [folder for folder in tops if folder.name.lower() in PART_NAMES and _subfolders(folder)]
    if not any(PART_NAMES[part.name.lower()] == "train" for part in parts):
        parts = []
    class_folders = [folder for part in parts for folder in _subfolders(part)] or tops

    depth, known = len(top.parts) + bool(parts) + 1, {folder.parts for folder in class_folders}
    placed = [photo for photo in photos if photo.parts[:depth] in known]
    if not placed:
        raise InputError(
            f"{root} holds no class folders with images ({len(photos)} images lie loose). "
            "Put each class's images in a folder named after it, or give a label table."
        )
    # macOS stores accents apart from their letters.
    names = [[unicodedata.normalize("NFC", photo.parts[depth - 1])] for photo in placed]
    found = Listing.of_names(root, [photo.relative_to(root).as_posix() for photo in placed], names)

    notes = [f"Ignored {len(litter)} files and folders that are not images."] if litter else []
    if loose := sorted(set(photos) - set(placed)):
        notes.append(
            f"Left out {len(loose)} images that are in no class folder:{listing(loose, 5)}"
        )
    filled = {photo.parts[:depth] for photo in placed}
    if empty := [folder for folder in class_folders if folder.parts not in filled]:
        notes.append(f"These class folders hold no images:{listing(empty)}")
    sides = [PART_NAMES[photo.parts[depth - 2].lower()] for photo in placed] if parts else []
    return replace(found, given=given_split(sides), notes=notes)

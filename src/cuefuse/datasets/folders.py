"""Data sets kept as a folder for each class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import part_named, tidy, usual_spellings
from cuefuse.datasets.photos import PhotoSearch, exclusion_note, is_excluded, is_searched
from cuefuse.errors import InputError, listing

#: A path's parts below the root.
Parts = tuple[str, ...]

_REMEDY = "Set class_depth=1 if these are the classes, or class_depth=2 if the folders in them are."


class _Place(NamedTuple):
    """A class's folder, and the part of the split that it holds, if any."""

    label: str
    part: str | None = None


class _Tree:
    """The folders that hold photos, at any depth."""

    def __init__(self, photos: Sequence[Parts]) -> None:
        self.with_own_photos = {photo[:-1] for photo in photos}
        self._inner: dict[Parts, dict[Parts, None]] = defaultdict(dict)
        for folder in sorted(self.with_own_photos):
            for depth in range(len(folder)):
                self._inner[folder[:depth]][folder[: depth + 1]] = None

    def within(self, folder: Parts) -> list[Parts]:
        return list(self._inner.get(folder, ()))

    def names(self, folder: Parts) -> set[str]:
        return {inner[-1].casefold() for inner in self.within(folder)}

    def unwrapped(self, folder: Parts) -> Parts:
        """An unpacked archive often wraps its folders in one more, or several."""
        deeper = folder
        while len(inner := self.within(deeper)) == 1:
            deeper = inner[0]
        return deeper if inner else folder


def read_folders(
    root: Path,
    exclude: Sequence[str] = (),
    class_depth: int | None = None,
    case: str = "refuse",
    is_split: bool = True,
) -> Listing:
    """Read `class/.../photo`, with `train`, `val` and `test` above the classes or inside them."""
    search = PhotoSearch()
    every = [photo.relative_to(root).parts for photo in search.under(root)]
    photos = [photo for photo in every if not is_excluded("/".join(photo), exclude)]
    tree = _Tree(photos)
    places = _places_at(class_depth, photos) if class_depth else _places(tree, root)
    folders = {
        p: next((p[:n] for n in range(len(p), 0, -1) if p[:n] in places), None) for p in photos
    }
    placed = {photo: places[folder] for photo, folder in folders.items() if folder}
    if not placed:
        raise InputError(
            f"{root} holds no class folders with images ({len(photos)} images lie loose). "
            "Put each class's images in a folder named after it, or give a label table."
        )
    labels = _one_spelling([place.label for place in placed.values()], root, case)
    found = Listing.of_names(root, ["/".join(photo) for photo in placed], [[n] for n in labels])

    loose = ["/".join(photo) for photo in photos if photo not in placed]
    beside = {path for folder in places for path in root.joinpath(*folder[:-1]).iterdir()}
    used = {folder for photo in every for folder in root.joinpath(*photo).parents}
    empty = sorted(filter(is_searched, beside - used))
    parts = [place.part or "train" for place in placed.values()]
    layout = "a folder for each class"
    if len(set(parts)) > 1:
        layout += f", in {' and '.join(sorted(set(parts)))}"
    notes = [*search.notes(), exclusion_note(len(every) - len(photos), exclude)]
    if loose:
        notes.append(
            f"Left out {len(loose)} images that are in no class folder:{listing(loose, 5)}"
        )
    if empty:
        notes.append(f"These class folders hold no images:{listing(empty)}")
    return replace(found, layout=layout).noting(*notes).split_into(parts if is_split else [])


def _places_at(depth: int, photos: Sequence[Parts]) -> dict[Parts, _Place]:
    folders = {photo[:depth] for photo in photos if len(photo) > depth}
    return {f: _Place(f[-1], next(filter(None, map(part_named, f[-2::-1])), None)) for f in folders}


def _places(tree: _Tree, root: Path) -> dict[Parts, _Place]:
    tops = tree.within(tree.unwrapped(()))
    parts = {top: part for top in tops if (part := part_named(top[-1]))}
    others, shown = [top for top in tops if top not in parts], listing([top[-1] for top in tops], 5)
    training = [top for top, part in parts.items() if part == "train"]
    is_split = bool(training) and len(set(parts.values())) > 1
    if any(tree.within(top) for top in training) and (is_split or len(others) < 2):
        classes = {top: tree.within(tree.unwrapped(top)) for top in parts}
        # Other folders are left out, unless they look like one more part.
        if not any(tree.names(other) & tree.names(training[0]) for other in others):
            return {f: _Place(f[-1], parts[top]) for top in parts for f in classes[top]}
        raise InputError(
            f"Of the folders in {root}, only some are named as a split's parts. Rename the others "
            f"to train, val or test, or leave them out with exclude:{shown}"
        )
    if is_split:
        raise InputError(
            f"{root} is split, but its training images lie in no class folders. Sort them, or give "
            f"a label table; or set class_depth=1 if these are the classes:{shown}"
        )
    inner = {folder: part_named(folder[-1]) for top in tops for folder in tree.within(top)}
    if all(inner.values()) and "train" in inner.values() and len(set(inner.values())) > 1:
        return {folder: _Place(folder[-2], part) for folder, part in inner.items()}
    shared = set.intersection(*map(tree.names, tops)) if 2 <= len(tops) <= 3 else set()
    if sum(map(str.isalpha, (name[0] for name in shared))) > 1 and not tree.with_own_photos & {
        *tops
    }:
        raise InputError(
            f"The folders in {root} each hold {', '.join(sorted(shared)[:3])}, so they may be the "
            f"parts of a split. Name them train and test if so. {_REMEDY}{shown}"
        )
    return {top: _Place(top[-1]) for top in tops}


def _one_spelling(names: list[str], root: Path, case: str) -> list[str]:
    if odd := [ascii(name) for name in sorted(set(names)) if not _is_text(name)]:
        raise InputError(
            f"Rename these folders of {root}, whose names are not UTF-8:{listing(odd)}"
        )
    labels = [tidy(name) or name for name in names]
    if case == "distinct":
        return labels
    usual = usual_spellings(labels)
    if case == "refuse" and (odd := [f"'{a}' beside '{b}'" for a, b in usual.items() if a != b]):
        raise InputError(
            f"These class folders of {root} differ only in letter case or a stray mark. Join them, "
            f"or set table.case to merge or distinct:{listing(odd)}"
        )
    return [usual[label] for label in labels]


def _is_text(name: str) -> bool:
    return name == name.encode(errors="replace").decode()

"""Labels that the images' paths give: a folder for each class, or the class in each name."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from cuefuse.datasets.labelled import Entry, Labelled, checked
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.names import (
    PART_NAMES,
    letters,
    means_unlabelled,
    normalised_label,
    part_named,
    tidy,
)
from cuefuse.datasets.photos import Parts, PhotoSearch, is_searched
from cuefuse.errors import InputError, listing

# Folders that sort files by their kind, and say nothing of what they show.
_CONTAINERS = {"images", "imgs", "img", "jpegimages"}
_OUTPUTS = {"runs", "wandb", "mlruns", "lightning_logs"}
# `valid` and `blood_test` are likelier to be classes.
_UNSORTED_TESTS = re.compile(r"(test|testing|val|validation)(set|data|images)?\d*")
_BEFORE_A_NUMBER = r"^(.*?[^\W\d_].*?)[-_. (]*\d[\d\W_]*$"


class _Place(NamedTuple):
    """A class's folder, and the part of the split that it holds, if any."""

    label: str
    part: str | None = None


class _Tree:
    """The folders that hold photos, at any depth."""

    def __init__(self, root: Path, photos: Sequence[Parts]) -> None:
        self.root, self.counts = root, Counter[Parts]()
        self._inner: dict[Parts, dict[Parts, None]] = defaultdict(dict)
        for folder, count in sorted(Counter(photo[:-1] for photo in photos).items()):
            for depth in range(len(folder)):
                self._inner[folder[:depth]][folder[: depth + 1]] = None
                self.counts[folder[: depth + 1]] += count

    def within(self, folder: Parts) -> list[Parts]:
        return list(self._inner.get(folder, ()))

    def classes_in(self, folder: Parts) -> list[Parts]:
        """Return the folders that may be classes. An unpacked archive often wraps them in more."""
        deeper = folder
        while len(inner := self.within(deeper)) == 1:
            deeper = inner[0]
        found = filter(_may_be_a_class, inner or self.within(folder))
        return [each for each in found if not self._is_output(each)]

    def _is_output(self, folder: Parts) -> bool:
        """Other tools keep each run's plots in a folder of its own. A class has photos in it."""
        return folder[-1].casefold() in _OUTPUTS and self.counts[folder] == self.count(
            self.within(folder)
        )

    def class_names(self, folder: Parts) -> set[str]:
        return {normalised_label(inner[-1]) for inner in self.classes_in(folder)}

    def count(self, folders: Sequence[Parts]) -> int:
        return sum(self.counts[folder] for folder in folders)


def _may_be_a_class(folder: Parts) -> bool:
    return not means_unlabelled(folder[-1]) and folder[-1].casefold() not in _CONTAINERS


def read_folders(root: Path) -> Listing:
    return checked(by_folders(root, PhotoSearch()))


def by_folders(root: Path, search: PhotoSearch, class_depth: int | None = None) -> Labelled:
    """Read `class/.../photo`, with `train`, `val` and `test` above the classes or inside them."""
    photos = search.photos(root)
    tree = _Tree(root, photos)
    places = _places(tree) if class_depth is None else _places_at(class_depth, photos, root)
    folders = {
        folder: next((folder[:n] for n in range(len(folder), -1, -1) if folder[:n] in places), None)
        for folder in {photo[:-1] for photo in photos}
    }
    alike = {
        folder: Entry("", (tidy(label) or label,), part or "train", origin="/".join(folder))
        for folder, (label, part) in places.items()
    }
    entries = [
        alike[f]._replace(path="/".join(p)) for p in photos if (f := folders[p[:-1]]) is not None
    ]
    if not entries:
        raise InputError(
            f"{root} holds no class folders with images ({len(photos)} images lie loose). Put each "
            f"class's images in a folder named after it, or give a label table.{_hint(photos)}"
        )
    notes = search.notes()
    if loose := Counter("/".join(p[:-1]) or p[-1] for p in photos if folders[p[:-1]] is None):
        notes.append(
            f"Left out {loose.total()} images that are in no class's folder (class_depth can make "
            f"it one):{listing(list(loose), 10)}"
        )
    parents = {folder[:-1] for folder in places if folder}
    beside = {
        (*parent, path.name) for parent in parents for path in root.joinpath(*parent).iterdir()
    }
    used = {folder[:depth] for folder in search.folders for depth in range(len(folder) + 1)}
    if empty := sorted(filter(is_searched, (root.joinpath(*parts) for parts in beside - used))):
        notes.append(f"These class folders hold no images:{listing(empty)}")
    return Labelled(root, root, entries, "a folder for each class", notes=notes)


def by_names(root: Path, search: PhotoSearch, pattern: str | bool) -> Labelled:
    """Take the class from each file's name, and the split from the folders above it."""
    entries, unmatched = [], []
    for photo in search.photos(root):
        if label := _class_in_name(photo[-1], pattern):
            part = _part_among(photo[:-1]) or "train"
            entries.append(Entry("/".join(photo), (label,), part, origin="/".join(photo)))
        else:
            unmatched.append("/".join(photo))
    note = f"Left out {len(unmatched)} images whose names give no class:{listing(unmatched, 5)}"
    if not entries:
        raise InputError(f"class_in_name finds no class in {root}:{listing(unmatched, 5)}")
    notes = [*search.notes(), note if unmatched else ""]
    return Labelled(root, root, entries, "the class in each file's name", notes=notes)


def _class_in_name(name: str, pattern: str | bool = True) -> str:
    found = re.search(pattern if isinstance(pattern, str) else _BEFORE_A_NUMBER, Path(name).stem)
    return tidy(found[1] or "") if found else ""


def _hint(photos: Sequence[Parts]) -> str:
    names = Counter(filter(None, (_class_in_name(photo[-1]) for photo in photos)))
    if not 1 < len(names) <= len(photos) / 2:
        return (
            " If the files' names hold the classes, set class_in_name to a pattern that finds them."
        )
    shown = ", ".join(name for name, _ in names.most_common(3))
    return f" If the files' names give the classes ({shown}), set class_in_name=true."


def _part_among(folders: Parts) -> str | None:
    return next(filter(None, map(part_named, folders[::-1])), None)


def _places_at(depth: int, photos: Sequence[Parts], root: Path) -> dict[Parts, _Place]:
    if not depth:
        return {(): _Place(root.resolve().name)}
    folders = {photo[:depth] for photo in photos if len(photo) > depth}
    return {folder: _Place(folder[-1], _part_among(folder[:-1])) for folder in folders}


def _places(tree: _Tree) -> dict[Parts, _Place]:
    tops = tree.classes_in(())
    if parts := _split_above(tree, tops):
        trained = set().union(*(tree.class_names(top) for top in parts if parts[top] == "train"))
        places: dict[Parts, _Place] = {}
        for top, part in parts.items():
            for folder in _unambiguous(tree, tree.classes_in(top)):
                # As `test/unknown` or `test/test`, where loaders need the images in some folder.
                name = normalised_label(folder[-1])
                if name in trained or not (name == "unknown" or name in PART_NAMES):
                    places[folder] = _Place(folder[-1], part)
        return places
    inner = {folder: part_named(folder[-1]) for top in tops for folder in tree.within(top)}
    if all(inner.values()) and "train" in inner.values() and len(set(inner.values())) > 1:
        return {folder: _Place(folder[-2], part) for folder, part in inner.items()}
    return _split_beside(tree, tops)


def _split_beside(tree: _Tree, tops: list[Parts]) -> dict[Parts, _Place]:
    """Take the folders for classes, but for a `test` or `val` that lies beside them."""
    names, tested = {normalised_label(top[-1]) for top in tops}, {}
    for top in tops:
        holds_classes = part_named(top[-1]) in ("test", "val") and tree.class_names(top) & names
        if holds_classes or (_UNSORTED_TESTS.fullmatch(letters(top[-1])) and len(tops) > 2):
            tested[top] = tree.classes_in(top) if holds_classes else []
    classes = _unambiguous(tree, [top for top in tops if top not in tested])
    places = {top: _Place(top[-1]) for top in classes}
    return places | {f: _Place(f[-1], part_named(top[-1])) for top in tested for f in tested[top]}


def _split_above(tree: _Tree, tops: list[Parts]) -> dict[Parts, str]:
    """Return the folders that are a split's parts. A name alone makes none: `train/steam`."""
    parts = {top: part for top in tops if (part := part_named(top[-1]))}
    others = [top for top in tops if top not in parts]
    training = [top for top in parts if parts[top] == "train"]
    trained = set().union(*map(tree.class_names, training))
    shown = listing([top[-1] for top in tops], 5)
    if any(tree.class_names(other) & trained for other in others):
        raise InputError(
            f"Of the folders in {tree.root}, only some are named as a split's parts. Rename the "
            f"others to train, val or test, or leave them out with exclude; or set "
            f"class_depth={len(tops[0])} if these are the classes:{shown}"
        )
    is_confirmed = any(tree.class_names(top) & trained for top in parts if top not in training)
    if trained and (is_confirmed or not others):
        return parts
    is_outnumbered = len(others) > 1 and tree.count(others) >= tree.count(list(parts))
    if not training or is_outnumbered or (not trained and len(set(parts.values())) == 1):
        return {}
    as_classes = f"set class_depth={len(tops[0])} if these are the classes"
    if trained:
        raise InputError(
            f"{tree.root} can be read in two ways. Set exclude='{','.join(o[-1] for o in others)}' "
            f"if the classes are the folders in {training[0][-1]}, or {as_classes}:{shown}"
        )
    raise InputError(
        f"{tree.root} is split, but its training images lie in no class folders. Sort them, give a "
        f"label table, or set class_in_name if their names give classes; or {as_classes}:{shown}"
    )


def _unambiguous(tree: _Tree, classes: list[Parts]) -> list[Parts]:
    """Refuse folders that hold the same names, as `day0/oak` and `day1/oak`."""
    inner = [
        folder for outer in classes for folder in tree.within(outer) if _may_be_a_class(folder)
    ]
    uses = Counter(normalised_label(folder[-1]) for folder in inner)
    names = sorted(name for name in uses if uses[name] > 1)
    shared = [folder for folder in inner if uses[normalised_label(folder[-1])] > 1]
    # As `oak/tree_1` and `ash/tree_1`.
    are_specimens = _is_series(names) and not _is_series([folder[-1] for folder in classes])
    if len(names) < 2 or are_specimens or 2 * tree.count(shared) <= tree.count(classes):
        return classes
    depth, outer = len(classes[0]), ", ".join(folder[-1] for folder in classes[:3])
    raise InputError(
        f"{tree.root} can be read in two ways, since several folders hold the same names. If they "
        f"are the parts of a split, name them train and test. Otherwise set class_depth={depth} "
        f"for the classes {outer}, or class_depth={depth + 1} for {', '.join(names[:3])}."
    )


def _is_series(names: Sequence[str]) -> bool:
    """Whether names differ in their numbers alone, and not as `class_0` and `class_1` do."""
    stems = {re.sub(r"[\d\W_]+", "", name.casefold()) for name in names}
    return len(stems) == 1 and not stems & {"class", "label", "category", "grade", "c"}

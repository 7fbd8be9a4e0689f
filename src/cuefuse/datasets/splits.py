"""Training and test sets: given, or drawn seeded, stratified and with whole groups."""

import numpy as np

from cuefuse.datasets.listing import TEST, TRAIN, UNUSED
from cuefuse.datasets.manifest import Manifest
from cuefuse.datasets.options import SplitSettings
from cuefuse.errors import InputError, listing
from cuefuse.hashing import digest
from cuefuse.images.intensity import PixelRule
from cuefuse.steps.labels import Labels, assign_folds, group_classes

DEFAULT_SPLITS = 5

_CLASSES_TO_NAME = 20


def make_splits(
    manifest: Manifest,
    rule: SplitSettings | None = None,
    n_splits: int | None = None,
    seed: int = 0,
) -> np.ndarray:
    """Return (splits, images) of TRAIN, TEST and UNUSED."""
    found = manifest.listing
    if found.given is not None:
        return found.given[:n_splits]
    rule = rule or found.protocol or SplitSettings()
    _check_class_sizes(manifest, rule)
    if rule.folds:
        order = _shuffled(manifest, seed, 0)
        # With more folds than any class has groups, each would test on one class alone.
        most = max(len(np.unique(manifest.groups[rows])) for rows in found.labels.positive.T)
        fold_of = assign_folds(found.labels, manifest.groups, order, min(rule.folds, most))
        folds = np.unique(fold_of)[:n_splits]
        return np.where(fold_of == folds[:, None], TEST, TRAIN).astype(np.int8)
    return np.array(
        [
            draw(found.labels, manifest.groups, _shuffled(manifest, seed, split), rule)
            for split in range(n_splits or DEFAULT_SPLITS)
        ]
    )


def _shuffled(manifest: Manifest, seed: int, split: int) -> np.ndarray:
    """Order groups by a hash of their first image, so that new images hardly move the others.

    A user's images go by their content, so that no name or layout changes a split.
    """
    found = manifest.listing
    names = manifest.facts["content"] if found.status == "own" else np.array(found.paths, object)
    order = np.argsort(names, kind="stable")
    first = names[order[np.unique(manifest.groups[order], return_index=True)[1]]]
    texts = (name.decode() if isinstance(name, bytes) else name for name in first)
    return np.argsort(np.fromiter((digest(seed, split, text) for text in texts), "S16"))


def draw(labels: Labels, groups: np.ndarray, order: np.ndarray, rule: SplitSettings) -> np.ndarray:
    """Give each class's groups, in `order`, to training until it has enough, then to testing."""
    classes, sizes = group_classes(labels, groups), np.bincount(groups)
    roles = np.full(len(sizes), UNUSED, np.int8)
    for label in np.unique(classes):
        members = order[classes[order] == label]
        reached = np.cumsum(sizes[members])
        wanted = rule.train if rule.train >= 1 else rule.train * reached[-1]
        n_train = max(1, min(int(np.abs(reached - wanted).argmin()) + 1, len(members) - 1))
        before = reached[n_train:] - sizes[members[n_train:]] - reached[n_train - 1]
        roles[members[:n_train]] = TRAIN
        roles[members[n_train:][before < (rule.test or np.inf)]] = TEST
    return roles[groups]


def _check_class_sizes(manifest: Manifest, rule: SplitSettings) -> None:
    found = manifest.listing
    least = int(rule.train) + 1 if rule.train >= 1 and not rule.folds else 2
    small = []
    for name, members in zip(found.classes, found.labels.positive.T, strict=True):
        n_images, n_groups = int(members.sum()), len(np.unique(manifest.groups[members]))
        if n_images < least or n_groups < 2:
            alike = (
                f" in {n_groups} group of copies or related photos" if n_groups < n_images else ""
            )
            small.append(f"{name}: {n_images}{alike}")
    if small:
        remedy = "lower split.train" if least > 2 else "set min_class_size to drop them"
        raise InputError(
            f"Training and testing need at least {least} distinct images or groups in every class. "
            f"Add other photos or specimens to these classes, or {remedy}:{listing(small)}"
        )


def split_notes(manifest: Manifest, splits: np.ndarray) -> list[str]:
    """Name the classes that a side lacks."""
    found, notes = manifest.listing, []
    for role, side, effect in ((TRAIN, "training", "predicted"), (TEST, "test", "scored")):
        present = np.array([found.labels.positive[split == role].any(axis=0) for split in splits])
        if present.sum(axis=1).min() < (2 if role == TRAIN else 1):
            raise InputError(
                f"A split of {found.root} has {side} images of {present.sum(axis=1).min()} "
                "classes. It needs two classes to train on, and images to test."
            )
        if names := [n for n, has in zip(found.classes, present.min(0), strict=True) if not has]:
            notes.append(
                f"Without {side} images in a split, so not {effect} there:{listing(names)}"
            )
    return notes


def overview(manifest: Manifest, splits: np.ndarray, rule: PixelRule) -> str:
    found, n_groups = manifest.listing, manifest.groups.max() + 1
    counts = zip(found.classes, found.labels.positive.sum(axis=0), strict=True)
    named = [f"{name} ({count})" for name, count in counts]
    rest = f", and {len(named) - _CLASSES_TO_NAME} more" if named[_CLASSES_TO_NAME:] else ""
    kind = "as given" if found.given is not None else f"{len(splits)} drawn"
    train, test = ((splits[0] == role).sum() for role in (TRAIN, TEST))
    lines = [
        f"{len(named)} {'classes' if named[1:] else 'class'}"
        f"{', several an image' if found.labels.multilabel else ''}: "
        + ", ".join(named[:_CLASSES_TO_NAME])
        + rest,
        f"splits: {kind}, of {train} training and {test} test images",
        f"groups: {n_groups}, each on one side of every split"
        if n_groups < len(found.paths)
        else "groups: none",
    ]
    lines += [
        f"{kind} values: black is {black:g} and white is {white:g} (see pixels.range)"
        for kind, (black, white) in rule.ranges.items()
    ]
    if n_blank := sum(_outside(manifest.facts, *each) for each in rule.ranges.items()):
        lines.append(f"{n_blank} images lie wholly outside that range, and come out blank")
    return f"Read {len(found.paths)} images, from {found.layout}:{listing(lines)}"


def _outside(facts: np.ndarray, kind: str, ends: tuple[float, float]) -> int:
    is_outside = (facts["high"] < ends[0]) | (facts["low"] > ends[1])
    return int(np.sum(is_outside & (facts["kind"] == kind.encode())))

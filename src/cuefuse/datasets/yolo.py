"""YOLO's data sets: a file of class names, and a text file of boxes or polygons for each image."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from cuefuse.datasets.labelled import BACKGROUND, Entry, Labelled, refuse_rows
from cuefuse.datasets.names import part_named, tidy
from cuefuse.datasets.photos import PhotoSearch, is_excluded
from cuefuse.datasets.sheets import read_text
from cuefuse.errors import InputError, listing

SUFFIXES = (".yaml", ".yml")
# As labelImg, Label Studio and Darknet list the classes, one to a line.
_NAME_LISTS = ("classes.txt", "obj.names")
_PARTS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_MAX_MEGABYTES = 1


def find_description(root: Path, files: Sequence[Path]) -> Path | None:
    """Return the file that names the classes, if these non-image files are a YOLO data set's."""
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    in_labels = [f for f in texts if "labels" in f.relative_to(root).as_posix().lower().split("/")]
    described = [file for file in files if file.suffix.lower() in SUFFIXES and _describes(file)]
    lists = [file for file in files if file.name.lower() in _NAME_LISTS]
    if not (in_labels or any(file.with_suffix(".jpg").exists() for file in texts[:9])):
        return None
    if described[1:]:
        raise InputError(
            f"Several files describe the images of {root}. Give one:{listing(described)}"
        )
    if not (described or lists) and len(in_labels) > 1 and any(root.glob("**/images")):
        raise InputError(
            f"{root} has YOLO's folders images and labels, but nothing names the classes. Add a "
            "data.yaml with `names`, or a classes.txt."
        )
    return next(iter(described + lists), None)


def _describes(file: Path) -> bool:
    with suppress(InputError):
        return "names" in _settings(file)
    return file.stem.lower() in ("data", "dataset")


def by_yolo(file: Path, root: Path, exclude: Sequence[str]) -> Labelled:
    """Give each image the classes of its boxes or polygons. Paths start at `root`."""
    search, notes = PhotoSearch(exclude), list[str]()
    if file.suffix.lower() in SUFFIXES:
        settings = _settings(file)
        names, parts = _names(settings, file), dict(_listed_images(settings, file, search, notes))
    else:
        names = dict(enumerate(map(tidy, read_text(file).strip().splitlines())))
        photos = search.photos(root)
        parts = {}
        for photo in photos:
            part = next(filter(None, map(part_named, photo[-2::-1])), "train")
            parts.setdefault(part, []).append(root.joinpath(*photo))

    entries: dict[str, Entry] = {}
    for part, images in parts.items():
        texts = list(map(_label_file, images))
        if not any(texts) and part != "train":
            notes.append(f"Left out the {len(images)} {part} images, which have no label files.")
            continue
        if bare := [image for image, text in zip(images, texts, strict=True) if not text]:
            notes.append(
                f"{len(bare)} {part} images have no label file, which in YOLO means that they are "
                f"{BACKGROUND}. If they are yet to be labelled, exclude them:{listing(bare, 3)}"
            )
        for image, text in zip(images, texts, strict=True):
            path = Path(os.path.relpath(image, root)).as_posix()
            labels = _classes_in(text, names) if text else ()
            # Where `val` lists the training images again, they only train.
            if not is_excluded(path, exclude) and (path not in entries or part == "train"):
                entries[path] = Entry(path, labels or (BACKGROUND,), part, origin=path)
    if all(entry.labels == (BACKGROUND,) for entry in entries.values()):
        raise InputError(f"{file}: no image has a box or a polygon in its file under labels/.")
    is_multilabel = any(entry.labels[1:] for entry in entries.values())
    return Labelled(file, root, list(entries.values()), "YOLO's label files", is_multilabel, notes)


def _settings(file: Path) -> dict[str, Any]:
    try:
        # This loader keeps every name as text, such as `007` and `no`.
        settings = yaml.load(read_text(file, _MAX_MEGABYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{file} is no YAML: {' '.join(str(error).split())}.") from error
    return (
        {key.lower(): value for key, value in settings.items()}
        if isinstance(settings, dict)
        else {}
    )


def _names(settings: dict[str, Any], file: Path) -> dict[int, str]:
    names = settings.get("names")
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names or ()))
    are_names = all(
        str(n).isdecimal() and isinstance(name, str) and tidy(name) for n, name in pairs
    )
    if not (isinstance(names, dict | list) and pairs and are_names):
        raise InputError(f"{file} is no YOLO data set: `names` must list or number the classes.")
    if settings.get("nc") not in (None, "", str(len(pairs))):
        raise InputError(f"{file}: `nc` is not {len(pairs)}, the number of `names`.")
    return {int(number): tidy(name) for number, name in pairs}


def _listed_images(
    settings: dict[str, Any], file: Path, search: PhotoSearch, notes: list[str]
) -> Iterator[tuple[str, list[Path]]]:
    """Yield each part of the split with its images. A part names folders or lists of images."""
    start, by_part = settings.get("path"), dict[str, list[Path]]()
    starts = [file.parent, *([file.parent / start] if isinstance(start, str) else [])]
    for key, part in _PARTS.items():
        given = settings.get(key, [])
        for name in given if isinstance(given, list) else [given]:
            if not isinstance(name, str):
                raise InputError(f"{file}: `{key}` must name folders, or lists of images.")
            if name.lower() in ("", "null", "none", "~"):
                continue
            if not (source := _resolved(name, starts)):
                if part == "train":
                    raise InputError(
                        f"{file}: `{key}` names {name}, which is not in {file.parent}."
                    )
                notes.append(f"{file.name} names {name} for `{key}`, which is not there.")
            elif source.is_dir():
                photos = (source.joinpath(*photo) for photo in search.photos(source))
                by_part.setdefault(part, []).extend(photos)
            else:
                lines = list(filter(None, map(str.strip, read_text(source).splitlines())))
                found = {line: _resolved(line, [source.parent, *starts]) for line in lines}
                refuse_rows(source, "name no image", [line for line in found if not found[line]])
                by_part.setdefault(part, []).extend(filter(None, found.values()))
    if not by_part:
        raise InputError(f"{file} names no images. Give their folder under `train`.")
    yield from by_part.items()


def _resolved(name: str, starts: list[Path]) -> Path | None:
    """Exports start their paths in another machine's folder, or with a `..` too many."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    ends = [parts[first:] for first in range(max(len(parts) - 1, 1))]
    inside = (starts[0].joinpath(*end) for end in ends if end and end[0] not in ("/", ".."))
    as_written = (start.joinpath(*parts) for start in starts)
    return next(filter(os.path.exists, (*inside, *as_written)), None)


def _label_file(image: Path) -> Path | None:
    """It lies where the path's last `images` is `labels`, or else beside the image."""
    folders, name = list(image.parent.parts), f"{image.stem}.txt"
    for index in [index for index, part in enumerate(folders) if part.lower() == "images"][-1:]:
        folders[index] = "Labels" if folders[index] == "Images" else "labels"
    return next(filter(os.path.isfile, (Path(*folders, name), image.with_name(name))), None)


def _classes_in(file: Path, names: dict[int, str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for number, line in enumerate(read_text(file).splitlines(), 1):
        try:
            values = [float(word) for word in line.split()]
        except ValueError:
            values = [-1]
        if values and (len(values) < 5 or values[0] not in names):
            raise InputError(
                f"{file}, line {number}: expected a class's number ({min(names, default=0)} to "
                f"{max(names, default=0)}), then a box or a polygon, with spaces between."
            )
        found |= {names[int(value)]: None for value in values[:1]}
    return tuple(found)

"""Which data sets a run uses."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cuefuse.config.schema import Settings
from cuefuse.datasets import demo, yolo
from cuefuse.datasets.download import how_to_get
from cuefuse.datasets.folders import by_folders, by_names, read_folders
from cuefuse.datasets.label_table import by_tables
from cuefuse.datasets.labelled import checked
from cuefuse.datasets.layout import detect_layout
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.masks import without_masks
from cuefuse.datasets.options import SplitSettings
from cuefuse.datasets.photos import PhotoSearch
from cuefuse.datasets.published import read_published
from cuefuse.errors import InputError, listing
from cuefuse.hashing import file_digest

DEMO = "synthetic"
#: What `cuefuse train` scores on, unless the images bring a split.
FIVE_FOLDS = SplitSettings(folds=5)


def images_name(images: str) -> str:
    path = Path(os.path.realpath(images))
    # Every YOLO data set is called data.yaml.
    path = path.parent if path.suffix.lower() in yolo.SUFFIXES and path.stem == "data" else path
    name = path.stem if os.path.isfile(path) else path.name  # noqa: PTH113
    return name.encode(errors="replace").decode()


def dataset_names(settings: Settings) -> list[str]:
    if settings.images:
        return [images_name(settings.images)]
    return list(dict.fromkeys(settings.datasets)) or [DEMO]


def present_datasets(
    settings: Settings, experiments: Mapping[str, tuple[Settings, list[Any]]]
) -> list[str]:
    wanted = (name for name, (_, built) in experiments.items() if built)
    if present := [name for name in wanted if _is_present(name, settings)]:
        return present
    absent = listing(absent_datasets(settings, experiments))
    raise InputError(f"{settings.data} holds none of the data sets:{absent}")


def absent_datasets(
    settings: Settings, experiments: Mapping[str, tuple[Settings, list[Any]]]
) -> list[str]:
    """Say how to get each data set that has experiments and is not there."""
    return [
        f"{name}: Not run, since it is absent. {how_to_get(name, Path(settings.data or ''))}"
        for name, (_, built) in experiments.items()
        if built and not _is_present(name, settings)
    ]


def _is_present(name: str, settings: Settings) -> bool:
    if settings.images or name == DEMO:
        return True
    if not settings.data or not Path(settings.data).is_dir():
        raise InputError(
            f"data must name the folder that holds {name}/, as in `--config data=DIR`; "
            + (f"{settings.data} is no folder." if settings.data else "it is not set.")
        )
    folder = Path(settings.data, name)
    return folder.is_dir() and any(folder.iterdir())


def list_dataset(name: str, settings: Settings, cache: Path) -> Listing:
    found = _as_given(name, settings, cache)
    return replace(found, given=None) if settings.split and settings.split.redraw else found


def _as_given(name: str, settings: Settings, cache: Path) -> Listing:
    try:
        if settings.images:
            is_split = not (settings.split and settings.split.redraw)
            return own_images(Path(settings.images), settings, cache, is_split)
        if name == DEMO:
            return replace(read_folders(_demo_folder(cache)), status="synthetic")
        return read_published(name, Path(settings.data or ""))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def own_images(path: Path, settings: Settings, scratch: Path, is_split: bool = True) -> Listing:
    """Read a user's images. Those that a table holds are written to `scratch`.

    Unless `is_split`, folders and columns that name a split's parts are passed over.
    """
    if not path.exists():
        raise InputError(f"images: {path} does not exist. Give class folders or a label table.")
    search, idle = PhotoSearch(settings.exclude), []
    if path.suffix.lower() in yolo.SUFFIXES and path.is_file():
        source = yolo.by_yolo(path, path.parent, settings.exclude)
    elif not path.is_dir():
        source = by_tables(path, [path], settings.table, settings.exclude, scratch)
        idle = [key for key in ("class_depth", "class_in_name") if getattr(settings, key)]
    elif settings.class_in_name:
        source = by_names(path, search, settings.class_in_name)
    elif settings.class_depth is not None:
        source = by_folders(path, search, settings.class_depth)
    elif settings.one_class is True and all(len(photo) == 1 for photo in search.photos(path)):
        source = by_folders(path, search, 0)
    else:
        source = detect_layout(path, settings.table, settings.exclude, scratch)
    if not any(entry.row for entry in source.entries[:1]):
        idle = [
            f"table.{key}"
            for key in sorted(
                settings.table.model_fields_set - {"case", "multilabel", "unannotated"}
            )
        ]
    found = checked(source, settings.table.case, is_split, bool(settings.one_class))
    if settings.datasets:
        idle.append("datasets")
    if found.given is not None and settings.split not in (None, FIVE_FOLDS):
        idle.append("split")
    note = f"These settings do not apply to the images as they are given: {', '.join(idle)}."
    return without_masks(found).noting(note if idle else "")


def _demo_folder(cache: Path) -> Path:
    folder = (cache / f"demo-{file_digest(Path(demo.__file__))[:10]}").absolute()
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=cache))
        demo.draw_demo(partial / "images")
        (partial / "images").rename(folder)
        shutil.rmtree(partial)
    return folder

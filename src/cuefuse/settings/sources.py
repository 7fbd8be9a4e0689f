"""Which data sets a run uses."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from cuefuse.core.errors import InputError
from cuefuse.core.storage import file_digest
from cuefuse.datasets import demo
from cuefuse.datasets.folders import read_folders
from cuefuse.datasets.label_table import read_label_table
from cuefuse.datasets.listing import Listing
from cuefuse.datasets.published import read_published
from cuefuse.settings.schema import Settings

DEMO = "synthetic"


def dataset_names(settings: Settings) -> list[str]:
    if settings.images:
        path = Path(settings.images).resolve()
        return [path.stem if path.is_file() else path.name]
    return list(dict.fromkeys(settings.datasets)) or [DEMO]


def is_present(name: str, settings: Settings) -> bool:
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
    try:
        if settings.images:
            return _own_images(Path(settings.images), settings)
        if name == DEMO:
            return replace(read_folders(_demo_folder(cache)), status="synthetic")
        return read_published(name, Path(settings.data or ""))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _own_images(path: Path, settings: Settings) -> Listing:
    if not path.exists():
        raise InputError(f"images: {path} does not exist. Give class folders or a label table.")
    return read_folders(path) if path.is_dir() else read_label_table(path, settings.table)


def _demo_folder(cache: Path) -> Path:
    folder = (cache / f"demo-{file_digest(Path(demo.__file__))[:10]}").absolute()
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=cache))
        demo.draw_demo(partial / "images")
        (partial / "images").rename(folder)
        shutil.rmtree(partial)
    return folder

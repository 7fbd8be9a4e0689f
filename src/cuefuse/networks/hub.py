"""Where a pretrained network's files come from: a folder, the hub's cache, or the hub."""

import json
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cuefuse.errors import InputError, UnavailableError
from cuefuse.hashing import digest, file_digest

DEFAULT_MODEL = "facebook/dinov2-small"
_PAUSES = (0, 1, 3)

#: The mean and the deviation of red, green and blue, from 0 to 1.
Normalisation = tuple[tuple[float, ...], tuple[float, ...]]


class Release(NamedTuple):
    """What is known of a network before its weights are read."""

    revision: str | None
    width: int
    patch: int


PINNED = {
    DEFAULT_MODEL: Release("ed25f3a31f01632728cabb09d1542f84ab7b0056", 384, 14),
    "facebook/dinov2-base": Release("f9e44c814b77203eaa57a6bdbbd535f21ede1415", 768, 14),
    "facebook/dinov2-large": Release("47b73eefe95e8d44ec3623f8890bd894b6ea2d6c", 1024, 14),
    "facebook/dinov2-with-registers-small": Release(
        "0d9846e56b43a21fa46d7f3f5070f0506a5795a9", 384, 14
    ),
    "facebook/dinov2-with-registers-base": Release(
        "a1d738ccfa7ae170945f210395d99dde8adb1805", 768, 14
    ),
    "google/siglip2-base-patch16-224": Release("75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2", 768, 16),
}


def folder_hash(model: str) -> str | None:
    if not Path(model).is_dir():
        return None
    files = [path for path in sorted(Path(model).iterdir()) if path.is_file()]
    return _hash_of(tuple((path, path.stat().st_mtime_ns, path.stat().st_size) for path in files))


@cache
def _hash_of(files: tuple[tuple[Path, int, int], ...]) -> str:
    """Every experiment builds the step anew, and the weights may take gigabytes."""
    return digest([file_digest(path) for path, _, _ in files])


def read_config(model: str, revision: str | None) -> tuple[dict[str, Any], str | None]:
    """Return a network's settings, and the commit that they are from."""
    file = fetch(model, revision, "config.json")
    with naming_faults(model):
        return dict(json.loads(file.read_bytes())), (
            None if Path(model).is_dir() else file.parent.name
        )


def read_normalisation(model: str, revision: str | None) -> Normalisation | None:
    """Return the mean and the deviation that a network's pixels are standardised by, if stated."""
    file = fetch(model, revision, "preprocessor_config.json", is_optional=True)
    with naming_faults(model):
        stated = json.loads(file.read_bytes()) if file.is_file() else {}
        if not stated.get("do_normalize", True):
            return (0.0,) * 3, (1.0,) * 3
        if not (stated.get("image_mean") and stated.get("image_std")):
            return None
        mean, deviation = (np.broadcast_to(stated[n], 3) for n in ("image_mean", "image_std"))
        return tuple(map(float, mean)), tuple(map(float, deviation))


def fetch(model: str, revision: str | None, name: str, is_optional: bool = False) -> Path:
    """Return a network's file. The hub's client keeps only downloads that are whole."""
    if Path(model).is_dir():
        return Path(model, name)
    import huggingface_hub as hub

    if Path(model).is_absolute():
        raise UnavailableError(f"The network's folder {model} does not exist.")
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            cached = hub.try_to_load_from_cache(model, name, revision=revision)
            # The cache also remembers which files a network lacks.
            if is_optional and cached and not isinstance(cached, str):
                return Path(os.devnull)
            return Path(cached) if isinstance(cached, str) else _download(model, revision, name)
        except Exception as error:
            if is_optional and _status(error) == 404:
                return Path(os.devnull)
            failure = error
            if _status(error) in (401, 403, 404) or hub.constants.HF_HUB_OFFLINE:
                break
    pin = f" --revision {revision}" if revision else ""
    raise UnavailableError(
        f"Cannot download the pretrained network '{model}'. "
        "The presets fast, accurate and texture need no download; add --preset accurate. "
        f"Or run `hf download {model}{pin}` on a machine with internet, and copy its folder "
        f"~/.cache/huggingface/hub/models--{model.replace('/', '--')} to the same place here. "
        f"The cause: {_first_line(failure)}"
    ) from failure


def _download(model: str, revision: str | None, name: str) -> Path:
    """Under a read-only home folder, the hub's cache lies in the work folder."""
    import huggingface_hub as hub

    cache = Path(hub.constants.HF_HUB_CACHE).absolute()
    try:
        cache.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError:
        cache = Path(".snakemake/huggingface").absolute()
        os.environ.setdefault("HF_XET_CACHE", str(cache / "xet"))
    download = partial(hub.hf_hub_download, model, name, revision=revision, cache_dir=cache)
    try:
        return Path(download())
    except Exception as error:
        # An expired token is refused even for a public model.
        if _status(error) != 401:
            raise
        return Path(download(token=False))


def _status(error: BaseException | None) -> int | None:
    """Return the HTTP status behind an error, which the hub's client may have wrapped."""
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None) or (error and _status(error.__cause__)) or None


@contextmanager
def naming_faults(model: str) -> Iterator[None]:
    """Word any fault in a network's files, which may be cut short or another network's."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"Cannot read the pretrained network '{model}': {type(error).__name__}: "
            f"{_first_line(error)}. If its files are damaged, delete them and download them again."
        ) from error


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0]

"""Files that are written whole or not at all, and that carry the version of their format."""

import json
import secrets
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cuefuse.errors import InputError

FORMAT_VERSION = 5


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if no error is raised."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not by the process's number, which threads share and nodes repeat.
    partial = path.with_name(f".partial-{secrets.token_hex(4)}-{path.name[-100:]}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT_VERSION, **content}))


def read_json(path: Path) -> dict[str, Any]:
    return read_versioned(path)[0]


def read_versioned(path: Path) -> tuple[dict[str, Any], int]:
    with naming_damage(path):
        content = json.loads(path.read_bytes())
        version = content.pop("format")
    check_version(path, version)
    return content, version


class DamagedFileError(InputError):
    """A stored file that is cut short, altered, or not ours."""


@contextmanager
def naming_damage(path: Path, fault: type[Exception] = zipfile.BadZipFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (fault, zlib.error, ValueError, EOFError, KeyError) as error:
        raise DamagedFileError(f"{path} is damaged. Remove it and run again.") from error


def check_version(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this cuefuse reads up to {FORMAT_VERSION}. "
            "Upgrade cuefuse."
        )
